"""The file that completes a sharded checkpoint: it says where each piece of the state is."""

import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.distributed.checkpoint.metadata import (
    BytesStorageMetadata,
    ChunkStorageMetadata,
    Metadata,
    MetadataIndex,
    StorageMeta,
    TensorProperties,
    TensorStorageMetadata,
)

from . import _dtypes, _json, _state
from ._json import expect, integers

Folder = str | os.PathLike[str]

INDEX_FILE = "index.wf"
RANK_FILE = re.compile(r"rank-[0-9]+-[0-9a-f]{32}\.wf")


@dataclass(frozen=True, slots=True)
class Place:
    file: str
    content: Any
    """The name of a chunk's array, or the node of a value that is not a tensor."""


def local(folder: Folder) -> Path:
    if "://" in os.fspath(folder):
        raise ValueError(f"a checkpoint needs a folder of a mounted file system, not {folder}")
    return Path(folder)


def new_rank_file(rank: int) -> str:
    """A name that no other save has, so that an old checkpoint stays whole."""
    return f"rank-{rank}-{uuid.uuid4().hex}.wf"


def write(folder: Path, metadata: Metadata) -> None:
    """`metadata.storage_data` maps each `MetadataIndex` to its `Place`."""
    places: dict[MetadataIndex, Place] = metadata.storage_data
    files = sorted({place.file for place in places.values()})
    file_ids = {file: at for at, file in enumerate(files)}

    def locate(index: MetadataIndex) -> list[object]:
        return [file_ids[places[index].file], places[index].content]

    entries: dict[str, object] = {}
    for name, entry in metadata.state_dict_metadata.items():
        if isinstance(entry, BytesStorageMetadata):
            entries[name] = {"value": locate(MetadataIndex(name))}
            continue
        entries[name] = {
            "dtype": _dtypes.TORCH_NAMES[entry.properties.dtype],
            "shape": entry.size,
            "requires_grad": entry.properties.requires_grad,
            "chunks": [
                [chunk.offsets, chunk.sizes, *locate(MetadataIndex(name, chunk.offsets))]
                for chunk in entry.chunks
            ],
        }
    index = _json.dump(id=metadata.storage_meta.save_id, files=files, entries=entries)
    _state.save({"index": index, "planner_data": metadata.planner_data}, folder / INDEX_FILE)


def read(folder: Path) -> Metadata:
    state = _state.load(folder / INDEX_FILE, device="cpu")
    with _json.reading(f"the index of the checkpoint {folder}"):
        index = _json.parse(expect(bytes, expect(dict, state)["index"]))
        files = dict(enumerate(expect(list, index["files"])))
        if not all(RANK_FILE.fullmatch(expect(str, file)) for file in files.values()):
            raise ValueError("it names a file that is not one of a rank")
        entries, places = {}, {}
        for name, entry in expect(dict, index["entries"]).items():
            if "value" in expect(dict, entry):
                file_id, node = expect(list, entry["value"])
                entries[name] = BytesStorageMetadata()
                places[MetadataIndex(name)] = Place(files[file_id], node)
                continue
            properties = TensorProperties(
                dtype=_dtypes.parse_torch(entry["dtype"]),
                requires_grad=expect(bool, entry["requires_grad"]),
            )
            shape, chunks = torch.Size(integers(entry["shape"])), []
            for offsets, sizes, file_id, array in expect(list, entry["chunks"]):
                chunks.append(_chunk(name, shape, integers(offsets), integers(sizes)))
                places[MetadataIndex(name, offsets)] = Place(files[file_id], expect(str, array))
            entries[name] = TensorStorageMetadata(properties, shape, chunks)
        meta = StorageMeta(checkpoint_id=folder, save_id=expect(str, index["id"]))
        return Metadata(entries, state["planner_data"], places, meta)


def _chunk(
    name: str, shape: torch.Size, offsets: list[int], sizes: list[int]
) -> ChunkStorageMetadata:
    is_inside = len(offsets) == len(sizes) == len(shape) and all(
        offset >= 0 and (size == 0 or 0 < size <= extent - offset)
        for offset, size, extent in zip(offsets, sizes, shape)
    )
    if not is_inside:
        raise ValueError(f"a chunk of {name!r} lies outside its shape {tuple(shape)}")
    return ChunkStorageMetadata(torch.Size(offsets), torch.Size(sizes))
