"""Many recordings as one Parquet dataset.

Each recording becomes one file, named after its path and renamed into place once it is whole. Its
footer says which version of the recording it holds. So the files are the only record of what is
done, and doing a recording twice does no harm.
"""

import contextlib
import dataclasses
import fcntl
import glob
import hashlib
import json
import os
import uuid
from typing import Any, Callable, Iterable, Iterator, Literal

from pdata._errors import Error, QueryError, require
from pdata._recording import Path, Recording, Stage, Words, _checked, _joined
from pdata._sources import find_recordings, version_of

# Every dataset has these, and then the columns that were asked for.
ORIGIN = "input,host,kernel,kernel_build_id,event,time?,wall_time?,build_id"
USUAL_COLUMNS = "comm,pid,tid,cpu,dso,symbol,code_kind,stack,samples,period"
FOOTER_KEY = b"pdata"
REPORT = "_report.jsonl"


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What became of one recording. A skipped one was in the dataset already."""

    path: str
    status: Literal["written", "skipped", "failed"]
    rows: int = 0
    error: str | None = None
    faults: tuple[str, ...] = ()
    """Its damage. All that was whole is in the dataset."""
    caveats: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class _Job:
    """All that a worker needs besides the recording's path."""

    folder: str
    question: dict[str, Any]
    lookup: dict[str, Any]
    threads: int

    def part_of(self, path: str) -> str:
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
        return os.path.join(self.folder, f"{name}.parquet")

    def files(self, pattern: str) -> list[str]:
        return glob.glob(os.path.join(glob.escape(self.folder), pattern))

    @property
    def settings(self) -> dict[str, Any]:
        return {**self.question, **self.lookup}


def _footer(part: str) -> dict[str, Any] | None:
    """None if the file is missing, is not whole or is not ours."""
    try:
        with open(part, "rb") as file:
            metadata = require("pyarrow.parquet", "pyarrow").read_metadata(file).metadata or {}
        footer: dict[str, Any] = json.loads(metadata[FOOTER_KEY])
    except (OSError, ValueError, KeyError):
        return None
    return footer


def _already_done(path: str, job: _Job) -> Outcome | None:
    footer = _footer(job.part_of(path))
    with contextlib.suppress(OSError):
        if footer and footer["version"] == version_of(path):
            notes = tuple(footer["faults"]), tuple(footer["caveats"])
            return Outcome(path, "skipped", footer["rows"], None, *notes)
    return None


def _write_part(path: str, job: _Job, file: Any) -> Outcome:
    pyarrow, parquet = require("pyarrow", "pyarrow"), require("pyarrow.parquet", "pyarrow")
    recording = Recording(path, threads=job.threads, warn=False, **job.lookup)
    version, rows = version_of(path), 0
    table = recording.samples(**job.question)
    # Without Arrow's schema, names come back as strings, which need no unifying across files.
    with pyarrow.RecordBatchReader.from_stream(table) as batches, parquet.ParquetWriter(
        file, batches.schema, compression="zstd", store_schema=False
    ) as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += batch.num_rows
        footer = {"path": path, "version": version, "settings": job.settings, "rows": rows}
        footer.update(faults=table.faults, caveats=table.caveats)
        writer.add_key_value_metadata({FOOTER_KEY: json.dumps(footer)})
    return Outcome(path, "written", rows, None, tuple(table.faults), tuple(table.caveats))


