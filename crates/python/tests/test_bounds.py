"""Pointwise bounds, bounds on integers, complex numbers, times and components."""

import io
import json
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from support import assert_same_bits, assert_within, run, smooth

import warpfuse

RAIN = np.maximum(smooth(20, 50, 60, dtype=np.float64), 0) ** 30
WAVE = smooth(40, 50, 60) + 1j * smooth(60, 50, 40).T
TIMES = np.datetime64("2020-01-01", "s") + np.arange(6000).reshape(60, 100) * 3600
TIMES[3, 4] = np.datetime64("NaT")


def through_a_file(array, **options):
    warpfuse.save(file := io.BytesIO(), array, **options)
    return warpfuse.load(file)


def through_a_frame(array, **options):
    return warpfuse.decompress(warpfuse.compress(array, **options))


either_way = pytest.mark.parametrize("round_trip", [through_a_frame, through_a_file])


@either_way
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize("coder", ["fast", "tight", "max"])
def test_a_pointwise_bound_holds_in_rational_arithmetic(round_trip, dtype, coder):
    values = (RAIN[:2] * np.where(np.arange(60) < 30, 1, -1)).astype(dtype)
    decoded = round_trip(values, pointwise=0.03, coder=coder)
    assert (np.signbit(decoded) == np.signbit(values)).all() and (decoded != values).any()
    for x, y in zip(values.astype(float).flat, decoded.astype(float).flat):
        assert abs(Fraction(x) - Fraction(y)) <= Fraction(0.03) * abs(Fraction(x))
    assert_same_bits(round_trip(decoded, pointwise=0.03, coder=coder), decoded)


def test_info_shows_a_pointwise_bound_and_patterns_give_one():
    frame = warpfuse.compress(RAIN, pointwise=0.01, abs=1e-6)
    assert (warpfuse.info(frame).pointwise, warpfuse.info(frame).abs) == (0.01, 1e-6)
    assert len(frame) < 0.6 * len(warpfuse.compress(RAIN, pointwise=0.01))
    assert warpfuse.compress_many([RAIN, RAIN], pointwise=[0.01, None], abs=1e-6)[0] == frame

    arrays = {"v": RAIN, "w": RAIN, "ids": np.arange(99), "8": RAIN.astype(ml_dtypes.float8_e5m2)}
    warpfuse.save(
        file := io.BytesIO(),
        arrays,
        abs=1,
        bounds={"v*": {"pointwise": 0.1}, "??*": {"pointwise": 0.1}},
    )
    found = {name: (it.abs, it.pointwise) for name, it in warpfuse.info(file).items()}
    assert found == {"v": (0, 0.1), "w": (1, None), "ids": (0, None), "8": (0, None)}
    assert_same_bits(through_a_frame(arrays["8"], pointwise=0.1), arrays["8"])


@pytest.mark.parametrize(
    ("array", "options", "cause"),
    [
        (RAIN, {"pointwise": 1}, "under 1"),
        (RAIN, {"pointwise": -0.1}, "at least 0"),
        (RAIN, {"pointwise": float("nan")}, "at least 0"),
        (RAIN, {"pointwise": 0.1, "rel": 0.1}, "not both"),
        (np.arange(9), {"pointwise": 0.1}, "is for floats"),
        (TIMES, {"abs": 60}, "always kept exactly"),
        (RAIN > 0, {"abs": 1}, "always kept exactly"),
    ],
)
@either_way
def test_a_bound_that_makes_no_sense_is_refused(round_trip, array, options, cause):
    with pytest.raises(ValueError, match=cause):
        round_trip(array, **options)


def test_bytes_that_stand_for_another_type_take_no_bound():
    nibbles = (np.arange(4000) % 7).astype(ml_dtypes.int4)
    with pytest.raises(ValueError, match="always kept exactly"):
        through_a_file(nibbles, abs=2)
    assert_same_bits(through_a_file({"q": nibbles}, bounds={"q": {"abs": 2}})["q"], nibbles)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8"])
