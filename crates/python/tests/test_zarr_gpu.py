"""The Zarr codec with Zarr's GPU buffers, against the same calls with its host buffers."""

import asyncio
from contextlib import nullcontext

import numpy as np
import pytest
from support import assert_same_bits, smooth

zarr = pytest.importorskip("zarr")
cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif(not cupy.cuda.is_available(), reason="needs a GPU")

FIELD = 300 + 20 * smooth(10, 70, 90)
MARKED = np.where(FIELD > 318, np.float32(-9999), np.where(FIELD < 281, np.nan, FIELD))
# The last value of a whole chunk is not 0, so the chunk is not padded.
SUBNORMAL = np.abs(smooth(4, 32, 64)) + 1
SUBNORMAL[0, 0, :9], SUBNORMAL[-1, -1, -1] = 0, 1e-45


@pytest.fixture(autouse=True)
def compare_with_the_cpu(monkeypatch):
    monkeypatch.setenv("WARPFUSE_DEVICE", "cpu")


def create(folder, values, configuration, **options):
    return zarr.create_array(
        folder,
        shape=values.shape,
        dtype=values.dtype,
        serializer={"name": "warpfuse", "configuration": configuration},
        **dict(chunks=(4, 32, 64), compressors=None) | options,
    )


def stored(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


CASES = {
    "bounded": (FIELD, dict(abs=0.01), {}),
    "lossless": (FIELD, {}, {}),
    "integers": (FIELD.astype(np.int16), {}, {}),
    "bounded integers": ((100 * FIELD).astype(np.int32), dict(abs=5), {}),
    "pointwise": (MARKED, dict(pointwise=1e-3), {}),
    "complex": (np.nan_to_num(FIELD + 1j * MARKED), dict(abs=0.01), {}),
    "markers": (MARKED, dict(abs=0.01, fill=[300.5]), dict(fill_value=-1)),
    "subnormal": (SUBNORMAL, dict(abs=0.01), {}),
    "max": (FIELD, dict(abs=0.01, coder="max", write_once=True), {}),
    "Fortran": (FIELD, dict(abs=0.01), dict(config={"order": "F"})),
    "zstd": (FIELD, dict(abs=0.01), dict(compressors="auto")),
}


@pytest.mark.parametrize(("values", "configuration", "options"), CASES.values(), ids=CASES)
def test_the_bytes_and_the_values_are_the_hosts(tmp_path, values, configuration, options):
    found = {}
    for name, library, buffers in ("cpu", np, nullcontext), ("cuda", cupy, zarr.config.enable_gpu):
        with buffers():
            array = create(tmp_path / name, values, configuration, **options)
            array[:] = library.asarray(values)
            array[1:3, 5:20] = library.asarray(values[2:4, 5:20])
            found[name] = array[:]
            assert type(found[name]) is library.ndarray
    assert stored(tmp_path / "cuda") == stored(tmp_path / "cpu")
    assert_same_bits(found["cuda"].get(), found["cpu"])


def test_no_values_cross_the_bus(tmp_path, monkeypatch):
    with zarr.config.enable_gpu():
        for name in "as_numpy_array", "from_numpy_array":
            monkeypatch.setattr(zarr.core.buffer.gpu.NDBuffer, name, None)
        array = create(tmp_path, FIELD, dict(abs=0.01))
        array[:] = cupy.asarray(FIELD)
        assert np.abs(array[:].get() - FIELD).max() <= 0.01


def test_async_calls_follow_the_callers_stream(tmp_path):
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin() {'
        "  for (long long start = clock64(); clock64() - start < 200000000;) {} }",
        "spin",
    )
    whole = dict(chunks=FIELD.shape, config={"write_empty_chunks": True})
    source, late = cupy.asarray(FIELD), cupy.zeros(FIELD.shape, FIELD.dtype)
    with zarr.config.enable_gpu():
        array = create(tmp_path, FIELD, {}, **whole)
        array[:] = late
        with cupy.cuda.Stream(non_blocking=True):
            spin((1,), (1,), ())
            cupy.copyto(late, source)
            asyncio.run(array._async_array.setitem(slice(None), late))
    assert_same_bits(zarr.open_array(tmp_path)[:], FIELD)


def test_a_damaged_chunk_is_an_error(tmp_path):
    create(tmp_path, FIELD, dict(abs=0.01))[:] = FIELD
    chunk = tmp_path / "c/0/0/0"
    chunk.write_bytes(chunk.read_bytes()[:-1])
    with zarr.config.enable_gpu(), pytest.raises(ValueError, match="checksum"):
        zarr.open_array(tmp_path)[0, 0]
