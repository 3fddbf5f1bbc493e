"""Exceptions and warnings, and how the library's reports become them."""

import importlib
import sys
import warnings
from types import FrameType, ModuleType
from typing import NoReturn

# From pdata.h.
_NO_MEMORY, _SYSTEM, _USAGE, _FORMAT, _LIMIT, _UNSUPPORTED, _NOT_FOUND = range(1, 8)
_DAMAGE = 0


class Error(Exception):
    """The message names the file, the offset and the cause, and ends with any remedy."""


class FileError(Error, OSError):
    """The system could not open or read a file. `errno` says why."""

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class FormatError(Error):
    """The file is no recording, or too little of it is left to read."""


class QueryError(Error, ValueError):
    """The question makes no sense, or not for this recording."""


class NotFoundError(Error, LookupError):
    """The recording lacks the function or the events that were asked for."""


class DamageWarning(UserWarning):
    """Part of the file could not be read. The table holds all the rest."""


class CaveatWarning(UserWarning):
    """Samples were lost, stacks were cut short, or code has no name."""


def printable(text: bytes) -> str:
    """A message may hold any bytes that a recording did, and is likely to reach a terminal."""
    return "".join(
        each if each.isprintable() or each == "\n" else ascii(each)[1:-1]
        for each in text.decode(errors="backslashreplace")
    )


def require(module: str, package: str) -> ModuleType:
    """Import one of the libraries that only some calls need."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {package}: install it with `pip install {package}`", name=error.name
        ) from error


def _callers_level() -> int:
    """The stacklevel, for this function's caller, of the first frame outside the package."""
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


class Listener:
    """Hears what the library has to say of one table."""

    def __init__(self, all_faults: list[str], warns: bool):
        self.all_faults = all_faults
        self.warns = warns
        self.faults: list[str] = []
        self.caveats: list[str] = []

    def warn(self, kind: int, text: bytes) -> None:
        message = printable(text)
        for heard in (self.faults, self.all_faults) if kind == _DAMAGE else (self.caveats,):
            if message not in heard:
                heard.append(message)
        if self.warns:
            category = DamageWarning if kind == _DAMAGE else CaveatWarning
            warnings.warn(message, category, stacklevel=_callers_level())

    def fail(self, code: int, errno: int, text: bytes, remedy: bytes | None) -> NoReturn:
        message = printable(text + b"\n" + remedy if remedy else text)
        if code == _NO_MEMORY:
            raise MemoryError(message)
        if code == _SYSTEM:
            raise FileError(errno, message)
        kinds = {_USAGE: QueryError, _FORMAT: FormatError, _NOT_FOUND: NotFoundError}
        raise kinds.get(code, Error)(message)