def test_integers_of_a_mapping_stay_exact_unless_a_pattern_names_them(dtype):
    image = (100 + 100 * smooth(70, 90)).astype(dtype)
    arrays = {"image": image, "ids": image, "float": RAIN}
    back = through_a_file(arrays, fill=1e20, bounds={"im*": {"abs": 3.9}, "*": {"abs": 5}})
    assert np.abs(back["image"].astype(int) - image.astype(int)).max() == 3
    assert_same_bits(back["ids"], image)
    assert np.abs(through_a_file(image, rel=0.021).astype(int) - image.astype(int)).max() == 4


@pytest.mark.parametrize(
    ("pattern", "is_named"),
    [("model.attn.ids", True), ("*.ids", True), ("*i?s", True), ("*", False), ("*.*", False)]
    + [("model*", False), ("*attn*", False), ("model.attn.???", False)],
)
def test_a_pattern_names_integers_by_spelling_their_own_name(pattern, is_named):
    ids = np.arange(5000)
    back = through_a_file({"model.attn.ids": ids}, bounds={pattern: {"abs": 2}})
    assert np.abs(back["model.attn.ids"] - ids).max() == 2 * is_named


@either_way
@pytest.mark.parametrize(
    ("dtype", "fill"), [("i8", 2 - 2**63), ("i8", 2**53 + 1), ("u8", 2**64 - 2)]
)
def test_a_fill_that_no_float_holds_comes_back(round_trip, dtype, fill):
    counts = np.arange(5000, dtype=dtype)
    counts[::7] = fill
    assert_same_bits(round_trip(counts, abs=10, fill=fill), counts)


@either_way
def test_a_fraction_finer_than_the_type_still_keeps_zeros_and_signs(round_trip):
    field = np.maximum(smooth(64, 64, 64), 0).astype("f2")
    back = round_trip(field, pointwise=1e-4, abs=0.01, coder="max")
    assert_within(back, field, 0.01)
    assert (back[field == 0] == 0).all()
    assert (back >= 0).all()


@either_way
@pytest.mark.parametrize("dtype", ["c8", "c16", ">c16"])
def test_each_part_of_a_complex_number_keeps_the_bound(round_trip, dtype):
    wave = WAVE.astype(dtype)
    for array in (wave, wave.T, wave[::-2, 3:, ::3], wave[0, 0, 0], wave[:0], wave[:, :, :3]):
        native = np.asarray(array, wave.dtype.newbyteorder("="))
        assert_same_bits(round_trip(array), native)
        for coder in ("fast", "max"):
            decoded = round_trip(array, abs=1e-3, coder=coder)
            assert_within(decoded.real, native.real, 1e-3)
            assert_within(decoded.imag, native.imag, 1e-3)


@pytest.mark.parametrize("array", [WAVE, np.asfortranarray(WAVE), TIMES, TIMES.T])
def test_regions_and_outputs_count_whole_values(array):
    warpfuse.save(file := io.BytesIO(), array)
    frame, region = warpfuse.compress(array), np.s_[3:17, 40]
    for source in (frame, file):
        assert (warpfuse.info(source).shape, warpfuse.info(source).dtype) == (
            array.shape,
            array.dtype.name,
        )
    assert_same_bits(warpfuse.decompress(frame, region=region), array[region])
    assert_same_bits(warpfuse.load(file, region=region), array[region])
    assert_same_bits(warpfuse.decompress(frame, out=np.empty_like(array)[::-1]), array)
    assert_same_bits(warpfuse.load(file, out=np.empty_like(array)[::-1]), array)
    with pytest.raises(ValueError, match="out holds"):
        warpfuse.decompress(frame, out=np.empty(array.shape, "f8"))
    assert len(frame) <= warpfuse.max_frame_nbytes(array.shape, array.dtype)


