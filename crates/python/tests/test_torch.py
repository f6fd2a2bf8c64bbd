"""PyTorch's own rules, on the CPU and on a GPU if there is one."""

import os

import ml_dtypes
import numpy as np
import pytest
from support import OLD_FILE, assert_same_bits, old_arrays, run_python, smooth

import warpfuse

torch = pytest.importorskip("torch")

FIELD = smooth(32, 64, 128)
FRAME = warpfuse.compress(FIELD)
NEEDS_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_A_GPU)])
def device(request):
    return request.param


@pytest.fixture
def ones(device):
    return torch.ones(FIELD.shape, device=device)


@pytest.mark.parametrize("view", [lambda b: b, torch.Tensor.detach, lambda b: b[:]])
def test_overwriting_what_autograd_saved_is_its_in_place_error(ones, view):
    loss = (torch.ones_like(ones, requires_grad=True) * ones).sum()
    warpfuse.decompress(FRAME, out=view(ones))
    assert_same_bits(ones.cpu().numpy(), FIELD)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_no_gradient_flows_to_values_that_were_overwritten(ones):
    doubled = 2 * ones.requires_grad_()
    warpfuse.decompress(FRAME, region=0, out=doubled[0])
    doubled.sum().backward()
    assert (ones.grad[0] == 0).all() and (ones.grad[1:] == 2).all()


def test_a_parameter_is_written_only_with_no_grad(ones):
    parameter = torch.nn.Parameter(ones)
    with pytest.raises(RuntimeError, match="leaf Variable"):
        warpfuse.decompress(FRAME, out=parameter)
    assert (parameter == 1).all()
    with torch.no_grad():
        warpfuse.decompress(FRAME, out=parameter)
    assert_same_bits(parameter.detach().cpu().numpy(), FIELD)


def test_an_inference_tensor_is_written_only_in_inference_mode(ones):
    with torch.inference_mode():
        out = warpfuse.decompress(FRAME, out=ones.clone())
    assert_same_bits(out.cpu().numpy(), FIELD)
    with pytest.raises(RuntimeError, match="inference"):
        warpfuse.decompress(FRAME, out=out)
    with pytest.raises(RuntimeError, match="inference"):
        warpfuse.decompress_many([FRAME], out=[out])


def test_of_two_outputs_in_one_place_the_last_wins(ones, tmp_path):
    arrays, other = {"a": -FIELD, "b": FIELD + 1, "c": FIELD}, ones.clone()
    warpfuse.save(tmp_path / "a.wf", arrays)
    warpfuse.load(tmp_path / "a.wf", out={"a": ones, "b": other, "c": ones})
    assert_same_bits(ones.cpu().numpy(), FIELD)
    warpfuse.decompress_many(warpfuse.compress_many(arrays.values()), out=[other, ones, other])
    assert_same_bits(other.cpu().numpy(), FIELD)


def fake(x):
    from torch._subclasses import FakeTensorMode

    with FakeTensorMode() as mode:
        return mode.from_tensor(x)[1:]


def with_storage_of(n_bytes):
    def shrink(x):
        view = x[1:]
        x.untyped_storage().resize_(n_bytes)
        return view

    return shrink


WITHOUT_MEMORY = {
    "fake": fake,
    "meta": lambda x: x.to("meta")[1:],
    "sparse": lambda x: x.to_sparse(),
    "csr": lambda x: x[0].to_sparse_csr(),
    "quantised": lambda x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8),
    "nested": lambda x: torch.nested.nested_tensor([x[0], x[1, 1:]]),
    "jagged": lambda x: torch.nested.nested_tensor([x[0], x[1, 1:]], layout=torch.jagged),
    "masked": lambda x: torch.masked.masked_tensor(x, x > 0),
    "zero": lambda x: torch._efficientzerotensor(x.shape, device=x.device)[1:],
    "functional": lambda x: torch._to_functional_tensor(x[1:]),
    "freed": with_storage_of(0),
    "shrunk": with_storage_of(FIELD.nbytes - 4),
}


