"""PyTorch and CuPy on a real GPU, against the CPU. It needs neither Zarr nor Dask."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import HERE, assert_same_bits, run_python, smooth

import warpfuse

torch = pytest.importorskip("torch", reason="needs a GPU, and PyTorch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

# Most tests share this shape's kernels, since each one takes a second or two to compile.
FIELD = smooth(32, 64, 128)
BOUND = dict(abs=1e-3)
# About 50 ms.
BUSY_CYCLES = 100_000_000


@pytest.fixture(autouse=True)
def compare_with_the_cpu(monkeypatch):
    monkeypatch.setenv("WARPFUSE_DEVICE", "cpu")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def x():
    return torch.from_numpy(FIELD).cuda()


@pytest.fixture
def frame():
    return warpfuse.compress(FIELD, **BOUND)


@pytest.fixture
def decoded(frame):
    return warpfuse.decompress(frame)


class Plain:
    """Hides all of an array but the two methods that every DLPack producer has."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def host(array):
    return torch.from_dlpack(array).cpu().numpy()


def test_max_chooses_on_the_device_as_on_the_cpu():
    z, y, x = np.indices(FIELD.shape, np.float32)
    waves = np.sin(x / 5 + y / 7) * np.cos(z / 4 - y / 9)
    frame = warpfuse.compress(waves, coder="max", **BOUND)
    assert 2 * len(frame) < len(warpfuse.compress(waves, coder="tight", **BOUND))
    on_device = warpfuse.compress(torch.from_numpy(waves).cuda(), coder="max", **BOUND)
    assert bytes(on_device) == frame
    assert_same_bits(host(warpfuse.decompress(on_device)), warpfuse.decompress(frame))


def test_pytorch(x, frame, decoded):
    on_device = warpfuse.compress(x, **BOUND)
    assert bytes(on_device) == frame
    assert warpfuse.info(on_device) == warpfuse.info(frame)
    for source in on_device, torch.from_dlpack(on_device):
        y = warpfuse.decompress(source)
        assert (type(y), y.device) == (torch.Tensor, x.device)
        assert_same_bits(host(y), decoded)
    assert bytes(warpfuse.compress(torch.nn.Parameter(x), **BOUND)) == frame
    assert warpfuse.compress(x.cpu(), **BOUND) == frame


def test_cupy(cupy, frame, decoded):
    on_device = warpfuse.compress(cupy.asarray(FIELD), **BOUND)
    assert cupy.from_dlpack(on_device).get().tobytes() == frame
    y = warpfuse.decompress(on_device)
    assert type(y) is cupy.ndarray
    assert_same_bits(y.get(), decoded)
    backwards = warpfuse.compress(cupy.asarray(FIELD)[::-1, :, ::-1], **BOUND)
    assert bytes(backwards) == warpfuse.compress(FIELD[::-1, :, ::-1], **BOUND)


def test_a_marker_does_not_set_a_relative_bound():
    values = np.where(FIELD < -0.5, np.float32(-9999), FIELD)
    on_device = warpfuse.compress(torch.from_numpy(values).cuda(), rel=1e-3)
    assert bytes(on_device) == warpfuse.compress(values, rel=1e-3)
    decoded = host(warpfuse.decompress(on_device))
    assert np.abs(decoded - values).max() <= 1.5e-3
    assert (decoded[values == -9999] == -9999).all() and decoded.max() == values.max()


def test_another_library(x, decoded):
    y = warpfuse.decompress(warpfuse.compress(Plain(x), **BOUND))
    assert type(y) is warpfuse.DeviceArray
    assert_same_bits(host(y), decoded)
    assert_same_bits(np.from_dlpack(y, device="cpu"), decoded)


