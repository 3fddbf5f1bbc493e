# black sets a stub out with single blank lines.
# flake8: noqa: E302
from typing import Any

from pdata._errors import Listener

version: str

class Table:
    """The arguments after `path` are the members of pdata_query and pdata_replay_options."""

    def __init__(
        self,
        listener: Listener,
        path: bytes,
        kind: int,
        threads: int,
        columns: str | None,
        keys: str | None,
        time_quantum: int,
        symbol: str | None,
        where: str | None,
        events: str | None,
        time: str | None,
        stage: str | None,
        itrace: str | None,
        flags: int,
        symfs: bytes | None,
        kallsyms: bytes | None,
        vmlinux: bytes | None,
        buildid_dir: bytes | None,
        /,
    ) -> None: ...
    def stream(self) -> object: ...

def next_batch(stream: object, /) -> dict[str, list[Any]]: ...
def column_names(stream: object, /) -> dict[str, None]: ...
