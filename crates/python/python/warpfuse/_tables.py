"""Tables to `.wf` files and back, through Arrow's PyCapsule interface."""

import operator
from collections.abc import Iterable

from . import _native, _rows
from ._paths import PathOrFile, destination, source_of
from ._rows import Rows

_NO_LIMIT = 2**64 - 1


def write_table(
    path: PathOrFile, data: object, *, row_group_rows: int | None = None, device: object = "cpu"
) -> None:
    """Writes a table without loss to a checksummed `.wf` file, a few row groups at a time.

    `data` is anything with `__arrow_c_stream__`, such as a table or a stream of PyArrow, Polars,
    DuckDB or pandas, or an array of structs with `__arrow_c_array__`. Smaller row groups let a
    reader skip more, and larger ones compress a little better.

    With `device="cuda"` or `"cuda:N"`, that GPU encodes the numbers, the booleans and the keys of
    dictionaries. The file is the same.

    Any old file at a path is replaced only once the new one is complete. A binary file object is
    written to where it stands.
    """
    if row_group_rows is not None:
        row_group_rows = _count("row_group_rows", row_group_rows)
    with destination(path) as target:
        _native.write_table(target, data, row_group_rows, str(device))


def read_table(
    path: PathOrFile,
    columns: Iterable[str] | None = None,
    rows: Rows | None = None,
    where: str | None = None,
    *,
    name: str | None = None,
    device: object = None,
    max_nbytes: int | None = None,
) -> "StoredTable":
    """Opens the table of a `.wf` file, for PyArrow, Polars, DuckDB and the like to stream.

    It has the named `columns`, and those of the `rows` that meet `where`. `rows` is a slice, a
    range, a sequence of indices or a mask, over the whole table. `where` is SQL's condition, and
    may name any column. All three are checked here, but nothing is decoded until it is consumed.
    `name` chooses among several tables in one file.

    `device`, such as "cuda", says where rows are filtered and decoded. They always arrive in host
    memory. A row group that would decode to more than `max_nbytes` bytes ends the stream with an
    error, before anything is allocated for it.
    """
    if isinstance(columns, str | bytes):
        raise TypeError(f"columns is a list of names, as in [{columns!r}]")
    names = None if columns is None else list(columns)
    for column in names or ():
        if not isinstance(column, str):
            raise TypeError(f"a column's name is a string, not {column!r}")
    if not (where is None or isinstance(where, str)):
        raise TypeError(f"where is the text of an SQL condition, but got {type(where).__name__}")
    limit = _NO_LIMIT if max_nbytes is None else _count("max_nbytes", max_nbytes)
    with source_of(path) as (file, is_plain):
        table = _native.Table(file, is_plain, name)
    chosen = None if rows is None else _rows.resolve(rows, table.n_rows)
    selected = table.select(names, chosen, where, None if device is None else str(device), limit)
    return StoredTable(selected, table.n_rows)


class StoredTable:
    """Some columns and rows of a table in a file. `warpfuse.read_table` makes one.

    Each consumer gets a stream of its own, so it can be read again, and by many threads at once.
    The file is open until this and its streams are gone.
    """

    __slots__ = ("_selected", "columns", "total_rows")

    def __init__(self, selected: _native.Selected, total_rows: int) -> None:
        self._selected = selected
        self.columns: tuple[str, ...] = tuple(selected.names())
        """The names of the chosen columns."""
        self.total_rows = total_rows
        """The rows of the whole table, whichever were chosen."""

    def __arrow_c_schema__(self) -> object:
        return self._selected.export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream. It has the stored types, which the interface leaves a consumer to cast."""
        return self._selected.export_stream()

    def __repr__(self) -> str:
        return f"<warpfuse.StoredTable {list(self.columns)} of a table of {self.total_rows} rows>"


def _count(name: str, value: int) -> int:
    if (count := operator.index(value)) < 0:
        raise ValueError(f"{name} cannot be negative, but is {count}")
    return min(count, _NO_LIMIT)
