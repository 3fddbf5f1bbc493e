"""From folders and globs to the recordings in them."""

import glob
import os
from typing import Iterable, Iterator

from pdata._recording import Path


def _is_recording(folder: str) -> bool:
    """Whether it is a directory that `perf record --threads` or `--kcore` wrote."""

    def has(name: str) -> bool:
        return os.path.exists(os.path.join(folder, name))

    return os.path.isfile(os.path.join(folder, "data")) and (has("data.0") or has("kcore_dir"))


def _walk(path: str, seen: set[str]) -> Iterator[str]:
    """What cannot be listed is given as it is, so that reading it fails with the cause."""
    real = os.path.realpath(path)
    if real in seen:
        return
    seen.add(real)
    try:
        names = None if _is_recording(real) else sorted(os.listdir(real))
    except OSError:
        names = None
    if names is None:
        yield real
    for name in names or ():
        if not name.startswith("."):
            yield from _walk(os.path.join(real, name), seen)


def find_recordings(sources: Iterable[Path], dataset: str) -> list[str]:
    """The real path of each, once however many names it has. Nothing in the dataset is one."""
    seen = {dataset}
    found: list[str] = []
    for source in (os.fspath(each) for each in sources):
        matches = [] if os.path.lexists(source) else sorted(glob.glob(source, recursive=True))
        for match in matches or [source]:
            found += _walk(match, seen)
    return [path for path in found if not path.startswith(dataset + os.sep)]


def version_of(path: str) -> list[list[int]]:
    """What tells that a recording has changed: the size and time of each of its files."""
    files = [path]
    if os.path.isdir(path):
        files = sorted(glob.glob(os.path.join(glob.escape(path), "data*")))
    return [[status.st_size, status.st_mtime_ns] for status in map(os.stat, files)]
