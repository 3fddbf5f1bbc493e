"""Unpacks Debian packages of any architecture into a cache, without root and installing nothing."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

# Not under HOME, which the tests replace.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "/var/tmp") / f"pdata-guest-{os.getuid()}"

KEYRING = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
SOURCES = f"""\
deb {KEYRING} http://deb.debian.org/debian bookworm main
deb {KEYRING} http://deb.debian.org/debian-security bookworm-security main
"""


class Apt:
    """apt with a state folder of its own."""

    def __init__(self, folder: Path, architecture: str) -> None:
        self.folder = folder
        for part in ("lists/partial", "archives/partial", "parts"):
            (folder / part).mkdir(parents=True)
        (folder / "status").touch()
        (folder / "sources.list").write_text(SOURCES)
        self.settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Update::Error-Mode": "any",
            "Acquire::Languages": "none",
            "Dir::Cache": folder,
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": folder / "parts",
            "Dir::State::Lists": folder / "lists",
            "Dir::State::Status": folder / "status",
        }
        self.run("apt-get", "update")

    def run(self, program: str, *arguments: str) -> str:
        options = [f"-o{name}={value}" for name, value in self.settings.items()]
        command = [program, *options, *arguments]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{program} {' '.join(arguments)} failed:\n{result.stderr}")
        return result.stdout

    def resolve(self, package: str) -> str:
        """A kernel's meta package names the current build."""
        if not package.startswith("linux-image-"):
            return package
        return re.findall(r"Depends: (linux-image-\S+)", self.run("apt-cache", "depends", package))[
            0
        ]


def unpacked(name: str, architecture: str, packages: list[str]) -> Path:
    """A folder that holds the files of these packages, fetched on first use."""
    CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    if CACHE.stat().st_uid != os.getuid():
        raise RuntimeError(f"{CACHE} belongs to another user; set XDG_CACHE_HOME")
    root = CACHE / f"{name}-{architecture}"
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if root.exists():
            return root
        with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
            folder = Path(temporary)
            apt = Apt(folder, architecture)
            apt.run("apt-get", "download", *map(apt.resolve, packages))
            for package in folder.glob("*.deb"):
                subprocess.run(["dpkg", "-x", package, folder / "root"], check=True)
            shutil.move(folder / "root", root)
    return root
