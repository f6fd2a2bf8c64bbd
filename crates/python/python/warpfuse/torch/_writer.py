"""Writes the checkpoints of `torch.distributed.checkpoint`.

Each rank writes a file with a new name. The coordinator then replaces the index in one step, and
only after that removes the old files. So a folder always holds one whole checkpoint, or none.
"""

import io
import os
import pickle
import uuid
from pathlib import Path
from typing import Any

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.metadata import Metadata, StorageMeta
from torch.distributed.checkpoint.planner import SavePlan, SavePlanner, WriteItemType
from torch.distributed.checkpoint.storage import WriteResult
from torch.futures import Future

from .._files import Bounds
from . import _dtypes, _index
from ._bounds import Patterns
from ._contents import Contents
from ._encode import Encoder, check_tensor
from ._index import Folder, Place


class StorageWriter(dcp.StorageWriter):
    """The `storage_writer` of `dcp.save` and `dcp.async_save`. All ranks must share the folder.

    `bounds` and `coder` are those of `save`. A relative bound is of each shard's own range.
    """

    def __init__(
        self, folder: Folder, *, bounds: Bounds | None = None, coder: str = "fast"
    ) -> None:
        self._folder, self._patterns, self._coder = _index.local(folder), Patterns(bounds), coder
        self._rank = 0
        self._old_files: set[str] = set()

    @property
    def checkpoint_id(self) -> Path:
        return self._folder

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: Folder) -> bool:
        return "://" not in os.fspath(checkpoint_id)

    def reset(self, checkpoint_id: Folder | None = None) -> None:
        if checkpoint_id:
            self._folder = _index.local(checkpoint_id)

    def storage_meta(self) -> StorageMeta:
        return StorageMeta(checkpoint_id=self._folder)

    def set_up_storage_writer(self, is_coordinator: bool, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("use_collectives", True):
            raise ValueError("one index completes the checkpoint, so use_collectives must be true")
        is_distributed = torch.distributed.is_initialized()
        self._rank = kwargs.get("rank", torch.distributed.get_rank() if is_distributed else 0)
        self._folder.mkdir(parents=True, exist_ok=True)
        if is_coordinator:
            if ".metadata" in (files := os.listdir(self._folder)):
                raise FileExistsError(
                    f"{self._folder} holds a checkpoint in PyTorch's own format, which dcp.load "
                    "would still find: remove it, or choose another folder"
                )
            self._old_files = set(filter(_index.RANK_FILE.fullmatch, files))

    def prepare_local_plan(self, plan: SavePlan) -> SavePlan:
        return plan

    def prepare_global_plan(self, plans: list[SavePlan]) -> list[SavePlan]:
        # A planner that caches sends no items for a rank whose plan has not changed.
        if all(getattr(plan, "usable", True) for plan in plans):
            names = {item.index.fqn for plan in plans for item in plan.items if item.tensor_data}
            self._patterns.check_each_matches(names)
        return plans

    def write_data(self, plan: SavePlan, planner: SavePlanner) -> Future[list[WriteResult]]:
        file = _index.new_rank_file(self._rank)
        contents, encoder, results = Contents(self._patterns), Encoder(), []
        for item in plan.items:
            data, name = planner.resolve_data(item), item.index.fqn
            if item.type == WriteItemType.BYTE_IO:
                nbytes = data.getbuffer().nbytes
                content = encoder.encode(_unpickle(data, name), name)
            else:
                check_tensor(data, name)
                nbytes, is_exact = data.nbytes, _dtypes.must_be_exact(data)
                content = contents.add([name], _dtypes.plain_values(data), is_exact=is_exact)
            results.append(WriteResult(item.index, nbytes, Place(file, content)))
        encoder.finish(contents, is_exact=True)
        if results:
            contents.write(self._folder / file, self._coder, is_shard=True)
        done = Future()
        done.set_result(results)
        return done

    def finish(self, metadata: Metadata, results: list[list[WriteResult]]) -> None:
        self._patterns.check_each_matches(metadata.state_dict_metadata)
        places = {result.index: result.storage_data for rank in results for result in rank}
        for file in {place.file for place in places.values()}:
            if not (self._folder / file).exists():
                raise FileNotFoundError(
                    f"{self._folder / file} is missing: all ranks must share the folder, and only "
                    "one save may write to it at a time"
                )
        metadata.storage_data = places
        metadata.storage_meta = StorageMeta(checkpoint_id=self._folder, save_id=uuid.uuid4().hex)
        _index.write(self._folder, metadata)
        for file in self._old_files:
            (self._folder / file).unlink(missing_ok=True)


def _unpickle(data: io.BytesIO, name: str) -> object:
    """The value that this process's own planner has just pickled."""
    try:
        return torch.load(io.BytesIO(data.getvalue()), weights_only=False)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        reason = "the planner must give a value that is not a tensor as torch.save does"
        raise TypeError(f"cannot store {name!r}: {reason}") from error