def assert_refused(tensor, folder):
    for call in (
        lambda: warpfuse.compress(tensor),
        lambda: warpfuse.compress_many([tensor]),
        lambda: warpfuse.decompress_many([FRAME], out=[tensor]),
        lambda: warpfuse.save(folder / "a.wf", {"a": tensor}),
        lambda: warpfuse.decompress(tensor),
        lambda: warpfuse.decompress(FRAME, region=np.s_[1:], out=tensor),
    ):
        with pytest.raises(TypeError, match="plain values|storage"):
            call()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", WITHOUT_MEMORY.values(), ids=WITHOUT_MEMORY)
def test_a_tensor_with_no_memory_of_its_own_is_refused(ones, make, tmp_path):
    assert_refused(make(ones), tmp_path)


def test_a_tensor_inside_a_transform_is_refused(ones, tmp_path):
    def total(x):
        assert_refused(x[1:], tmp_path)
        return x.sum()

    torch.func.vmap(total)(ones)
    torch.func.grad(total)(ones)


def test_a_dtensor_is_refused_but_its_local_part_is_not(ones, device, tmp_path, monkeypatch):
    from torch.distributed.tensor import DTensor, Shard, init_device_mesh

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        sharded = DTensor.from_local(ones, init_device_mesh(device, (1,)), [Shard(1)])
        assert_refused(sharded, tmp_path)
        assert_refused(sharded[1:], tmp_path)
        assert bytes(warpfuse.compress(sharded.to_local())) == warpfuse.compress(ones.cpu())
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="this PyTorch has no named axes")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_names_of_axes_are_not_dropped():
    with pytest.raises(TypeError, match="rename"):
        warpfuse.compress(torch.ones(2, 3, names=("y", "x")))


def test_a_state_keeps_its_scalars_and_its_float8(ones, tmp_path):
    state = {"w": ones, "lr": ones[0, 0, 0] * 1e-4, "q": (ones * 1.5).to(torch.float8_e4m3fn)}
    warpfuse.save(tmp_path / "a.wf", state, abs=1e-3)
    loaded = warpfuse.load(tmp_path / "a.wf")
    assert loaded["lr"] == state["lr"].item()
    assert loaded["q"].dtype.name == "float8_e4m3fn" and (loaded["q"] == 1.5).all()


def bytes_of(tensor):
    """PyTorch has few operators for its narrow floats, so they are compared as bytes."""
    return tensor.view(torch.uint8).cpu().numpy()


@pytest.mark.parametrize("name", old_arrays())
def test_frames_of_booleans_and_float8(name, device, monkeypatch):
    monkeypatch.setenv("WARPFUSE_DEVICE", "cpu")
    values, dtype = old_arrays()[name], getattr(torch, name)
    bits = values.view(np.uint8)
    x = torch.tensor(bits, device=device).view(dtype)
    frame = warpfuse.compress(x)
    assert bytes(frame) == warpfuse.compress(values)
    assert bytes(warpfuse.compress(x.T)) == warpfuse.compress(values.T)
    assert [bytes(it) for it in warpfuse.compress_many([x, x])] == [bytes(frame)] * 2
    assert_same_bits(bytes_of(warpfuse.decompress(bytes(frame), out=torch.empty_like(x))), bits)
    if device == "cuda":
        part = warpfuse.decompress(frame, region=np.s_[3:9, 5:50])
        assert (part.dtype, part.device) == (dtype, x.device)
        assert_same_bits(bytes_of(part), bits[3:9, 5:50])

    nbytes = warpfuse.max_frame_nbytes(x.shape, dtype)
    buffer, out = torch.empty(nbytes, dtype=torch.uint8, device=device), torch.empty_like(x)
    nbytes = warpfuse.frame_nbytes(warpfuse.compress_into(x, buffer))
    warpfuse.frame_nbytes(warpfuse.decompress_into(buffer, out, lossless=True))
    assert_same_bits(warpfuse.decompress(buffer[:nbytes].cpu().numpy()), values)
    assert_same_bits(bytes_of(out), bits)