@either_way
@pytest.mark.parametrize("unit", ["M8[ns]", "M8[D]", "M8[M]", "m8[m]", "m8[25ms]", "m8", ">M8[s]"])
def test_times_keep_their_unit(round_trip, unit):
    times = TIMES.view("i8").astype(unit)
    assert_same_bits(round_trip(times), times.astype(times.dtype.newbyteorder("=")))
    back = through_a_file({"t": times}, abs=1e6, bounds={"t": {"abs": 1e6}})["t"]
    assert back.astype("i8").tolist() == times.astype("i8").tolist()


@pytest.mark.parametrize("points", [(200_000, 2), (200_000, 3), (300, 400, 3), (32, 48, 64, 4)])
@pytest.mark.parametrize("coder", ["fast", "tight", "max"])
def test_a_short_last_axis_costs_no_more_than_a_short_first_one(points, coder):
    *shape, n = points
    planes = np.stack([(k + 1) * smooth(*shape)[:: (-1) ** k] + k for k in range(n)])
    for dtype, options in [("f4", {"abs": 1e-3}), ("f8", {"pointwise": 1e-3}), ("i2", {})]:
        apart = (planes * (1000 if dtype == "i2" else 1)).astype(dtype)
        sizes = []
        for array in (apart, np.ascontiguousarray(np.moveaxis(apart, 0, -1))):
            warpfuse.save(file := io.BytesIO(), array, coder=coder, **options)
            sizes.append([len(warpfuse.compress(array, coder=coder, **options)), file.tell()])
        assert (0.9 * np.array(sizes[1]) <= sizes[0]).all(), (dtype, sizes)


def test_a_file_finds_out_that_a_short_axis_cuts_one_signal():
    signal = smooth(400_000)
    sizes = []
    for array in (signal, signal.reshape(-1, 8)):
        warpfuse.save(file := io.BytesIO(), array, abs=1e-4)
        sizes.append(file.tell())
    assert sizes[1] < 1.01 * sizes[0]


@pytest.mark.parametrize(
    ("array", "flags"),
    [
        (RAIN, ["--pointwise", 0.01]),
        (RAIN.astype(">f4"), ["--pointwise", 0.01, "--abs", 1e-9, "--coder", "max"]),
        (np.asfortranarray(WAVE).astype(">c8"), ["--pointwise", 0.01]),
        ((RAIN * 3e4).astype("i2"), ["--abs", 4]),
        (TIMES, []),
    ],
)
def test_the_command_line_agrees_with_numpy(cli, tmp_path, array, flags):
    original, packed, back = (tmp_path / name for name in ("a.npy", "a.wf", "b.npy"))
    np.save(original, array)
    run(cli, "compress", original, "-o", packed, *flags)
    run(cli, "decompress", packed, "-o", back)
    assert_same_bits(np.load(back), warpfuse.load(packed))
    fraction = 0.01 if "--pointwise" in flags else None
    assert (
        json.loads(run(cli, "info", packed, "--json"))["entries"][0]["pointwise_bound"] == fraction
    )
    assert ("pointwise 1e-2" in run(cli, "info", packed)) == bool(fraction)

    report = json.loads(
        run(cli, "verify", original, packed, "--json", "--plot", tmp_path / "a.png")
    )
    errors = np.load(back) - array
    if array.dtype.kind != "M":
        assert report["max_error"] == max(np.abs(errors.real).max(), np.abs(errors.imag).max())
    if fraction and "--abs" not in flags:
        assert 0.009 < report["max_pointwise_error"] <= 0.01

    # Less than the bound on the range would notice, but more than a pointwise one allows.
    array = array.copy(order="K")
    array[1, 1] = array[1, 1] * 1.03 + 1e-8 if fraction else array[1, 1] + 9
    np.save(original, array)
    with pytest.raises(AssertionError, match="the bound is broken"):
        run(cli, "verify", original, packed)
