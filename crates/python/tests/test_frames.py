"""`compress`, `decompress` and `info` on the host."""

import ml_dtypes
import numpy as np
import pytest
from support import assert_same_bits, assert_within, smooth

import warpfuse

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FIELD = smooth(12, 30, 70)
FRAME = warpfuse.compress(FIELD)


def round_trip(x, **options):
    return warpfuse.decompress(warpfuse.compress(x, **options))


@pytest.mark.parametrize("coder", ["fast", "tight", "max"])
def test_the_sample(sample, coder):
    frame = warpfuse.compress(sample, rel=1e-3, coder=coder)
    info = warpfuse.info(frame)
    assert (info.shape, info.dtype, info.nbytes) == (sample.shape, "float32", len(frame))
    assert info.abs == pytest.approx(1e-3 * np.ptp(sample))
    assert len(frame) < sample.nbytes / 4
    assert_within(warpfuse.decompress(frame), sample, info.abs)


def test_max_is_far_smaller_on_waves():
    z, y, x = np.indices((32, 48, 50))
    waves = np.sin(x / 5 + y / 7) * np.cos(z / 4 - y / 9)
    frame = warpfuse.compress(waves, abs=1e-3, coder="max")
    assert 2 * len(frame) < len(warpfuse.compress(waves, abs=1e-3, coder="tight"))
    assert_within(warpfuse.decompress(frame), waves, 1e-3)
    assert_within(warpfuse.decompress(frame, region=np.s_[17, 5:40]), waves[17, 5:40], 1e-3)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_every_bit_of_every_type_comes_back(dtype):
    values = np.frombuffer(np.random.default_rng(1).bytes(4097 * 8), dtype)
    assert_same_bits(round_trip(values), values)


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_float_takes_a_bound(dtype):
    values = FIELD.astype(dtype)
    decoded = round_trip(values, abs=0.05)
    assert decoded.dtype == dtype
    assert_within(decoded.astype(float), values.astype(float), 0.05)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 5), (1,), (33,), (1, 1, 7), (6, 10, 9, 83)])
def test_odd_shapes(shape):
    values = np.asarray(smooth(*shape))
    assert_within(round_trip(values, abs=1e-3), values, 1e-3)


@pytest.mark.parametrize(
    "view",
    [
        FIELD.T,
        FIELD[::-1, 3:-3, ::2],
        np.broadcast_to(FIELD[0, 0], (5, 70)),
        FIELD.astype(">f4"),
        np.frombuffer(b"\0" + FIELD.tobytes(), np.float32, offset=1),
        np.rec.fromarrays([FIELD, FIELD > 0])["f0"],
    ],
    ids=["transposed", "sliced", "broadcast", "big-endian", "misaligned", "field of a record"],
)
def test_the_layout_does_not_change_the_frame(view):
    assert warpfuse.compress(view, abs=0.01) == warpfuse.compress(
        np.array(view, np.float32, order="C"), abs=0.01
    )


def test_things_like_arrays():
    assert round_trip([[1.5, 2.5]]).tolist() == [[1.5, 2.5]]
    assert round_trip(np.float32(7))[()] == 7


def test_special_values_and_the_fill():
    values = np.array([1, np.nan, np.inf, -np.inf, -9999.25, 2], np.float32)
    values.view(np.uint32)[1] += 5
    frame = warpfuse.compress(values, rel=0.25, fill=-9999.25)
    decoded, info = warpfuse.decompress(frame), warpfuse.info(frame)
    assert (info.abs, info.fill, decoded[4]) == (pytest.approx(0.25), -9999.25, -9999.25)
    assert_within(decoded, values, 0.25)


@pytest.mark.parametrize("kind", [bytearray, memoryview, lambda b: np.frombuffer(b, np.uint8)])
def test_a_frame_is_any_buffer_and_may_be_followed_by_more(kind):
    assert_same_bits(warpfuse.decompress(kind(FRAME + b"more")), FIELD)
    assert_same_bits(warpfuse.decompress(kind(b"\0" + FRAME)[1:]), FIELD)


