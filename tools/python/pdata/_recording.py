"""One recording, and the questions that it answers."""

import dataclasses
import datetime
import enum
import functools
import json
import os
import stat
from typing import Any, Literal, Sequence

from pdata import _native
from pdata._errors import FileError, Listener, QueryError, printable
from pdata._table import Table

Path = str | os.PathLike[str]
Words = str | Sequence[str]
Stage = Literal[
    "off-cpu", "wall", "wakers", "wall,wakers", "turns", "syscalls", "locks", "branches"
]

# From pdata.h.
_Kind = enum.IntEnum("_Kind", "SAMPLES GROUPS INSTRUCTIONS IMAGES FIELDS EVENTS FEATURES", start=0)
_FILE_ONLY, _INLINES, _NO_DEMANGLE = 1, 2, 4


@dataclasses.dataclass(frozen=True)
class Event:
    name: str
    type: int
    config: int
    has_stacks: bool
    attr: bytes = dataclasses.field(repr=False)
    """The struct perf_event_attr as it is stored."""


@dataclasses.dataclass(frozen=True)
class Feature:
    bit: int
    value: Any
    """A text, number, list or dict with the members in SPEC.md; None if it is not decoded."""
    data: bytes = dataclasses.field(repr=False)


def _joined(words: Words | None) -> str | None:
    return words if words is None or isinstance(words, str) else ",".join(words)


def _checked(path: Path) -> bytes:
    """Each table opens its files anew, perhaps after the working directory has changed."""
    whole = os.fsencode(os.path.join(os.getcwd(), path))
    try:
        mode = os.stat(whole).st_mode
    except OSError as error:
        message = f"cannot open {printable(os.fsencode(path))}: {error.strerror}"
        raise FileError(error.errno, message) from None
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        raise QueryError(f"{printable(whole)} is no regular file\nSave it to a file first.")
    return whole


