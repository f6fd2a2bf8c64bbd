"""Reads the checkpoints of `StorageWriter`, at any world size."""

import dataclasses
import io
import os
import uuid
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from traceback import StackSummary
from typing import Any

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.metadata import Metadata
from torch.distributed.checkpoint.planner import LoadItemType, LoadPlan, LoadPlanner, ReadItem
from torch.futures import Future

from .. import File
from .. import open as open_file
from . import _dtypes, _index, _json
from ._decode import Decoder
from ._encode import identity
from ._index import Folder

# Boxes that need converting are read into copies, until those take this much.
_MAX_STAGED_BYTES = 256 << 20


class StorageReader(dcp.StorageReader):
    """The `storage_reader` of `dcp.load`. It reads only the boxes that this rank needs."""

    def __init__(self, folder: Folder) -> None:
        self._folder = _index.local(folder)
        self._metadata = Metadata({})

    @property
    def checkpoint_id(self) -> Path:
        return self._folder

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: Folder) -> bool:
        return os.path.isfile(Path(checkpoint_id, _index.INDEX_FILE))

    def reset(self, checkpoint_id: Folder | None = None) -> None:
        if checkpoint_id:
            self._folder = _index.local(checkpoint_id)

    def read_metadata(self) -> Metadata:
        try:
            metadata = _index.read(self._folder)
        except (OSError, ValueError) as error:
            # `dcp.load` would swallow any other kind, and say only "metadata is None".
            rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
            raise dcp.CheckpointException("index", {rank: (error, StackSummary())}) from error
        metadata.storage_meta.load_id = uuid.uuid4().hex
        return metadata

    def set_up_storage_reader(
        self, metadata: Metadata, is_coordinator: bool, *args: Any, **kwargs: Any
    ) -> None:
        self._metadata = metadata

    def prepare_local_plan(self, plan: LoadPlan) -> LoadPlan:
        return dataclasses.replace(plan, storage_data=self._metadata.storage_meta.save_id)

    def prepare_global_plan(self, plans: list[LoadPlan]) -> list[LoadPlan]:
        if len({plan.storage_data for plan in plans}) > 1:
            raise ValueError(f"the ranks found different checkpoints in {self._folder}")
        return plans

    def read_data(self, plan: LoadPlan, planner: LoadPlanner) -> Future[None]:
        by_file = defaultdict(list)
        for item in plan.items:
            by_file[self._metadata.storage_data[item.storage_index].file].append(item)
        for name, items in by_file.items():
            values = [item for item in items if item.type == LoadItemType.BYTE_IO]
            boxes = [item for item in items if item.type != LoadItemType.BYTE_IO]
            try:
                with open_file(self._folder / name) as file:
                    self._read_values(file, values, planner)
                    self._read_boxes(file, boxes, planner)
            except ValueError as error:
                raise ValueError(f"{self._folder / name}: {error}") from error
        done = Future()
        done.set_result(None)
        return done

    def _read_values(self, file: File, items: list[ReadItem], planner: LoadPlanner) -> None:
        decoder = Decoder(file)
        with _json.reading(f"a value of the checkpoint {self._folder}"):
            values = [decoder.decode(self._content(item)) for item in items]
        decoder.finish()
        for item, value in zip(items, values):
            # The planner takes only a pickle. It is made here, so none is ever read from a file.
            torch.save(value, data := io.BytesIO())
            data.seek(0)
            planner.load_bytes(item, data)

    def _read_boxes(self, file: File, items: list[ReadItem], planner: LoadPlanner) -> None:
        batch = _Batch(file, planner)
        for item in items:
            entry = self._metadata.state_dict_metadata[item.storage_index.fqn]
            batch.add(item, self._content(item), entry.properties.dtype)
            if batch.staged_nbytes >= _MAX_STAGED_BYTES:
                batch.read()
                batch = _Batch(file, planner)
        batch.read()

    def _content(self, item: ReadItem) -> Any:
        return self._metadata.storage_data[item.storage_index].content


class _Batch:
    """Boxes of one file that are read in one pass."""

    def __init__(self, file: File, planner: LoadPlanner) -> None:
        self._file, self._planner = file, planner
        self._requests: dict[Hashable, tuple[str, tuple[slice, ...], torch.Tensor]] = {}
        self._targets: list[tuple[ReadItem, torch.Tensor, torch.Tensor]] = []
        self.staged_nbytes = 0

    def add(self, item: ReadItem, name: str, dtype: torch.dtype) -> None:
        if name not in self._file:
            raise ValueError(f"the index names the array {name!r}, which its file lacks")
        stored, (part, last_axes) = self._file[name], _dtypes.tensor_parts(dtype)
        if (stored.dtype, stored.ndim) != (part, len(item.lengths) + len(last_axes)):
            raise ValueError(
                f"the array {name!r} holds {stored.shape} {stored.dtype}, unlike its entry"
            )
        out = target = self._planner.resolve_tensor(item).detach()
        if target.shape != item.lengths:
            raise ValueError(
                f"a box of {item.storage_index.fqn!r} has the shape {tuple(item.lengths)}, but its "
                f"target has {tuple(target.shape)}"
            )
        is_reachable = type(target) is torch.Tensor and (target.is_cuda or target.is_cpu)
        if target.dtype != dtype or not is_reachable or target.is_conj() or target.is_neg():
            device = target.device if target.is_cuda else "cpu"
            out = torch.empty(target.shape, dtype=dtype, device=device)
            self.staged_nbytes += out.nbytes
        box = tuple(slice(at, at + n) for at, n in zip(item.storage_offsets, item.lengths))
        # Tied weights are one target under several names. The last wins, as it does in PyTorch.
        self._requests[identity(out)] = name, box, _dtypes.held_tensor(out)
        self._targets.append((item, target, out))

    def read(self) -> None:
        self._file.read_into(self._requests.values())
        for item, target, out in self._targets:
            if out is not target:
                target.copy_(out)
            self._planner.commit_tensor(item, target)
