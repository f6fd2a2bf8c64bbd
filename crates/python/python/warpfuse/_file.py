"""An open `.wf` file, and its arrays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from . import _arrays, _region
from ._device import allocator_on, tensors_of
from ._native import Reader, Tensor
from ._packed import PackedTensors
from ._paths import PathOrFile, source_of
from ._region import Ranges, Region

_A_TABLE = "a table, and not an array: read it with warpfuse.read_table"


@dataclass(frozen=True, kw_only=True)
class Info:
    """A compressed array."""

    shape: tuple[int, ...]
    dtype: str
    """The type of the values, by NumPy's name for it."""
    abs: float
    """How far a value can be from its original, unless `pointwise` allows more. With neither, it
    is 0 and the array is lossless."""
    pointwise: float | None = None
    """The fraction of its own magnitude by which a value can be off, if the bound is pointwise."""
    fills: tuple[float, ...]
    """The declared fill values, as the array's type holds them."""
    nbytes: int
    """The compressed size."""

    @property
    def fill(self) -> float | None:
        """The first of `fills`."""
        return next(iter(self.fills), None)


class File(Mapping[str, "StoredArray"]):
    """A `.wf` file whose directory has been read: a mapping of names to arrays, which are read on
    demand. `warpfuse.open` makes one. Threads may share it, and so may the forked children of
    one that is a real file.
    """

    def __init__(self, source: PathOrFile) -> None:
        with source_of(source) as (file, is_plain):
            self._open_reader: Reader | None = Reader(file, is_plain)
        self._names = dict.fromkeys(self._reader.names())
        self._tables = set(self._reader.table_names())
        if self._tables and len(self._tables) == len(self._names):
            self.close()
            raise ValueError(f"the file holds {_A_TABLE}")
        self.attributes: dict[str, bytes] = self._reader.attributes()
        """The attributes of the whole file."""
        self._packed = PackedTensors(self.attributes)

    def __getitem__(self, name: str) -> "StoredArray":
        if not isinstance(name, str):
            raise TypeError(f"a name is a string, not {name!r}")
        if name not in self._names:
            raise KeyError(name)
        if name in self._tables:
            raise ValueError(f"{name!r} is {_A_TABLE}")
        return StoredArray(self, name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    # `Mapping.__eq__` would compare new `StoredArray`s, and so find a file unequal to itself.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the file. A file object that was passed in stays open."""
        self._open_reader = None

    def read_into(self, requests: Iterable[tuple[str, Region | None, object]]) -> None:
        """Fills each `out` with a box of an array, given as `(name, region, out)`, in one pass."""
        requests = list(requests)
        boxes = [self[name]._box(region) for name, region, _ in requests]
        self._fill(boxes, [out for _, _, out in requests])

    @property
    def _reader(self) -> Reader:
        if self._open_reader is None:
            raise ValueError("the file is closed")
        return self._open_reader

    def _fill(self, boxes: list["Box"], outs: list[Any]) -> None:
        for box in boxes:
            box.check_is_plain("out=")
        targets = _arrays.borrow_outputs(outs)
        for (array, _, shape), target in zip(boxes, targets):
            try:
                _arrays.check_fits(target, shape, array.dtype)
            except ValueError as error:
                raise ValueError(f"{array.name!r}: {error}" if array.name else str(error)) from None
        self._decode(boxes, targets)

    def _read(self, boxes: list["Box"], device: object) -> list[Any]:
        """New arrays with these boxes."""
        if (place := allocator_on(device)) is not None:
            for box in boxes:
                box.check_is_plain("device=")
            allocate, gpu = place
            outs = [allocate(shape, array.dtype, gpu) for array, _, shape in boxes]
            self._decode(boxes, tensors_of(outs))
            return outs
        outs = [box.on_host(self._reader) for box in boxes]
        plain = [(box, out) for box, out in zip(boxes, outs) if not box.array._packed]
        self._decode([box for box, _ in plain], [_arrays.borrow(out) for _, out in plain])
        return outs

    def _decode(self, boxes: list["Box"], targets: list[Tensor]) -> None:
        self._reader.read([(box.array.name, box.ranges, to) for box, to in zip(boxes, targets)])


class StoredArray:
    """An array of a `File`. Indexing it reads a box, from only the parts of the file that hold it."""

    __slots__ = ("_file", "_packed", "_stored", "dtype", "name", "shape")

    def __init__(self, file: File, name: str) -> None:
        self._file, self._stored = file, file._reader.describe(name)
        self._packed = file._packed.get(name, self._stored)
        self.name = name
        self.shape: tuple[int, ...] = tuple((self._packed or self._stored).shape)
        self.dtype: str = (self._packed or self._stored).dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    @property
    def info(self) -> Info:
        stored = self._stored
        shape, dtype, fills = self.shape, self.dtype, tuple(stored.fills)
        return Info(
            shape=shape,
            dtype=dtype,
            abs=stored.bound,
            pointwise=stored.pointwise,
            fills=fills,
            nbytes=stored.nbytes,
        )

    def read(
        self, region: Region | None = None, *, device: object = None, out: object = None
    ) -> Any:
        """The array or a box of it: in `out`, in a new array on `device`, or in a NumPy array."""
        if out is None:
            return self._file._read([self._box(region)], device)[0]
        check_one_target(device)
        self._file._fill([self._box(region)], [out])
        return out

    def __getitem__(self, region: Region) -> Any:
        # To `read`, None is the whole array, but to NumPy it is a new axis.
        return self.read((None,) if region is None else region)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("an array in a file cannot be had without decoding it")
        return self.read() if dtype is None else self.read().astype(dtype, copy=False)

    def __repr__(self) -> str:
        return f"<warpfuse.StoredArray {self.name!r}: {self.shape} {self.dtype}>"

    def _box(self, region: Region | None) -> "Box":
        if region is None or region is ...:
            return Box(self, [(0, extent) for extent in self.shape], self.shape)
        return Box(self, *_region.resolve(region, self.shape))


class Box(NamedTuple):
    """A part of an array, and the shape that NumPy would give it."""

    array: StoredArray
    ranges: Ranges
    shape: tuple[int, ...]

    @property
    def nbytes_to_read(self) -> int:
        if packed := self.array._packed:
            return packed.nbytes_to_read(self.ranges)
        return _arrays.nbytes(self.shape, self.array.dtype)

    def on_host(self, reader: Reader) -> Any:
        """A NumPy array to decode the box into. For a packed array, it is already filled."""
        if packed := self.array._packed:
            return packed.read(reader, self.ranges).reshape(self.shape)
        if self.array._stored.is_column_major:
            return _arrays.empty(self.shape[::-1], self.array.dtype).T
        return _arrays.empty(self.shape, self.array.dtype)

    def check_is_plain(self, argument: str) -> None:
        if self.array._packed:
            name, dtype = self.array.name, self.array.dtype
            raise TypeError(f"{name!r} holds {dtype}, which can be read only without {argument}")


def check_one_target(device: object) -> None:
    if device is not None:
        raise ValueError("give device or out, but not both")
