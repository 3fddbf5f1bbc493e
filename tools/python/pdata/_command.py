"""pdata-dataset: write_dataset() from a shell."""

import argparse
import collections
import os
import sys
import typing

from pdata._dataset import REPORT, USUAL_COLUMNS, Outcome, write_dataset
from pdata._errors import Error, QueryError, printable
from pdata._recording import Stage

DONE, FAILED, USAGE, DAMAGED, INTERRUPTED = 0, 1, 2, 3, 130
NAME = "pdata-dataset"


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=NAME,
        description="Write the samples of many recordings as one Parquet dataset, with their "
        "hosts, times, kernels and build ids. Run it again to add what is new or has changed.",
        epilog="The status is 3 if some recordings were damaged or could not be read, and 1 if "
        "none could be read.",
    )
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="a recording, a folder of them, or a glob")
    add("-o", "--output", required=True, metavar="DIR", help="the dataset's folder")
    add(
        "-F",
        "--fields",
        dest="columns",
        default=USUAL_COLUMNS,
        metavar="FIELDS",
        help=f"the other columns (default: {USUAL_COLUMNS})",
    )
    add("--where", metavar="CONDITION", help="only samples whose fields meet this")
    add("--event", dest="events", metavar="NAME,...", help="only these events")
    add(
        "--stage",
        choices=typing.get_args(Stage),
        metavar="STAGE",
        help="make other samples of the recorded ones: %(choices)s",
    )
    add("--itrace", metavar="LETTERS", help="which samples to make of a hardware trace")
    add("--inline", dest="inlines", action="store_true", help="give inlined calls their own frames")
    add("--file-only", action="store_true", help="use nothing but the recordings")
    add("--symfs", metavar="DIR", help="look for recorded paths under DIR")
    add("--buildid-dir", metavar="DIR", help="a cache of binaries laid out like perf's ~/.debug")
    add("--scheduler", metavar="ADDRESS", help="run on Dask, as in tcp://head:8786")
    return parser


def say(text: str) -> None:
    erase = "\r\033[K" if sys.stderr.isatty() else ""
    print(f"{erase}{NAME}: {printable(os.fsencode(text))}", file=sys.stderr)


def show(outcome: Outcome, done: int, total: int) -> None:
    if outcome.error:
        named = outcome.path in outcome.error
        say(outcome.error if named else f"{outcome.path}: {outcome.error}")
    for fault in outcome.faults:
        say(f"warning: {fault}")
    if sys.stderr.isatty():
        print(f"\r{done} of {total}", end="", file=sys.stderr, flush=True)


def main() -> int:
    arguments = parser().parse_args()
    try:
        outcomes = write_dataset(**vars(arguments), progress=show)
    except (Error, OSError, ImportError, ValueError) as error:
        say(str(error))
        return USAGE if isinstance(error, QueryError) else FAILED
    except KeyboardInterrupt:
        say("interrupted; the same command goes on from here")
        return INTERRUPTED

    counts = collections.Counter(outcome.status for outcome in outcomes)
    damaged = sum(bool(outcome.faults) for outcome in outcomes)
    say(
        f"{counts['written']} written, {counts['skipped']} skipped, {counts['failed']} failed, "
        f"{damaged} damaged; {sum(outcome.rows for outcome in outcomes):,} rows"
    )
    if with_caveats := sum(bool(outcome.caveats) for outcome in outcomes):
        report = os.path.join(arguments.output, REPORT)
        say(f"{with_caveats} lack some names, frames or samples; {report} has the causes")
    if counts["failed"] == len(outcomes):
        return FAILED
    return DAMAGED if counts["failed"] or damaged else DONE