def _convert(path: str, job: _Job) -> Outcome:
    unfinished = os.path.join(job.folder, f".{uuid.uuid4().hex}.unfinished")
    try:
        with open(unfinished, "xb") as file:
            outcome = _write_part(path, job, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(unfinished, job.part_of(path))
    except (Error, OSError, ValueError, MemoryError) as error:
        return Outcome(path, "failed", error=str(error))
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(unfinished)
    return outcome


def _convert_on_dask(paths: list[str], job: _Job, scheduler: str) -> Iterator[Outcome]:
    """Dask gives a dead worker's tasks to others, and gives up on one that keeps killing them."""
    distributed = require("distributed", "distributed")
    with distributed.Client(scheduler, set_as_default=False) as client:
        futures = client.map(_convert, paths, job=job, pure=False)
        path_of = dict(zip(futures, paths))
        results = distributed.as_completed(
            futures, loop=client.loop, with_results=True, raise_errors=False
        )
        del futures
        for future, result in results:
            path = path_of.pop(future)  # What is let go of is not done again if its worker dies.
            if isinstance(result, Outcome):
                yield result
            else:
                cause = result[1] if isinstance(result, tuple) else result
                yield Outcome(path, "failed", error=f"Dask gave up on {path}: {cause!r}")


def _check_settings(job: _Job) -> None:
    parts = job.files("*.parquet")
    footer = next(filter(None, map(_footer, parts)), None)
    if parts and not footer:
        raise QueryError(f"{job.folder} holds other Parquet files\nGive the dataset a new folder.")
    for name, value in job.settings.items():
        if footer and footer["settings"].get(name) != value:
            raise QueryError(
                f"{job.folder} was written with {name}={footer['settings'].get(name)!r}\n"
                "Ask for the same again, or give the dataset a new folder."
            )


@contextlib.contextmanager
def _writing(job: _Job) -> Iterator[Any]:
    """Hold the folder against other runs, and give its report to write to."""
    os.makedirs(job.folder, exist_ok=True)
    with open(os.path.join(job.folder, REPORT), "a") as report:
        try:
            fcntl.flock(report, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another run is writing {job.folder}") from None
        _check_settings(job)
        report.truncate(0)
        try:
            yield report
        finally:
            for left_by_the_killed in job.files(".*.unfinished"):
                with contextlib.suppress(FileNotFoundError):
                    os.remove(left_by_the_killed)


def _outcomes(paths: list[str], job: _Job, scheduler: str | None) -> Iterator[Outcome]:
    waiting = []
    for path in paths:
        if done := _already_done(path, job):
            yield done
        else:
            waiting.append(path)
    if scheduler and waiting:
        yield from _convert_on_dask(waiting, job, scheduler)
    else:
        yield from (_convert(path, job) for path in waiting)


def write_dataset(
    sources: Path | Iterable[Path],
    output: Path,
    columns: Words = USUAL_COLUMNS,
    *,
    where: str | None = None,
    events: Words | None = None,
    stage: Stage | None = None,
    itrace: str | None = None,
    file_only: bool = False,
    inlines: bool = False,
    symfs: Path | None = None,
    buildid_dir: Path | None = None,
    scheduler: str | None = None,
    progress: Callable[[Outcome, int, int], object] | None = None,
) -> list[Outcome]:
    """Write the samples of many recordings into the folder `output`, as Parquet.

    `sources` are files, folders and globs. A recording that cannot be read is listed with its
    cause, and the rest go on. One that the dataset already holds is skipped.

    The work is done here, or by the Dask `scheduler` at an address such as "tcp://head:8786", whose
    workers must see the same paths. `progress` gets each outcome, how many there have been, and
    how many there will be. The other options are those of `open` and `Recording.samples`.
    """
    require("pyarrow.parquet", "pyarrow")
    folder = os.path.realpath(output)
    paths = find_recordings(
        [sources] if isinstance(sources, (str, os.PathLike)) else sources, folder
    )
    if not paths:
        raise QueryError("there are no recordings to read")

    given = [word.strip() for word in (_joined(columns) or "").split(",")]
    origin = ORIGIN.replace("?", "").split(",")
    wanted = ",".join([ORIGIN, *(word for word in given if word.rstrip("?") not in ("", *origin))])
    question = dict(columns=wanted, where=where, events=_joined(events), stage=stage, itrace=itrace)
    lookup: dict[str, Any] = dict(file_only=file_only, inlines=inlines)
    for name, place in ("symfs", symfs), ("buildid_dir", buildid_dir):
        lookup[name] = None if place is None else os.fsdecode(os.path.realpath(_checked(place)))
    # Dask runs a task on each of a worker's CPUs already.
    job = _Job(folder, question, lookup, threads=1 if scheduler else 0)

    outcomes = {}
    with _writing(job) as report:
        for outcome in _outcomes(paths, job, scheduler):
            outcomes[outcome.path] = outcome
            print(json.dumps(dataclasses.asdict(outcome)), file=report, flush=True)
            if progress:
                progress(outcome, len(outcomes), len(paths))
    return [outcomes[path] for path in paths]
