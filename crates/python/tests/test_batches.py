"""Batches, and the calls that do not wait, on the host."""

import numpy as np
import pytest
from support import assert_same_bits, assert_within, smooth

import warpfuse

ARRAYS = [smooth(20, 30, 40), smooth(500, dtype=np.float64)[::-2], smooth(0, 3), smooth(9, 9).T]


@pytest.mark.parametrize("options", [{}, dict(abs=0.01), dict(rel=1e-3, coder="max")])
def test_a_batch_has_the_frames_and_values_of_single_calls(options):
    frames = warpfuse.compress_many(iter(ARRAYS), **options)
    assert frames == [warpfuse.compress(array, **options) for array in ARRAYS]
    outs = [np.empty_like(array) for array in ARRAYS]
    for decoded in warpfuse.decompress_many(frames), warpfuse.decompress_many(frames, out=outs):
        for found, frame in zip(decoded, frames, strict=True):
            assert_same_bits(found, warpfuse.decompress(frame))
    assert all(a is b for a, b in zip(decoded, outs))


def test_each_array_may_have_a_bound_of_its_own():
    arrays = [smooth(100), smooth(100), np.arange(100) > 9]
    frames = warpfuse.compress_many(arrays, abs=[0.1, None, None], rel=(None, 1e-3, None))
    assert frames == [
        warpfuse.compress(arrays[0], abs=0.1),
        warpfuse.compress(arrays[1], rel=1e-3),
        warpfuse.compress(arrays[2]),
    ]
    with pytest.raises(ValueError, match="array 2 of the batch"):
        warpfuse.compress_many(arrays, abs=0.1)
    with pytest.raises(ValueError, match="3 arrays, but abs has 2"):
        warpfuse.compress_many(arrays, abs=[0.1, 0.2])


def test_an_empty_batch_and_things_that_are_none():
    assert warpfuse.compress_many([]) == warpfuse.decompress_many([]) == []
    with pytest.raises(TypeError, match="list"):
        warpfuse.compress_many({"a": smooth(3)})
    with pytest.raises(TypeError, match="list"):
        warpfuse.decompress_many(warpfuse.compress(smooth(3)))


def test_outputs_are_checked_before_any_is_written_and_may_interleave():
    columns = [smooth(50), -smooth(50)]
    frames, matrix = warpfuse.compress_many(columns), np.zeros((50, 2), np.float32)
    for outs, words in [([matrix[:, 0]], "2 frames"), ([matrix[:, 0], matrix[1:, 1]], "shape")]:
        with pytest.raises(ValueError, match=words):
            warpfuse.decompress_many(frames, out=outs)
    with pytest.raises(ValueError, match="max_nbytes"):
        warpfuse.decompress_many(frames, max_nbytes=399)
    assert not matrix.any()
    warpfuse.decompress_many(frames, out=matrix.T)
    assert_same_bits(matrix, np.stack(columns, axis=1))


def test_a_damaged_frame_is_named():
    frames = warpfuse.compress_many([smooth(5000)] * 3, abs=0.01)
    frames[1] = frames[1][:70] + b"\xff" * 4 + frames[1][74:]
    with pytest.raises(ValueError, match="frame 1 of the batch"):
        warpfuse.decompress_many(frames)


@pytest.mark.parametrize("how", [{}, dict(coder="max", predictor="transform3d")])
def test_a_frame_goes_into_the_callers_buffer(how):
    x = smooth(20, 30, 40)
    buffer = np.zeros(warpfuse.max_frame_nbytes(x.shape, x.dtype), np.uint8)
    status = warpfuse.compress_into(x, buffer, abs=0.01, **how)
    nbytes, out = warpfuse.frame_nbytes(status), np.empty_like(x)
    assert list(status[:2]) == [nbytes, 0] == [warpfuse.info(buffer).nbytes, 0]
    assert warpfuse.frame_nbytes(warpfuse.decompress_into(buffer, out, **how)) == nbytes
    assert_within(out, x, 0.01)
    with pytest.raises(ValueError, match=f"needs {nbytes} bytes"):
        warpfuse.compress_into(x, buffer[: nbytes - 1], abs=0.01, **how)


def test_noise_fits_the_greatest_length():
    noise = np.random.default_rng(0).integers(2**32, size=(33, 77), dtype=np.uint32)
    for dtype in ["float32", np.float32, np.dtype("f4")]:
        assert len(warpfuse.compress(noise.view("f4"))) <= warpfuse.max_frame_nbytes(
            (33, 77), dtype
        )
    with pytest.raises(ValueError, match="status"):
        warpfuse.frame_nbytes(np.zeros(3, np.int64))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("predictor", [None, "transform3d"])
@pytest.mark.parametrize("bound", [{}, {"abs": 1e-45}, {"pointwise": 2**-10}])
def test_the_greatest_size_holds_with_and_without_a_bound(dtype, predictor, bound):
    x = np.frombuffer(np.random.default_rng(0).bytes(64**3 * dtype().nbytes), dtype)
    x = x.reshape(64, 64, 64)
    buffer = np.zeros(warpfuse.max_frame_nbytes(x.shape, dtype, predictor=predictor), np.uint8)
    status = warpfuse.compress_into(x, buffer, predictor=predictor, **bound)
    is_lossy = "pointwise" in bound and dtype is np.float32
    assert warpfuse.frame_nbytes(status) > x.nbytes * (0.6 if is_lossy else 1)
