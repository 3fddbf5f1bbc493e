"""The build backend that pip calls, by way of pyproject.toml. make does the building, and this only
packs what it built, so installing needs no other Python package."""

import base64
import csv
import hashlib
import io
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TAG = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")


def make(*words: str) -> None:
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    subprocess.run(["make", "-s", jobs, "-C", ROOT, f"PYTHON={sys.executable}", *words], check=True)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        make("wheel", f"WHEEL_DIR={folder}")
        (wheel,) = Path(folder).iterdir()
        shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        make("dist", f"BUILD={folder}")
        (archive,) = Path(folder).iterdir()
        shutil.copy(archive, sdist_directory)
    return archive.name


def pack(version: str, extension: str, folder: str) -> None:
    info = f"pdata-{version}.dist-info"
    files = {f"pdata/{each.name}": each.read_bytes() for each in sorted(HERE.glob("pdata/*.*"))}
    files["pdata/_native.abi3.so"] = Path(extension).read_bytes()
    files[f"{info}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    texts = {
        "METADATA": (HERE / "METADATA.in").read_text().replace("@VERSION@", version),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: pdata\nRoot-Is-Purelib: false\nTag: {TAG}\n",
        "entry_points.txt": "[console_scripts]\npdata-dataset = pdata._command:main\n",
    }
    files.update({f"{info}/{name}": text.encode() for name, text in texts.items()})

    record = io.StringIO()
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        csv.writer(record).writerow([name, f"sha256={digest}", len(data)])
    csv.writer(record).writerow([f"{info}/RECORD", "", ""])
    files[f"{info}/RECORD"] = record.getvalue().encode()

    with zipfile.ZipFile(Path(folder, f"pdata-{version}-{TAG}.whl"), "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    pack(*sys.argv[1:])
