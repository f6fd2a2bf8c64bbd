"""Prepares the path or the binary file object that a call reads or writes."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

PathOrFile = str | os.PathLike[str] | IO[bytes]


def is_path(source: object) -> bool:
    return isinstance(source, str | bytes | os.PathLike)


@contextmanager
def source_of(source: Any) -> Iterator[tuple[IO[bytes], bool]]:
    """An open file to read, and whether the extension may read its descriptor directly."""
    if isinstance(source, bytes) and b"\0" in source:
        raise TypeError("these bytes are not a path: to read a file from them, pass an io.BytesIO")
    if is_path(source):
        with open(source, "rb") as file:
            yield file, True
        return
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise TypeError(f"expected a path or a binary file, but got {type(source).__name__}")
    # Other objects, such as gzip's, have the descriptor of a file with other bytes.
    is_plain = type(getattr(source, "raw", source)) is io.FileIO and source.readable()
    if is_plain:
        source.flush()
    yield source, is_plain


def check_destination(path: object) -> None:
    if not is_path(path) and (isinstance(path, io.TextIOBase) or not hasattr(path, "write")):
        raise TypeError(f"expected a path or a binary file, but got {type(path).__name__}")


@contextmanager
def destination(path: Any) -> Iterator[str | IO[bytes]]:
    """The path as text, or the file object. An `OSError` in the block is given the path."""
    check_destination(path)
    target = os.fsdecode(path) if is_path(path) else path
    try:
        yield target
    except OSError as error:
        if error.errno is not None and is_path(path):
            error.filename = target
        raise