def test_files_of_booleans_and_float8_old_and_new(device, tmp_path, monkeypatch):
    monkeypatch.setenv("WARPFUSE_DEVICE", "cpu")
    bits = {name: values.view(np.uint8) for name, values in old_arrays().items()}
    state = {it: torch.tensor(bits[it], device=device).view(getattr(torch, it)) for it in bits}
    warpfuse.save(new := tmp_path / "a.wf", state, abs=0.1)
    warpfuse.save(tmp_path / "b.wf", old_arrays())
    assert new.read_bytes() == (tmp_path / "b.wf").read_bytes()
    for path in new, OLD_FILE:
        loads = [warpfuse.load(path, out={it: torch.empty_like(state[it]) for it in state})]
        loads += [warpfuse.load(path, device=device)] if device == "cuda" else []
        for name, x in state.items():
            for loaded in loads:
                assert (loaded[name].dtype, loaded[name].device) == (x.dtype, x.device)
                assert_same_bits(bytes_of(loaded[name]), bits[name])
            canvas = torch.zeros(6, 90, dtype=torch.uint8, device=device)
            warpfuse.load(path, name, region=np.s_[3:9, 5:50], out=canvas.view(x.dtype)[:, ::2])
            assert_same_bits(bytes_of(canvas)[:, ::2], bits[name][3:9, 5:50])
            assert not canvas[:, 1::2].any()


def test_pairs_of_four_bit_floats_go_in_files_alone(device, tmp_path):
    bits = np.arange(40 * 70).astype(np.uint8).reshape(40, 70)
    x = torch.tensor(bits, device=device).view(torch.float4_e2m1fn_x2)
    with pytest.raises(TypeError, match="a frame cannot hold float4_e2m1fn_x2"):
        warpfuse.compress(x)
    warpfuse.save(path := tmp_path / "a.wf", x)
    loads = [warpfuse.load(path, out=torch.empty_like(x))]
    for loaded in loads + ([warpfuse.load(path, device=device)] if device == "cuda" else []):
        assert loaded.dtype == x.dtype
        assert_same_bits(bytes_of(loaded), bits)


@NEEDS_A_GPU
def test_a_type_that_pytorch_lacks_is_not_loaded_to_its_gpu(tmp_path):
    for name in "float8_e3m4", "int4":
        warpfuse.save(tmp_path / "a.wf", np.ones(5, getattr(ml_dtypes, name)))
        with pytest.raises(TypeError, match=f"PyTorch cannot hold {name}"):
            warpfuse.load(tmp_path / "a.wf", device="cuda")


@pytest.mark.parametrize(
    "options", [dict(abs=5e-39), dict(rel=0.25, fill=1e-45)], ids=["abs", "rel and fill"]
)
def test_flushing_subnormals_to_zero_changes_nothing(tmp_path, device, options, monkeypatch):
    bits = np.random.default_rng(0).integers(1, 2**23, FIELD.shape, np.uint32)
    bits[0, 0] = 1
    values = bits.view(np.float32)
    np.save(tmp_path / "values.npy", values)
    source = f"""
import pathlib, numpy, torch, warpfuse
values = numpy.load("values.npy")
x = torch.from_numpy(values).to("{device}")
assert torch.set_flush_denormal(True)
frame = warpfuse.compress(x, **{options})
pathlib.Path("frame").write_bytes(bytes(frame))
numpy.save("decoded.npy", warpfuse.decompress(frame, out=torch.empty_like(x)).cpu().numpy())
warpfuse.save("flushed.wf", x, **{options})
assert not (values * numpy.float32(1)).view(numpy.uint32).any(), "the caller keeps its mode"
"""
    run_python(source, cwd=tmp_path, env=os.environ | {"WARPFUSE_DEVICE": device})

    monkeypatch.setenv("WARPFUSE_DEVICE", "cpu")
    frame, decoded = (tmp_path / "frame").read_bytes(), np.load(tmp_path / "decoded.npy")
    assert np.abs(decoded.astype(float) - values.astype(float)).max() <= 5e-39
    assert frame == warpfuse.compress(values, **options)
    assert_same_bits(decoded, warpfuse.decompress(frame))
    warpfuse.save(tmp_path / "plain.wf", values, **options)
    assert (tmp_path / "flushed.wf").read_bytes() == (tmp_path / "plain.wf").read_bytes()
