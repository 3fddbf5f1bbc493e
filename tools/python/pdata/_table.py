"""The answer to a question about a recording."""

import errno
from typing import Any, Iterator

from pdata import _native
from pdata._errors import FileError, Listener, require


class Table:
    """Rows and columns that any Arrow library takes without a copy.

    Give it to `pyarrow.table()` or `polars.DataFrame()`, or name it in a DuckDB query. Samples are
    read from the file as they are consumed, so they need not fit in memory. A table can be read
    any number of times, and outlasts the `with` block of its recording.
    """

    def __init__(self, native: _native.Table, listener: Listener):
        self._native = native
        self._listener = listener

    @property
    def columns(self) -> list[str]:
        return list(_native.column_names(self._native.stream()))

    @property
    def faults(self) -> list[str]:
        """The damage that was met. For samples it is known once they have all been read."""
        return list(self._listener.faults)

    @property
    def caveats(self) -> list[str]:
        """What was lost or left without a name, with the causes and remedies; known as `faults`."""
        return list(self._listener.caveats)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict. This needs no other library, and is slow for millions of rows."""
        stream = self._native.stream()
        while batch := _native.next_batch(stream):
            for row in zip(*batch.values()):
                yield dict(zip(batch, row))

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with one dictionary for each column of names, as `group_by` needs."""
        pyarrow = require("pyarrow", "pyarrow")
        try:
            table = pyarrow.RecordBatchReader.from_stream(self).read_all()
        except OSError as error:  # After Ctrl-C, KeyboardInterrupt is raised in here.
            raise FileError(errno.EIO, str(error)) from None
        for index, field in enumerate(table.schema):
            if pyarrow.types.is_dictionary(field.type):
                table = table.set_column(index, field, table.column(index).unify_dictionaries())
        return table

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`. Names are categories, and the other columns stay Arrow's."""
        pandas, pyarrow = require("pandas", "pandas"), require("pyarrow", "pyarrow")

        def dtype(kind: Any) -> Any:
            return None if pyarrow.types.is_dictionary(kind) else pandas.ArrowDtype(kind)

        return self.to_arrow().to_pandas(types_mapper=dtype)

    def __repr__(self) -> str:
        return f"<pdata.Table of {', '.join(self.columns)}>"