@pytest.mark.parametrize(
    "region",
    [
        np.s_[2:9, 5:, :-3],
        np.s_[-1],
        np.s_[..., 69],
        np.s_[3, ..., 4:5],
        np.s_[1, 2, np.int8(3)],
        np.s_[5:2],
        np.s_[:, 20:1000],
        (),
    ],
    ids=str,
)
def test_a_region_is_a_numpy_index(region):
    assert_same_bits(warpfuse.decompress(FRAME, region=region), np.asarray(FIELD[region]))


def test_out_may_be_strided_and_nothing_else_is_written():
    canvas = np.full((80, 70), 9, np.float32)
    out = canvas[75:5:-1, 2:62:2].T
    assert warpfuse.decompress(FRAME, region=4, out=out) is out
    assert_same_bits(out, FIELD[4])
    assert (canvas != 9).sum() == out.size


@pytest.mark.parametrize(
    ("x", "options", "error", "words"),
    [
        (FIELD, dict(abs=-1), ValueError, "at least 0"),
        (FIELD, dict(rel=np.nan), ValueError, "finite"),
        (FIELD, dict(abs=1, rel=1), ValueError, "not both"),
        (FIELD, dict(abs="1"), TypeError, "real number"),
        (FIELD, dict(fill=1e300), ValueError, "overflows"),
        (FIELD, dict(coder="best"), ValueError, "fast, tight"),
        (np.arange(3), dict(pointwise=0.1), ValueError, "is for floats"),
        (np.zeros((1,) * 33), {}, ValueError, "33 axes"),
        (FIELD > 0, dict(abs=1), ValueError, "no error bound"),
        (FIELD.astype(np.clongdouble), {}, TypeError, "is not supported"),
        (FIELD, dict(abs=True), TypeError, "a number"),
        (FIELD, dict(rel=np.True_), TypeError, "a number"),
        ("text", {}, TypeError, "expected an array"),
        (np.ma.masked_less(FIELD, 0), {}, TypeError, "mask"),
    ],
)
def test_bad_calls_of_compress(x, options, error, words):
    with pytest.raises(error, match=words):
        warpfuse.compress(x, **options)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        (dict(region=12), IndexError, "outside"),
        (dict(region=(0, 0, 0, 0)), IndexError, "4 axes"),
        (dict(region=np.s_[..., ...]), IndexError, "ellipsis"),
        (dict(region=np.s_[::2]), ValueError, "step"),
        (dict(region=[1, 2]), TypeError, "slices and integers"),
        (dict(out=np.empty(FIELD.size, np.float32)), ValueError, "shape"),
        (dict(out=np.empty(FIELD.shape)), ValueError, "out holds float64"),
        (dict(out=np.broadcast_to(FIELD, FIELD.shape)), ValueError, "read-only"),
        (dict(out=[]), TypeError, "expected an array"),
    ],
)
def test_bad_calls_of_decompress(options, error, words):
    with pytest.raises(error, match=words):
        warpfuse.decompress(FRAME, **options)


@pytest.mark.parametrize("region", [..., np.s_[3, :5]])
def test_max_nbytes_limits_what_is_decoded(region):
    nbytes = FIELD[region].nbytes
    assert warpfuse.decompress(FRAME, region=region, max_nbytes=nbytes).nbytes == nbytes
    with pytest.raises(ValueError, match=f"take {nbytes} bytes"):
        warpfuse.decompress(FRAME, region=region, max_nbytes=nbytes - 1)


def test_out_cannot_overlap_the_frame():
    memory = np.zeros(FIELD.nbytes, np.uint8)
    memory[: len(FRAME)] = np.frombuffer(FRAME, np.uint8)
    with pytest.raises(ValueError, match="share memory"):
        warpfuse.decompress(memory, out=memory.view(np.float32).reshape(FIELD.shape))


def test_damaged_frames_give_an_array_or_a_value_error():
    frame = warpfuse.compress(smooth(5, 40), abs=0.01)
    for length in range(len(frame)):
        with pytest.raises(ValueError):
            warpfuse.decompress(frame[:length])
    n_refused = 0
    for bit in range(8 * len(frame)):
        damaged = bytearray(frame)
        damaged[bit // 8] ^= 1 << bit % 8
        try:
            warpfuse.decompress(damaged)
        except ValueError:
            n_refused += 1
    assert n_refused > 100
