"""The device path under `fake_driver.c`: everything but the kernels. `test_process.py` runs this."""

import ctypes as c
import gc
import os
import pickle
import re
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from producer import (
    IS_COPIED,
    ExchangingProducer,
    Versioned,
    capsule_name,
    capsule_pointer,
    on_gpu,
    struct,
)
from support import HERE, assert_same_bits, smooth

import warpfuse

DRIVER = c.CDLL("libcuda.so.1")
FIELD = smooth(256, 256)
NOISE = np.random.default_rng(0).integers(2**32, size=FIELD.shape, dtype=np.uint32).view(np.float32)

# A kernel's argument starts with its parameters, whose size the generated definitions state.
DEFINITIONS = "codegen/tests/snapshots/array__definitions_shared_with_the_host.snap"
PARAMS_SIZE = re.findall(r"sizeof\(Params\) == (\d+)", (HERE.parents[1] / DEFINITIONS).read_text())
Buffers = struct(
    params=c.c_char * int(PARAMS_SIZE[0]),
    values=c.c_void_p,
    frame=c.c_void_p,
    capacity=c.c_uint64,
    scratch=c.c_void_p,
    status=c.POINTER(c.c_uint64),
)
OUTPUT_TOO_SMALL = 5 << 32
OUT_OF_MEMORY = 2


def counter(name):
    return c.c_int.in_dll(DRIVER, name)


class Kernels:
    """Notes each launch, and writes what the CPU says that it would."""

    def __init__(self):
        self.launches = []
        self.callback = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Buffers))(self.launch)
        c.c_void_p.in_dll(DRIVER, "on_launch").value = c.cast(self.callback, c.c_void_p).value

    def launch(self, stream, buffers):
        buffers = buffers.contents
        self.launches.append(
            SimpleNamespace(stream=stream, values=buffers.values, capacity=buffers.capacity)
        )
        buffers.status[0], buffers.status[1] = len(self.frame), 0
        if self.decoded is not None:
            assert c.string_at(buffers.frame, len(self.frame)) == self.frame
            c.memmove(buffers.values, self.decoded.tobytes(), self.decoded.nbytes)
        elif len(self.frame) <= buffers.capacity:
            c.memmove(buffers.frame, self.frame, len(self.frame))
        else:
            buffers.status[1] = OUTPUT_TOO_SMALL

    def compress(self, producer, **options):
        self.launches, self.decoded = [], None
        self.frame = warpfuse.compress(producer.array, **options)
        return warpfuse.compress(producer, **options)

    def decompress(self, frame, region=None, **options):
        self.launches, self.decoded = [], warpfuse.decompress(self.frame, region=region)
        return warpfuse.decompress(frame, region=region, **options)


@pytest.fixture
def kernels():
    return Kernels()


def download(array):
    return np.from_dlpack(array, device="cpu")


def test_a_round_trip_stays_on_the_device_and_copies_nothing(kernels):
    producer = on_gpu(FIELD)
    frame = kernels.compress(producer, abs=0.01)
    assert (producer.streams, producer.n_returned) == ([1], 1)
    assert (kernels.launches[0].stream, kernels.launches[0].values) == (1, FIELD.ctypes.data)
    assert (bytes(frame), len(frame), frame.dtype) == (kernels.frame, len(kernels.frame), "uint8")
    assert warpfuse.info(frame) == warpfuse.info(kernels.frame)

    n_downloads = counter("n_downloads").value
    decoded = kernels.decompress(frame)
    assert counter("n_downloads").value == n_downloads + 1, "only the status is downloaded"
    assert (decoded.shape, decoded.dtype) == (FIELD.shape, "float32")
    assert_same_bits(download(decoded), kernels.decoded)


@pytest.mark.parametrize(("current", "used"), [(None, 1), (2, 2), (0x7000, 0x7000)])
def test_work_goes_on_the_current_stream_of_an_exchanging_producer(kernels, current, used):
    ExchangingProducer.stream = current
    frame = kernels.compress(on_gpu(FIELD, ExchangingProducer), abs=0.01)
    assert kernels.launches[0].stream == used

    def n_waits_to_decode(frame):
        before = counter("n_stream_waits").value
        kernels.decompress(frame, out=on_gpu(np.empty_like(FIELD), ExchangingProducer))
        assert kernels.launches[0].stream == used
        return counter("n_stream_waits").value - before

    # A frame from another library is ready on the legacy stream, which the output's must follow.
    foreign = on_gpu(np.frombuffer(kernels.frame, np.uint8))
    assert n_waits_to_decode(foreign) == n_waits_to_decode(frame) + (used != 1)


def test_buffers_follow_the_sizes_of_frames(kernels):
    def launches(array):
        n_frees = counter("n_frees").value
        frame = kernels.compress(on_gpu(array), abs=0.125)
        assert bytes(frame) == kernels.frame
        return len(kernels.launches), counter("n_frees").value - n_frees

    kernels.compress(on_gpu(FIELD))
    assert launches(NOISE) == (2, 1), "the first guess is too small"
    assert launches(NOISE) == (1, 0)
    assert launches(FIELD) == (1, 1), "the frame is copied out of a buffer that is too large"
    assert launches(FIELD) == (1, 0)
    assert kernels.launches[0].capacity < 1.2 * len(kernels.frame) + 1024


def test_frames_move_to_the_device_of_the_output(kernels):
    frame = kernels.compress(on_gpu(FIELD), abs=0.01)
    for source, ordinal in [(kernels.frame, 0), (frame, 1)]:
        out = on_gpu(np.zeros_like(FIELD), ordinal=ordinal)
        assert kernels.decompress(source, out=out) is out
        assert_same_bits(out.array, kernels.decoded)
    assert_same_bits(kernels.decompress(frame, out=np.zeros_like(FIELD)), kernels.decoded)
    assert not kernels.launches


