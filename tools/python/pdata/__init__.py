"""Linux perf.data recordings as tables, for pyarrow, pandas, Polars and DuckDB.

    with pdata.open("perf.data") as recording:
        samples = recording.samples(["time", "comm", "symbol", "stack", "period"])
        hottest = recording.query(by=["symbol"], where='comm == "web"')
"""

from pdata._dataset import Outcome, write_dataset
from pdata._errors import (
    CaveatWarning,
    DamageWarning,
    Error,
    FileError,
    FormatError,
    NotFoundError,
    QueryError,
)
from pdata._native import version as __version__
from pdata._recording import Event, Feature, Recording, open
from pdata._table import Table

__all__ = [
    "CaveatWarning",
    "DamageWarning",
    "Error",
    "Event",
    "Feature",
    "FileError",
    "FormatError",
    "NotFoundError",
    "Outcome",
    "QueryError",
    "Recording",
    "Table",
    "__version__",
    "open",
    "write_dataset",
]
