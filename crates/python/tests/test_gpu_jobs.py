"""Batches, files and the calls that do not wait, on a real GPU, against the CPU."""

import io

import numpy as np
import pytest
from support import assert_same_bits, run_python, smooth

import warpfuse

torch = pytest.importorskip("torch", reason="needs a GPU, and PyTorch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

FIELD = smooth(32, 64, 128)
ARRAYS = {"a": FIELD, "b": FIELD[:16], "t": FIELD[3].T, "line": FIELD[0, 0, ::2], "0": FIELD[:0]}
# About 50 ms.
BUSY_CYCLES = 100_000_000


@pytest.fixture(autouse=True)
def compare_with_the_cpu(monkeypatch):
    monkeypatch.setenv("WARPFUSE_DEVICE", "cpu")


@pytest.fixture
def tensors():
    x = torch.from_numpy(FIELD).cuda()
    return {"a": x, "b": x[:16], "t": x[3].T, "line": x[0, 0, ::2], "0": x[:0]}


def host(array):
    return torch.from_dlpack(array).cpu().numpy()


def test_a_batch_has_the_frames_of_the_cpu_wherever_its_arrays_lie(tensors):
    expected = warpfuse.compress_many(ARRAYS.values(), rel=1e-3)
    frames = warpfuse.compress_many(tensors.values(), rel=1e-3)
    mixed = warpfuse.compress_many([ARRAYS["a"], *list(tensors.values())[1:]], rel=1e-3)
    assert list(map(bytes, frames)) == list(map(bytes, mixed)) == expected
    outs = [torch.zeros_like(tensor) for tensor in tensors.values()]
    foreign = list(map(torch.from_dlpack, frames))
    for source, out in [(frames, None), (foreign, None), (mixed, None), (expected, outs)]:
        for found, frame in zip(warpfuse.decompress_many(source, out=out), expected, strict=True):
            assert_same_bits(host(found), warpfuse.decompress(frame))


def test_a_batch_keeps_the_rules_of_pytorch(tensors):
    x, freed = tensors["a"], tensors["a"].clone()[1:]
    frames = warpfuse.compress_many([x, x], abs=1e-3)
    freed.untyped_storage().resize_(0)
    for bad in [freed, x.to_sparse(), x.to("meta")]:
        with pytest.raises(TypeError):
            warpfuse.compress_many([x, bad], abs=1e-3)
    with pytest.raises(ValueError, match="shape"):
        warpfuse.decompress_many(frames, out=[x.clone(), x.clone()[None]])

    weight, saved = x.clone().requires_grad_(), x.clone()
    with pytest.raises(RuntimeError, match="in-place"):
        warpfuse.decompress_many(frames, out=[x.clone(), weight])
    loss = (weight * saved).sum()
    warpfuse.decompress_many(frames, out=[x.clone(), saved])
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_file_goes_from_the_gpu_and_back_behind_the_current_stream(tensors, tmp_path):
    expected, path = io.BytesIO(), tmp_path / "a.wf"
    warpfuse.save(expected, ARRAYS, rel=1e-3)
    decoded, values = warpfuse.load(expected), tensors["a"].clone()
    tensors["a"].zero_()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        tensors["a"].copy_(values)
        warpfuse.save(path, tensors, rel=1e-3)
        outs = {name: torch.empty_like(tensor) for name, tensor in tensors.items()}
        torch.cuda._sleep(BUSY_CYCLES)
        outs["a"].zero_()
        warpfuse.load(path, out=outs)
    assert path.read_bytes() == expected.getvalue()
    for found in [
        outs,
        warpfuse.load(path, device="cuda"),
        warpfuse.load(expected, device="cuda:0"),
    ]:
        for name, array in decoded.items():
            assert found[name].is_cuda
            assert_same_bits(host(found[name]), array)
    part = warpfuse.load(path, "a", region=np.s_[5, 3:40], device=torch.device("cuda"))
    assert_same_bits(host(part), decoded["a"][5, 3:40])


@pytest.mark.parametrize(("imports", "kind"), [("", "DeviceArray"), ("import cupy", "ndarray")])
def test_without_pytorch_a_device_means_cupy_or_else_the_driver(imports, kind, tmp_path):
    if imports:
        pytest.importorskip("cupy")
    warpfuse.save(tmp_path / "a.wf", FIELD)
    source = f"""
{imports}
import sys, numpy, warpfuse
found = warpfuse.load(sys.argv[1], device="cuda")
assert type(found).__name__ == "{kind}"
assert (numpy.from_dlpack(found, device="cpu") == warpfuse.load(sys.argv[1])).all()
"""
    run_python(source, tmp_path / "a.wf")


def test_calls_that_do_not_wait_return_at_once_and_leave_failures_in_the_status(tensors):
    x, expected = tensors["a"], warpfuse.compress(FIELD, rel=1e-3)
    frame = torch.empty(
        warpfuse.max_frame_nbytes(x.shape, x.dtype), dtype=torch.uint8, device="cuda"
    )
    out, stream = torch.empty_like(x), torch.cuda.current_stream()
    for _ in range(2):
        out.zero_()
        torch.cuda._sleep(BUSY_CYCLES)
        statuses = (
            warpfuse.compress_into(x, frame, rel=1e-3),
            warpfuse.decompress_into(frame, out, lossless=False),
        )
    assert not stream.query()
    assert list(map(warpfuse.frame_nbytes, statuses)) == [len(expected)] * 2
    assert host(frame)[: len(expected)].tobytes() == expected
    assert_same_bits(host(out), warpfuse.decompress(expected))

    with pytest.raises(ValueError, match="header"):
        warpfuse.frame_nbytes(
            warpfuse.decompress_into(frame[: len(expected)], out[:16], lossless=False)
        )
    with pytest.raises(ValueError, match="header"):
        warpfuse.frame_nbytes(warpfuse.decompress_into(frame, out, lossless=True))
    with pytest.raises(TypeError, match="lossless"):
        warpfuse.decompress_into(frame, out)
    with pytest.raises(ValueError, match=f"needs {len(expected)} bytes"):
        warpfuse.frame_nbytes(warpfuse.compress_into(x, frame[: len(expected) - 4], rel=1e-3))
    with pytest.raises(ValueError, match="name a predictor"):
        warpfuse.compress_into(x, frame, abs=0.1, coder="max")


def test_a_frame_that_is_dropped_outlasts_its_queued_decoding(tensors):
    x, out = tensors["a"], torch.empty_like(tensors["a"])
    warpfuse.decompress_into(warpfuse.compress(x), out, lossless=True)
    frame = warpfuse.compress(x)
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        out.zero_()
        torch.cuda._sleep(BUSY_CYCLES)
        warpfuse.decompress_into(frame, out, lossless=True)
    del frame
    assert stream.query()
    assert_same_bits(host(out), FIELD)


def test_cupy_captures_them_on_its_own_stream():
    cupy = pytest.importorskip("cupy")
    with (stream := cupy.cuda.Stream(non_blocking=True)):
        x, out = cupy.zeros(FIELD.shape, "float32"), cupy.empty(FIELD.shape, "float32")
        frame = cupy.empty(warpfuse.max_frame_nbytes(x.shape, x.dtype), "uint8")

        def round_trip():
            return warpfuse.compress_into(x, frame, abs=1e-3), warpfuse.decompress_into(
                frame, out, lossless=False
            )

        round_trip()
        stream.begin_capture()
        statuses = round_trip()
        graph = stream.end_capture()
        x.set(FIELD)
        graph.launch()
        expected = warpfuse.compress(FIELD, abs=1e-3)
        assert list(map(warpfuse.frame_nbytes, statuses)) == [len(expected)] * 2
        assert_same_bits(out.get(), warpfuse.decompress(expected))


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (np.exp(20 * FIELD) * (FIELD > 0), {"pointwise": 1e-2}),
        ((3e4 * FIELD).astype(np.int16), {"rel": 1e-3}),
        (FIELD + 1j * FIELD[::-1], {"abs": 1e-3, "coder": "max"}),
        (np.asfortranarray(FIELD + 1j * FIELD[::-1]).astype(np.complex128), {"pointwise": 1e-4}),
        (np.stack([FIELD, 2 - FIELD, FIELD**2], axis=-1), {"abs": 1e-3}),
    ],
)
def test_every_bound_and_type_has_the_bytes_of_the_cpu(array, options):
    x, expected = torch.from_numpy(array).cuda(), warpfuse.compress(array, **options)
    decoded, region = warpfuse.decompress(expected), np.s_[3:20, 7, 5:90]
    frame = warpfuse.compress(x, **options)
    assert bytes(frame) == expected
    assert_same_bits(host(warpfuse.decompress(frame)), decoded)
    assert_same_bits(host(warpfuse.decompress(frame, region=region)), decoded[region])
    assert_same_bits(host(warpfuse.decompress_many([frame, frame])[1]), decoded)

    files = io.BytesIO(), io.BytesIO()
    for file, source in zip(files, (array, x)):
        warpfuse.save(file, source, **options)
    assert files[0].getvalue() == files[1].getvalue()
    for box in (..., region):
        found = warpfuse.load(files[0], region=box, device="cuda")
        assert_same_bits(host(found), warpfuse.load(files[0], region=box))

    if "coder" not in options:
        buffer = x.new_empty(warpfuse.max_frame_nbytes(x.shape, x.dtype), dtype=torch.uint8)
        assert warpfuse.frame_nbytes(warpfuse.compress_into(x, buffer, **options)) == len(expected)
        kind = options if "pointwise" in options else {"lossless": False}
        warpfuse.frame_nbytes(warpfuse.decompress_into(buffer, x, **kind))
        assert_same_bits(host(x), decoded)


def test_a_lazily_conjugated_tensor_is_refused():
    x = torch.from_numpy(FIELD + 1j).cuda().conj()
    for call in (warpfuse.compress, lambda x: warpfuse.compress_many([x, x])):
        with pytest.raises(BufferError, match="resolve_conj"):
            call(x)