def test_a_region(kernels):
    part = kernels.decompress(kernels.compress(on_gpu(FIELD), abs=0.01), np.s_[3, 5:50])
    assert_same_bits(download(part), kernels.decoded)


def test_an_empty_array(kernels):
    frame = kernels.compress(on_gpu(FIELD[:0]), abs=0.01)
    assert bytes(frame) == kernels.frame
    assert kernels.decompress(frame).shape == (0, 256)


def test_save_downloads_an_array_from_a_full_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(counter("allocation_status"), "value", OUT_OF_MEMORY)
    warpfuse.save(tmp_path / "a.wf", on_gpu(FIELD[::-3, 5:90]))
    assert_same_bits(warpfuse.load(tmp_path / "a.wf"), FIELD[::-3, 5:90])


def test_results_belong_to_the_library_of_the_input(kernels, monkeypatch):
    made = []

    def empty(shape, dtype, device):
        made.append(Tensor(np.empty(shape, dtype), device=(2, device)))
        return made[-1]

    Tensor = type("Tensor", (ExchangingProducer,), {"__module__": "torch"})
    torch = SimpleNamespace(empty=empty, uint8=np.uint8, float32=np.float32)
    monkeypatch.setitem(sys.modules, "torch", torch)
    frame = kernels.compress(on_gpu(FIELD, Tensor, ordinal=1), abs=0.01)
    buffer = made[-1]
    assert frame.__dlpack_device__() == (2, 1)
    assert kernels.decompress(frame) is made[-1]
    assert buffer.n_returned == 0
    del frame
    assert buffer.n_returned == 1


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_an_array_is_borrowed_while_its_gpu_is_current(kernels, monkeypatch, library):
    current, lent_under = [0], []

    @contextmanager
    def device(ordinal):
        current.append(ordinal)
        yield
        current.pop()

    class Array:
        __module__, is_cuda = library, True
        device = property(lambda _: device(1) if library == "cupy" else 1)

        def __init__(self, array):
            self.array, self.producer = array, on_gpu(array, ordinal=1)
            self.__dlpack_device__ = self.producer.__dlpack_device__
            made.append(self)

        def __dlpack__(self, **options):
            lent_under.append(current[-1])
            return self.producer.__dlpack__(**options)

    made = []
    module = SimpleNamespace(
        empty=lambda shape, dtype, **_: Array(np.empty(shape, dtype)),
        cuda=SimpleNamespace(device=device, Device=device),
        uint8=np.uint8,
        float32=np.float32,
    )
    monkeypatch.setitem(sys.modules, library, module)
    decoded = kernels.decompress(kernels.compress(Array(FIELD), abs=0.01))
    assert_same_bits(decoded.array, kernels.decoded)
    assert (lent_under, current) == ([1] * len(made), [0])


@pytest.mark.parametrize("stream", [None, -1, 1, 2, 0x7000])
@pytest.mark.parametrize("max_version", [None, (0, 8), (1, 0), (2, 0)])
def test_lent_memory_is_freed_only_after_the_consumer_and_its_work(kernels, stream, max_version):
    frame = kernels.compress(on_gpu(FIELD), abs=0.01)
    capsule = frame.__dlpack__(stream=stream, max_version=max_version)
    is_versioned = max_version is not None and max_version >= (1, 0)
    assert capsule_name(capsule) == (b"dltensor_versioned" if is_versioned else b"dltensor")

    def counts():
        return counter("n_frees").value, counter("n_context_waits").value

    gc.collect()
    n_frees, n_waits = counts()
    del frame
    assert counts() == (n_frees, n_waits)
    del capsule
    assert counts() == (n_frees + 1, n_waits + 1)


def test_copies_and_refusals_of_a_consumer(kernels):
    frame = kernels.compress(on_gpu(FIELD), abs=0.01)
    capsules = [frame.__dlpack__(max_version=(1, 0), copy=copy) for copy in (False, True)]
    shared, copied = (
        Versioned.from_address(capsule_pointer(capsule, b"dltensor_versioned"))
        for capsule in capsules
    )
    assert (shared.flags, copied.flags, list(shared.tensor.device)) == (0, IS_COPIED, [2, 0])
    assert shared.tensor.data != copied.tensor.data
    assert c.string_at(copied.tensor.data, copied.tensor.shape[0]) == kernels.frame

    with pytest.raises(ValueError, match="stream"):
        frame.__dlpack__(stream=0)
    for options in [dict(dl_device=(2, 1)), dict(dl_device=(1, 0), copy=False)]:
        with pytest.raises(BufferError):
            frame.__dlpack__(**options)
    with pytest.raises(TypeError, match="bytes"):
        pickle.dumps(frame)


def test_a_capturing_stream_is_refused(kernels):
    counter("is_capturing").value = 1
    with pytest.raises(RuntimeError, match="CUDA graph"):
        kernels.compress(on_gpu(FIELD), abs=0.01)
    counter("is_capturing").value = 0
    assert not kernels.launches


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_after_gpu_work_uses_the_cpu(kernels):
    kernels.compress(on_gpu(FIELD), abs=0.01)
    large = smooth(1024, 512)
    if (child := os.fork()) == 0:
        try:
            assert_same_bits(warpfuse.decompress(warpfuse.compress(large)), large)
            with pytest.raises(RuntimeError, match="spawn"):
                warpfuse.compress(on_gpu(FIELD))
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