@pytest.mark.parametrize("wrap", [lambda array: array, Plain], ids=["exchange", "capsule"])
def test_work_pending_on_a_side_stream(x, frame, decoded, wrap):
    late, out, side = torch.zeros_like(x), torch.zeros_like(x), torch.cuda.Stream()
    with torch.cuda.stream(side):
        # Compiling, loading or allocating would give the pending work time to finish.
        for _ in range(2):
            warpfuse.decompress(warpfuse.compress(wrap(x), **BOUND))
        out.fill_(7)
        torch.cuda._sleep(1)
        torch.cuda.synchronize()

        torch.cuda._sleep(BUSY_CYCLES)
        late.copy_(x)
        assert not side.query()
        on_device = warpfuse.compress(wrap(late), **BOUND)

        torch.cuda._sleep(BUSY_CYCLES)
        out.fill_(7)
        assert not side.query()
        warpfuse.decompress(on_device, out=wrap(out))
    torch.cuda.synchronize()
    assert bytes(on_device) == frame
    assert_same_bits(host(out), decoded)


def test_work_pending_on_a_side_stream_of_cupy(cupy, frame):
    source, late = cupy.asarray(FIELD), cupy.asarray(np.zeros_like(FIELD))
    with cupy.cuda.Stream(non_blocking=True) as side:
        cupy.cuda.Device().synchronize()
        for _ in range(2):
            warpfuse.compress(source, **BOUND)
        with torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
            torch.cuda._sleep(BUSY_CYCLES)
        late.data.copy_from_device_async(source.data, source.nbytes, side)
        assert not side.done
        assert bytes(warpfuse.compress(late, **BOUND)) == frame


def test_a_frame_outlives_the_work_of_its_consumer(x, frame):
    shared = torch.from_dlpack(warpfuse.compress(x, **BOUND))
    copy, side = torch.zeros_like(shared), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(BUSY_CYCLES)
        copy.copy_(shared)
    del shared
    assert side.query()
    assert host(copy).tobytes() == frame


def test_views_regions_and_outputs(x, frame, decoded):
    turned = x.permute(2, 0, 1)[1:]
    assert bytes(warpfuse.compress(turned, **BOUND)) == warpfuse.compress(host(turned), **BOUND)

    on_device = warpfuse.compress(x, **BOUND)
    for region in np.s_[3:20, 5, 7:], np.s_[1, 2, 3], np.s_[4:4]:
        part = warpfuse.decompress(on_device, region=region)
        assert_same_bits(part.cpu().numpy(), np.asarray(decoded[region]))

    canvas = torch.full((34, 66, 130), 9.0, device="cuda")
    warpfuse.decompress(frame, out=canvas[1:-1, 1:-1, 1:-1])
    assert_same_bits(host(canvas), np.pad(decoded, 1, constant_values=9))
    assert_same_bits(warpfuse.decompress(on_device, out=np.empty_like(FIELD)), decoded)


@pytest.mark.parametrize("shape", [(), (0, 3), (1025,)], ids=str)
def test_bfloat16_of_odd_shapes(shape):
    x = torch.from_numpy(np.asarray(smooth(*shape))).to("cuda", torch.bfloat16)
    on_device = warpfuse.compress(x)
    assert bytes(on_device) == warpfuse.compress(x.cpu())
    y = warpfuse.decompress(on_device)
    assert y.dtype == x.dtype and torch.equal(x, y)


def test_frames_hold_little_more_memory_than_they_need():
    noise = np.random.default_rng(0).normal(0, 1e6, FIELD.shape).astype(np.float32)
    for values in noise, FIELD, np.zeros_like(FIELD), noise:
        x = torch.from_numpy(values).cuda()
        gc.collect()
        before = torch.cuda.memory_stats()["requested_bytes.all.current"]
        on_device = warpfuse.compress(x, **BOUND)
        held = torch.cuda.memory_stats()["requested_bytes.all.current"] - before
        assert bytes(on_device) == warpfuse.compress(values, **BOUND)
        assert len(on_device) <= held <= 1.5 * len(on_device) + 1024
        del on_device
        assert torch.cuda.memory_stats()["requested_bytes.all.current"] == before


def test_threads(x, frame):
    def compress(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            return bytes(warpfuse.compress(x, **BOUND))

    torch.cuda.synchronize()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(compress, range(32))) == {frame}


def test_damage_is_an_error(x):
    on_device = warpfuse.compress(x, **BOUND)
    shared = torch.from_dlpack(on_device)
    with pytest.raises(ValueError, match="cut short"):
        warpfuse.decompress(shared[:-4])
    shared[:4] = 0
    with pytest.raises(ValueError, match="damaged"):
        warpfuse.decompress(on_device)


