"""Sharded checkpoints. Run as a script, this file is one rank of a job on loopback."""

import json
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from support import assert_same_bits, run, smooth

import warpfuse

torch = pytest.importorskip("torch")

import torch.distributed.checkpoint as dcp
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh

import warpfuse.torch as wt

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is")

NEEDS_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
BOUNDS = {"model.lossy": {"abs": 0.01}, "model.relative": {"rel": 0.01}}
EXTRAS = {"step": 7, "betas": (0.9, 0.99), "name": "run", "blob": bytes(range(256)) * 8}


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=NEEDS_A_GPU)])
def device(request):
    return request.param


def tensors(device):
    field = torch.from_numpy(smooth(37, 50))
    made = dict(rows=field, columns=field.bfloat16(), copied=field + 1, short=field[:1] + 2)
    made |= dict(lossy=field * 3, relative=field * torch.arange(37)[:, None], mask=field > 0)
    made |= dict(complex=field * (1 + 2j), scalar=field[0, 0].clone())
    return {name: tensor.to(device) for name, tensor in made.items()}


def zeros(device):
    return {name: torch.zeros_like(tensor) for name, tensor in tensors(device).items()}


def sharded(whole, device, axis):
    """Every rank has all the values, so this needs no collective on the GPU."""
    mesh = init_device_mesh(device, (torch.distributed.get_world_size(),))
    placements = dict(columns=Shard(1 - axis), copied=Replicate(), scalar=Replicate())
    return {
        name: distribute_tensor(
            tensor, mesh, [placements.get(name, Shard(axis))], src_data_rank=None
        )
        for name, tensor in whole.items()
    }


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        if bound := {"lossy": 0.01, "relative": 0.72}.get(name):
            assert 0 < (found[name].double() - tensor.double()).abs().max() <= bound
        else:
            assert torch.equal(found[name], tensor), name


def save_as_rank(folder, device, rank):
    state = {"model": sharded(tensors(device), device, 0), **EXTRAS, f"only{rank}": rank}
    dcp.save(state, storage_writer=dcp.FileSystemWriter(f"{folder}/theirs"))
    dcp.save(state, storage_writer=wt.StorageWriter(f"{folder}/ours", bounds=BOUNDS))
    dcp.async_save(state, storage_writer=wt.StorageWriter(f"{folder}/async")).result()

    # One rank fails, after the other has written its part of a new checkpoint.
    broken = {"model": sharded(zeros(device), device, 0), f"only{rank}": print if rank else 5}
    with pytest.raises(dcp.CheckpointException, match="cannot store 'only1'"):
        dcp.save(broken, storage_writer=wt.StorageWriter(f"{folder}/async"))


def load_as_rank(folder, device, rank):
    def local(name, reader):
        state = {"model": sharded(zeros(device), device, 1), **dict.fromkeys(EXTRAS)}
        dcp.load(state, storage_reader=reader(f"{folder}/{name}"))
        assert {name: state[name] for name in EXTRAS} == EXTRAS
        return {name: tensor.to_local() for name, tensor in state["model"].items()}

    assert_close(local("ours", wt.StorageReader), local("theirs", dcp.FileSystemReader))


