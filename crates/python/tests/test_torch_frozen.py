"""The frozen PyTorch state and sharded checkpoint. Never change the values here."""

import shutil
from collections import Counter, OrderedDict

import numpy as np
import pytest
from support import FROZEN

torch = pytest.importorskip("torch")

import torch.distributed.checkpoint as dcp
from test_torch_state import assert_same

import warpfuse.torch as wt

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is")

RAMP = torch.arange(35.0).reshape(5, 7)


def state():
    """It has every kind of node."""
    weight = torch.nn.Parameter(RAMP.bfloat16())
    model = OrderedDict(weight=weight, tied=weight, turned=RAMP.T, mask=RAMP > 9, z=RAMP * 1j)
    model._metadata = {"": {"version": 1}}
    return {
        "model": model,
        "plain": [None, True, "é", 3, 0.1, -(2**64), float("inf"), 1 - 2j, "\udc80"],
        "containers": [(1, [2]), {3}, frozenset([4]), Counter({5: 6}), {(7,): 8}],
        "bytes": [b"\xff\0", bytearray(range(256)) * 9],
        "torch": [torch.Size([2, 0]), torch.float16, torch.device("cuda:7")],
        "numpy": [np.arange(6).reshape(2, 3), np.array(["cat", "horse"]), np.float32(0.1)],
    }


def sharded_state():
    """Two ranks saved it, and split `rows` and `columns` between them."""
    model = {"rows": RAMP, "columns": RAMP.bfloat16(), "copied": RAMP.long(), "z": RAMP * 1j}
    return {"model": model, "step": 7, "blob": bytes(range(256)) * 8}


def test_a_state_loads_as_it_was_saved():
    loaded = wt.load(FROZEN / "torch-state.wf")
    assert_same(loaded, state())
    assert loaded["model"]["tied"] is loaded["model"]["weight"]
    assert loaded["model"]["turned"].stride() == (1, 7)


def test_a_sharded_checkpoint_loads_as_it_was_saved(tmp_path):
    shutil.unpack_archive(FROZEN / "torch-sharded.zip", tmp_path)
    assert len(list(tmp_path.glob("rank-*.wf"))) == 2
    expected = sharded_state()
    model = {name: torch.zeros_like(tensor) for name, tensor in expected["model"].items()}
    loaded = dict.fromkeys(expected) | {"model": model}
    dcp.load(loaded, storage_reader=wt.StorageReader(tmp_path))
    assert_same(loaded, expected)