def test_save(x, tmp_path):
    warpfuse.save(tmp_path / "a.wf", {"x": x[:, 3:].mT, "mask": x > 0})
    loaded = warpfuse.load(tmp_path / "a.wf")
    assert_same_bits(loaded["x"], FIELD[:, 3:].mT)
    assert_same_bits(loaded["mask"], FIELD > 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("device", ["prefer-cuda", "cuda:0"])
def test_numpy_through_the_gpu(monkeypatch, frame, decoded, device):
    monkeypatch.setenv("WARPFUSE_DEVICE", device)
    assert warpfuse.compress(FIELD, **BOUND) == frame
    assert_same_bits(warpfuse.decompress(frame), decoded)


def in_a_new_process(source, *arguments):
    """For tests that break the GPU, or that need to make the first call."""
    start = """
import os, sys, numpy as np, pytest, torch, warnings, warpfuse
from concurrent.futures import ThreadPoolExecutor
from support import smooth
field, count = smooth(64, 64, 128), torch.zeros(1, device="cuda")
os.environ["WARPFUSE_DEVICE"] = "cpu"
frame = warpfuse.compress(field, abs=1e-3)
os.environ["WARPFUSE_DEVICE"] = "prefer-cuda"
"""
    run_python(start + source, *arguments, cwd=HERE)


@pytest.mark.parametrize("thread", ["capturing", "other"])
@pytest.mark.parametrize("wrap", [lambda array: array, Plain], ids=["pytorch's", "the driver's"])
def test_a_shared_frame_can_be_dropped_during_a_capture(x, frame, wrap, thread):
    shared = [torch.from_dlpack(warpfuse.compress(wrap(x), **BOUND))]
    copy, count = torch.zeros_like(shared[0]), torch.zeros(1, device="cuda")
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph):
        count += 1
        with torch.cuda.stream(side):
            torch.cuda._sleep(BUSY_CYCLES)
            copy.copy_(shared[0])
        shared.clear() if thread == "capturing" else pool.submit(shared.clear).result()
        count += 1
    assert side.query()
    graph.replay()
    assert (count.item(), host(copy).tobytes()) == (2, frame)


def test_numpy_goes_through_the_gpu_during_a_capture(tmp_path):
    source = """
warnings.simplefilter("error", RuntimeWarning)
def every_call():
    assert warpfuse.compress(field, abs=1e-3) == frame
    assert np.abs(warpfuse.decompress(frame) - field).max() <= 1e-3
    warpfuse.save(sys.argv[1], field, abs=1e-3)
    assert np.abs(warpfuse.load(sys.argv[1]) - field).max() <= 1e-3
graph = torch.cuda.CUDAGraph()
with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph):
    count += 1
    pool.submit(every_call).result()
    every_call()
    count += 1
graph.replay()
assert count.item() == 2
"""
    in_a_new_process(source, tmp_path / "a.wf")


DEVICE_SIDE_ASSERT = """
with pytest.raises(RuntimeError, match="device-side assert"):
    count[torch.tensor([5], device="cuda")].item()
"""
FILL_THE_GPU = """
hoard = []
for n_bytes in 1 << 30, 1 << 25, 1 << 20:
    with pytest.raises(torch.OutOfMemoryError):
        while True:
            hoard.append(torch.empty(n_bytes, dtype=torch.uint8, device="cuda"))
field = np.tile(field, (8, 1, 1))
"""


@pytest.mark.parametrize(
    "warm_up", ["", "warpfuse.compress(field, abs=1e-3)"], ids=["cold", "warm"]
)
@pytest.mark.parametrize("trouble", [DEVICE_SIDE_ASSERT, FILL_THE_GPU], ids=["broken", "full"])
def test_the_cpu_stands_in_for_a_gpu_in_trouble(tmp_path, warm_up, trouble):
    source = """
with pytest.warns(RuntimeWarning, match="using the CPU") as caught:
    for _ in range(2):
        warpfuse.save(sys.argv[1], field, abs=1e-3)
        assert np.abs(warpfuse.load(sys.argv[1]) - field).max() <= 1e-3
assert len(caught) == 1
"""
    in_a_new_process(warm_up + trouble + source, tmp_path / "a.wf")