def launch(job, n_ranks, folder, device):
    variables = os.environ | dict(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")

    def run_rank(rank):
        return run(sys.executable, __file__, job, rank, n_ranks, folder, device, env=variables)

    with ThreadPoolExecutor(n_ranks) as pool:
        return list(pool.map(run_rank, range(n_ranks)))


@pytest.fixture(scope="module")
def saved(tmp_path_factory, device):
    folder = tmp_path_factory.mktemp("checkpoints")
    launch("save", 2, folder, device)
    return folder


def save(state, folder, planner=None, **options):
    dcp.save(state, storage_writer=wt.StorageWriter(folder, **options), planner=planner)


def load(state, folder, reader=wt.StorageReader):
    dcp.load(state, storage_reader=reader(folder))
    return state


def test_two_ranks_load_as_one_just_as_with_pytorchs_own_files(saved, device):
    def template():
        return {"model": zeros(device), **dict.fromkeys([*EXTRAS, "only0", "only1"])}

    ours = load(template(), saved / "ours")
    theirs = load(template(), saved / "theirs", dcp.FileSystemReader)
    assert_close(ours.pop("model"), theirs.pop("model"))
    assert ours == theirs == EXTRAS | {"only0": 0, "only1": 1}

    ours = wt.StorageReader(saved / "ours").read_metadata()
    theirs = dcp.FileSystemReader(saved / "theirs").read_metadata()
    assert ours.state_dict_metadata == theirs.state_dict_metadata
    assert ours.planner_data == theirs.planner_data


def test_two_ranks_load_as_three_along_another_axis(saved, device):
    assert launch("load", 3, saved, device) == ["done\n"] * 3


def test_each_rank_has_a_file_and_each_shard_its_own_range(saved):
    bounds = []
    for rank in range(2):
        (path,) = saved.glob(f"ours/rank-{rank}-*.wf")
        with warpfuse.open(path) as file:
            assert file["model.rows"].shape == (19 - rank, 50)
            bounds.append(file["model.relative"].info.abs)
    assert bounds[0] < bounds[1] <= 0.72


def test_an_async_save_outlives_a_later_one_that_failed(saved, device):
    assert len(list(saved.glob("async/rank-0-*"))) == 2
    state = load({"model": zeros(device), "only0": None}, saved / "async")
    assert state["only0"] == 0
    assert all(torch.equal(state["model"][name], x) for name, x in tensors(device).items())


@pytest.mark.parametrize("caches", [False, True])
def test_overwriting_is_all_or_nothing(tmp_path, monkeypatch, caches):
    def save_step(step):
        planner = dcp.DefaultSavePlanner(enable_plan_caching=caches)
        state = {"x": torch.full((4,), step), "step": step}
        save(state, tmp_path, planner, bounds={"x": "exact"})

    def load_step():
        state = load({"x": torch.zeros(4, dtype=torch.int64), "step": None}, tmp_path)
        return {state["step"], *state["x"].tolist()}

    (tmp_path / "notes.wf").touch()
    save_step(1)
    with monkeypatch.context() as patch:
        patch.setattr(wt.StorageWriter, "finish", lambda *_, **__: sys.exit("killed"))
        with pytest.raises(dcp.CheckpointException, match="killed"):
            save_step(2)
    assert load_step() == {1}
    save_step(3)
    assert load_step() == {3}
    assert sorted(name[:5] for name in os.listdir(tmp_path)) == ["index", "notes", "rank-"]


def test_a_save_that_another_overtook_does_not_replace_it(tmp_path):
    class Overtaken(wt.StorageWriter):
        def finish(self, metadata, results):
            save({"step": 2}, tmp_path)
            super().finish(metadata, results)

    with pytest.raises(dcp.CheckpointException, match="one save"):
        dcp.save({"step": 1}, storage_writer=Overtaken(tmp_path))
    assert load({"step": None}, tmp_path) == {"step": 2}


def test_targets_of_other_types_and_layouts(tmp_path, device):
    x = tensors(device)["rows"]
    save(dict(a=x, b=x, c=x * 1j, d=x + 1, e=x + 2, f=x[:0]), tmp_path)
    tied = torch.nn.Parameter(torch.zeros_like(x))
    state = dict(a=torch.zeros_like(x).double(), b=x.new_zeros(50, 37).T, d=tied, e=tied, f=x[:0])
    load(state := state | dict(c=torch.zeros_like(x * 1j).conj()), tmp_path)
    for name, expected in dict(a=x.double(), b=x, c=x * 1j, d=x + 2).items():
        assert torch.equal(state[name], expected), name


def test_other_values_stay_exact_and_are_not_stored_as_pickles(tmp_path):
    array, pair = smooth(99), (torch.randn(99), 1)
    save({"x": torch.ones(2), "array": array, "pair": pair}, tmp_path, bounds={"*": {"abs": 1}})
    state = load({"array": None, "pair": None}, tmp_path)
    assert_same_bits(state["array"], array)
    assert torch.equal(state["pair"][0], pair[0])
    with warpfuse.open(next(tmp_path.glob("rank-*"))) as file:
        assert set(file) == {"x", "array", "pair.0"}


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bytes_that_are_a_pickle_stay_bytes(tmp_path):
    payload = pickle.dumps(MakesAFolder(tmp_path / "ran"))
    save({"value": payload}, tmp_path)
    assert load({"value": None}, tmp_path) == {"value": payload}
    assert not (tmp_path / "ran").exists()


def test_mistakes_in_saving_write_nothing(tmp_path):
    state = {"x": torch.ones(2)}
    with pytest.raises(dcp.CheckpointException, match="'y' of bounds matches no name"):
        save(state, tmp_path, bounds={"y": {"abs": 1}})
    with pytest.raises(dcp.CheckpointException, match="keeps nothing exact"):
        save(state, tmp_path, bounds={"*": {"abs": 1}, "?*": "exact"})
    with pytest.raises(ValueError, match="use_collectives"):
        dcp.save(state, storage_writer=wt.StorageWriter(tmp_path), use_collectives=False)
    with pytest.raises(ValueError, match="mounted"):
        wt.StorageWriter("memory://checkpoint")
    assert not os.listdir(tmp_path)
    dcp.save(state, checkpoint_id=tmp_path)
    with pytest.raises(dcp.CheckpointException, match="PyTorch's own format"):
        save(state, tmp_path)


def test_checkpoint_id_chooses_the_folder(tmp_path):
    dcp.save({"a": 1}, checkpoint_id=tmp_path / "b", storage_writer=wt.StorageWriter(tmp_path))
    reader = wt.StorageReader(tmp_path)
    with pytest.raises(dcp.CheckpointException, match="FileNotFoundError.*index.wf"):
        dcp.load({"a": None}, storage_reader=reader)
    dcp.load(state := {"a": None}, checkpoint_id=tmp_path / "b", storage_reader=reader)
    assert state == {"a": 1}


RANK_FILE = f"rank-0-{'0' * 32}.wf"


def write_version_1(folder, chunk=([0], [2], 0, "x"), **fields):
    """A checkpoint that is made from the manual alone."""
    warpfuse.save(folder / RANK_FILE, {"x": np.array([1, 2], np.float32)})
    x = {"dtype": "float32", "shape": [2], "requires_grad": False, "chunks": [chunk]}
    entries = {"x": x, "step": {"value": [0, 7]}}
    index = {"version": 1, "id": "a", "files": [RANK_FILE], "entries": entries} | fields
    wt.save({"index": json.dumps(index).encode(), "planner_data": None}, folder / "index.wf")


def test_the_index_of_version_1(tmp_path):
    write_version_1(tmp_path)
    state = load({"x": torch.zeros(2), "step": None}, tmp_path)
    assert (state["x"].tolist(), state["step"]) == ([1, 2], 7)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (dict(version=2), "version 2"),
        (dict(files=["../other.wf"]), "not one of a rank"),
        (dict(entries=[]), "expected dict"),
        (dict(chunk=([1], [2], 0, "x")), "outside"),
        (dict(chunk=([0], [2], 1, "x")), "missing"),
        (dict(chunk=([0], [2], 0, "y")), "lacks"),
    ],
)
def test_a_malformed_index_is_explained(tmp_path, fields, words):
    write_version_1(tmp_path, **fields)
    with pytest.raises(dcp.CheckpointException, match=f"ValueError.*{words}"):
        load({"x": torch.zeros(2)}, tmp_path)


def test_an_array_with_fewer_axes_than_its_entry_is_explained(tmp_path):
    write_version_1(tmp_path)
    warpfuse.save(tmp_path / RANK_FILE, {"x": np.float32(1)})
    with pytest.raises(dcp.CheckpointException, match="ValueError.*unlike its entry"):
        load({"x": torch.zeros(2)}, tmp_path)


def main(job, rank, n_ranks, folder, device):
    torch.distributed.init_process_group(
        "gloo",
        init_method=f"file://{folder}/{job}.store",
        rank=int(rank),
        world_size=int(n_ranks),
        timeout=timedelta(seconds=90),
    )
    if device == "cuda":
        # The ranks share one GPU.
        torch.zeros(1, device="cuda:0")
    {"save": save_as_rank, "load": load_as_rank}[job](folder, device, int(rank))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    print("done")


if __name__ == "__main__":
    main(*sys.argv[1:])