class Recording:
    """A perf.data file in any of its forms, or the directory that `perf record --threads` writes.

    The options are those of the commands. With `warn=False`, damage and caveats are only kept in
    `faults` and `Table.caveats`.
    """

    def __init__(
        self,
        path: Path = "perf.data",
        *,
        file_only: bool = False,
        inlines: bool = False,
        demangle: bool = True,
        symfs: Path | None = None,
        kallsyms: Path | None = None,
        vmlinux: Path | None = None,
        buildid_dir: Path | None = None,
        threads: int = 0,
        warn: bool = True,
    ):
        self._path = _checked(path)
        self._flags = file_only * _FILE_ONLY | inlines * _INLINES | (not demangle) * _NO_DEMANGLE
        self._places = [
            None if each is None else _checked(each)
            for each in (symfs, kallsyms, vmlinux, buildid_dir)
        ]
        self._threads = max(threads, 0)
        self._warns = warn
        self._faults: list[str] = []

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *exception: object) -> None:
        """There is nothing to close: a file is open only while a table needs it."""

    def __repr__(self) -> str:
        return f"<pdata.Recording {self.path!r}>"

    @property
    def path(self) -> str:
        return os.fsdecode(self._path)

    @property
    def faults(self) -> list[str]:
        """The damage that has been met so far, each with its offset and cause."""
        return list(self._faults)

    @functools.cached_property
    def events(self) -> list[Event]:
        return [Event(**row) for row in self._table(_Kind.EVENTS)]

    @functools.cached_property
    def features(self) -> dict[str, Feature]:
        """By their names in SPEC.md, such as "HOSTNAME" and "CMDLINE"."""
        features = {}
        for row in self._table(_Kind.FEATURES):
            feature = Feature(row["bit"], json.loads(row["json"] or "null"), row["bytes"])
            features[row["name"] or f"FEATURE_{feature.bit}"] = feature
        return features

    def fields(
        self, *, stage: Stage | None = None, itrace: str | None = None
    ) -> dict[str, str | None]:
        """What `samples`, `query` and `where` can name here, each with a line of help."""
        table = self._table(_Kind.FIELDS, stage=stage, itrace=itrace)
        return {row["name"]: row["help"] for row in table}

    def samples(
        self,
        columns: Words | None = None,
        *,
        where: str | None = None,
        events: Words | None = None,
        time: str | None = None,
        stage: Stage | None = None,
        itrace: str | None = None,
    ) -> Table:
        """A row for each sample, in time order, with a column for each field that is named.

        `stack` is a list of functions, innermost first. `where`, `events`, `time` and `itrace` are
        as in the commands. A `stage` makes other samples of the recorded ones, such as one for
        each system call.
        """
        return self._table(_Kind.SAMPLES, columns, where, events, time, stage, itrace)

    def query(
        self,
        by: Words = ("comm", "dso", "symbol"),
        measures: Words = ("samples", "period"),
        *,
        where: str | None = None,
        events: Words | None = None,
        time: str | None = None,
        stage: Stage | None = None,
        itrace: str | None = None,
        time_quantum: datetime.timedelta | None = None,
    ) -> Table:
        """A row for each distinct value of the fields in `by`, heaviest first, as in a report.

        The measures are those of `pdata report -F`, such as "p99(duration)". If several events
        have samples, each has its own rows, and a first column names it.
        """
        quantum = 0
        if time_quantum is not None:
            quantum = time_quantum // datetime.timedelta(microseconds=1) * 1000
            if not 0 < quantum < 2**63:
                raise QueryError("time_quantum must be more than zero, and less than 292 years")
        return self._table(
            _Kind.GROUPS, measures, where, events, time, stage, itrace, keys=by, quantum=quantum
        )

    def annotate(
        self,
        symbol: str | None = None,
        *,
        where: str | None = None,
        events: Words | None = None,
        time: str | None = None,
        itrace: str | None = None,
    ) -> Table:
        """A row for each instruction of a function, or of every function that has samples.

        `symbol` is a name, a BPF function's bare name, or a pattern with * and ?.
        """
        return self._table(
            _Kind.INSTRUCTIONS, None, where, events, time, None, itrace, symbol=symbol
        )

    def images(self) -> Table:
        """A row for each version of each BPF function, trampoline and dispatcher, with its code."""
        return self._table(_Kind.IMAGES)

    def _table(
        self,
        kind: _Kind,
        columns: Words | None = None,
        where: str | None = None,
        events: Words | None = None,
        time: str | None = None,
        stage: str | None = None,
        itrace: str | None = None,
        *,
        keys: Words | None = None,
        quantum: int = 0,
        symbol: str | None = None,
    ) -> Table:
        listener = Listener(self._faults, self._warns)
        what = int(kind), self._threads, _joined(columns), _joined(keys), quantum, symbol
        which = where, _joined(events), time, stage, itrace
        symfs, kallsyms, vmlinux, buildid_dir = self._places
        lookup = self._flags, symfs, kallsyms, vmlinux, buildid_dir
        return Table(_native.Table(listener, self._path, *what, *which, *lookup), listener)


def open(
    path: Path = "perf.data",
    *,
    file_only: bool = False,
    inlines: bool = False,
    demangle: bool = True,
    symfs: Path | None = None,
    kallsyms: Path | None = None,
    vmlinux: Path | None = None,
    buildid_dir: Path | None = None,
    threads: int = 0,
    warn: bool = True,
) -> Recording:
    """Check that a file is a recording, and give the means to ask about it.

    `file_only`, `symfs`, `kallsyms`, `vmlinux` and `buildid_dir` say where names may come from, as
    the commands' options do. With `inlines`, an inlined call is a frame of its own. `threads` is
    one for each CPU by default. Damage and caveats are Python warnings unless `warn` is False.
    """
    recording = Recording(
        path,
        file_only=file_only,
        inlines=inlines,
        demangle=demangle,
        symfs=symfs,
        kallsyms=kallsyms,
        vmlinux=vmlinux,
        buildid_dir=buildid_dir,
        threads=threads,
        warn=warn,
    )
    recording.events
    return recording
