"""The Zarr codec, which these tests reach by its name."""

import json
import pickle

import google_crc32c
import numpy as np
import pytest
import xarray as xr
import zarr
from support import assert_same_bits, assert_within, run_python, smooth

import warpfuse

FIELD = 300 + 20 * smooth(10, 70, 90)

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


def codec(**configuration):
    return {"name": "warpfuse", "configuration": configuration}


def create(store=None, *, serializer=None, dtype=FIELD.dtype, **options):
    return zarr.create_array(
        {} if store is None else store,
        shape=FIELD.shape,
        dtype=dtype,
        serializer=serializer or codec(abs=0.01),
        **dict(chunks=(4, 32, 64), compressors=None) | options,
    )


def test_the_metadata_and_the_bytes_of_a_chunk(tmp_path):
    create(tmp_path, fill_value=-1)[:] = FIELD
    assert json.loads((tmp_path / "zarr.json").read_text())["codecs"] == [codec(abs=0.01)]
    chunk = (tmp_path / "c/0/0/0").read_bytes()
    frame, checksum = chunk[:-4], chunk[-4:]
    assert checksum == google_crc32c.value(frame).to_bytes(4, "little")
    info = warpfuse.info(frame)
    assert (info.abs, info.fills, info.nbytes) == (0.01, (-1,), len(frame))
    assert_within(warpfuse.decompress(frame), FIELD[:4, :32, :64], 0.01)


@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(serializer=codec(abs=np.float32(2**-7), coder="tight")),
        dict(serializer=codec(abs=0.01, coder="max", write_once=True)),
        dict(shards=(8, 64, 128)),
        dict(compressors="auto"),
        dict(filters=[zarr.codecs.TransposeCodec(order=(2, 0, 1))]),
        dict(config={"order": "F"}),
    ],
    ids=["plain", "tight", "max", "sharded", "zstd", "transposed", "Fortran"],
)
def test_pipelines(tmp_path, options):
    array = create(tmp_path, **options)
    pickle.loads(pickle.dumps(array))[:] = FIELD
    assert_within(zarr.open_array(tmp_path)[:], FIELD, 0.01)
    assert_within(array[3:9, 5, ::7], FIELD[3:9, 5, ::7], 0.01)
    assert array.nbytes_stored() < FIELD.nbytes / 2


@pytest.mark.parametrize("dtype", ["float16", "float64", "int16", "uint64", ">f4", "c8", ">c16"])
def test_with_no_configuration_it_is_lossless(dtype):
    array = create(serializer={"name": "warpfuse"}, dtype=dtype)
    array[:] = FIELD.astype(dtype)
    assert_same_bits(array[:].astype(dtype), FIELD.astype(dtype))


@pytest.mark.parametrize("dtype", ["M8[s]", ">M8[ns]", "m8[10ms]"])
def test_times_are_exact(dtype):
    array, times = create(serializer=codec(), dtype=dtype), (FIELD * 1e6).astype("i8").astype(dtype)
    times[0] = "NaT"
    array[1:] = times[1:]
    assert_same_bits(array[:].astype(dtype), times)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_each_part_of_a_complex_number_keeps_the_bound(dtype):
    values = np.where(FIELD > 318, 300.003, (FIELD + 1j * (FIELD[::-1] - 300)).astype(dtype))
    array = create(dtype=dtype, fill_value=300.003)
    array[:] = values
    assert_within(array[:].real, values.real, 0.01)
    assert_within(array[:].imag, values.imag, 0.01)
    assert np.array_equal(array[:] == array.fill_value, FIELD > 318)


@pytest.mark.parametrize("fill", [0.123 + 0.777j, 0.777j, 0.123 + 0j])
@pytest.mark.parametrize("coder", ["fast", "max"])
def test_both_parts_of_a_complex_fill_stay_exact(fill, coder):
    values = np.where(FIELD > 318, fill, (FIELD - 300) * (1 + 1j)).astype("c8")
    serializer = codec(abs=0.05, coder=coder, write_once=True)
    array = create(serializer=serializer, dtype="c8", fill_value=fill)
    array[:] = values
    assert np.array_equal(array[:] == array.fill_value, FIELD > 318)


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64"])
def test_rewrites_of_integers_keep_the_bound_and_the_fill(dtype):
    rng, fill = np.random.default_rng(0), np.iinfo(dtype).min + 2
    array = create(serializer=codec(abs=5), dtype=dtype, fill_value=fill)
    expected = array[:]
    for at in rng.integers(60, size=10):
        values = rng.integers(-20_000, 20_000, (10, 9, 90))
        array[:, at : at + 9] = expected[:, at : at + 9] = np.where(values > 15_000, -9999, values)
    # A fill that no float can name keeps the whole array exact.
    error = np.abs(array[:] - expected).max()
    assert error == 0 if dtype == "int64" else 0 < error <= 5
    for marker in fill, -9999:
        assert np.array_equal(array[:] == marker, expected == marker)


def test_rewrites_keep_a_pointwise_bound(tmp_path):
    rng, array = np.random.default_rng(0), create(tmp_path, serializer=codec(pointwise=0.01))
    expected = array[:]
    for at in rng.integers(60, size=10):
        values = rng.normal(size=(10, 9, 90)) * 10.0 ** rng.integers(-20, 20)
        array[:, at : at + 9] = expected[:, at : at + 9] = values.astype("f4")
    errors = np.abs(zarr.open_array(tmp_path)[:].astype("f8") - expected)
    assert errors.any() and (errors <= 0.01 * np.abs(expected.astype("f8"))).all()


@pytest.mark.parametrize("fill_value", [False, True])
def test_booleans(fill_value):
    array = create(serializer={"name": "warpfuse"}, dtype=bool, fill_value=fill_value)
    expected = np.full(FIELD.shape, fill_value)
    array[1:] = expected[1:] = FIELD[1:] > np.median(FIELD)
    assert_same_bits(array[:], expected)


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize(
    ("name", "configuration"),
    [
        ("bitround", dict(keepbits=8)),
        ("delta", dict(dtype="f4")),
        ("fixedscaleoffset", dict(offset=300, scale=10, dtype="f4", astype="i2")),
    ],
)
def test_filters_give_what_they_give_with_zarrs_own_serializer(name, configuration):
    filters = [{"name": f"numcodecs.{name}", "configuration": configuration}]
    ours, theirs = (create(serializer=kind, filters=filters) for kind in (codec(), "auto"))
    ours[:] = theirs[:] = FIELD
    assert_same_bits(ours[:], theirs[:])


@pytest.mark.parametrize("dtype", ["int32", "float64", ">f4"])
def test_whole_chunks_of_another_type_are_converted(dtype):
    array = create(chunks=FIELD.shape)
    array[:] = FIELD.astype(dtype)
    assert_within(array[:], FIELD.astype(dtype).astype(FIELD.dtype), 0.01)


def test_an_array_with_no_axes():
    array = zarr.create_array({}, shape=(), dtype="f4", serializer=codec(abs=0.01))
    array[()] = 2.5
    assert abs(array[()] - 2.5) <= 0.01


@pytest.mark.parametrize("seed", range(40))
def test_rewrites_of_parts_of_a_chunk_keep_the_bound_and_the_markers(seed):
    rng = np.random.default_rng(seed)
    dtype, bound = rng.choice(["float32", "float64"]), rng.choice([1e-3, 0.03, 0.5, 7])
    fill = rng.choice([0, 0, 300.005, np.nan])
    choices = [[-9999], [1e20], [-9999, -8888], [-9999, 9.96921e36], [-999, -9999, -99999]]
    markers = np.array(choices[seed % 5], dtype)
    # The last are so usual that they stay exact even once the values reach past them.
    greatest_power = 6 if seed % 5 == 4 else 3
    array = zarr.create_array(
        {}, shape=(30, 70), dtype=dtype, serializer=codec(abs=bound), fill_value=fill
    )
    assert array.chunks == array.shape
    expected = np.full(array.shape, fill, dtype)
    for _ in range(30):
        box = tuple(slice(at := rng.integers(n), at + rng.integers(1, n)) for n in array.shape)
        shape = expected[box].shape
        reach = 10.0 ** rng.integers(-3, greatest_power + 1)
        values = rng.choice([0, 300]) + rng.uniform(-1, 1, shape) * reach
        is_missing = rng.random(shape) < rng.choice([0, 0.2, 1])
        array[box] = expected[box] = np.where(is_missing, rng.choice(markers, shape), values)

        found = array[:]
        assert_within(found, expected, bound)
        for marker in markers:
            assert np.array_equal(found == marker, expected == marker)


@pytest.mark.parametrize(("fill", "least"), [(0, 0.01), (0, -30), (-5.5, -30)])
def test_a_fill_value_of_xarray_can_be_declared(tmp_path, fill, least):
    values = np.random.default_rng(0).uniform(least, 30, 10_000).astype(np.float32)
    values[::9] = np.nan
    encoding = {"_FillValue": float(fill), "serializer": codec(abs=0.5, fill=fill)}
    xr.Dataset({"h": ("x", values)}).to_zarr(tmp_path, encoding={"h": encoding})
    assert_within(xr.open_zarr(tmp_path).h.values, values, 0.5)
    stored = json.loads((tmp_path / "h/zarr.json").read_text())["codecs"][0]
    assert stored == codec(abs=0.5, fill=[fill])


def test_fills_are_checked_when_the_array_is_made():
    with pytest.raises(ValueError, match="up to 4"):
        create(serializer=codec(abs=0.5, fill=[1, 2, 3, 4, 5]))
    with pytest.raises(ValueError, match="overflows"):
        create(serializer=codec(abs=0.5, fill=1e20), dtype="float16")


def test_the_padding_of_an_edge_chunk_is_not_its_least_value():
    values = np.random.default_rng(0).uniform(0.004, 5, 100).astype(np.float32)
    values[80] = 0.004
    array = zarr.create_array(
        {}, shape=(100,), chunks=(64,), dtype="f4", serializer=codec(abs=0.01)
    )
    array[:] = values
    assert_within(array[:], values, 0.01)
    assert array[80] == array[:].min() == values[80]


def test_a_fraction_stays_between_its_extremes():
    fraction = np.clip(1.2 * smooth(*FIELD.shape), 0, 1)
    array = create(serializer=codec(abs=1e-3))
    array[:] = fraction
    assert_within(array[:], fraction, 1e-3)
    assert (array[:].min(), array[:].max()) == (0, 1)
    assert (array[:][fraction == 1] == 1).all()


def test_the_default_fill_value_is_padding_and_costs_nothing():
    drizzle = np.where(FIELD > 300, 1e-4 * smooth(*FIELD.shape), FIELD - 300).astype(np.float32)
    array, declared = create(), create(fill_value=-0.0)
    array[:] = declared[:] = drizzle
    assert (array[:][FIELD > 300] == 0).any() and (declared[:][drizzle != 0] != 0).all()
    assert 2 * array.nbytes_stored() < declared.nbytes_stored()


def test_xarrays_missing_points_stay_missing(tmp_path):
    masked = np.where(FIELD > 318, np.nan, FIELD)
    encoding = {"serializer": codec(abs=0.5), "_FillValue": -9999, "chunks": (4, 32, 64)}
    xr.Dataset({"t": (("z", "y", "x"), masked)}).to_zarr(tmp_path, encoding={"t": encoding})
    assert_within(xr.open_zarr(tmp_path).t.values, masked, 0.5)


@pytest.mark.parametrize("fill", [-9999.123, 9.96921e36, 300.003, 0.0, -0.0, np.nan, np.inf])
def test_the_fill_value_is_exact(fill):
    array, expected = create(fill_value=fill), np.full_like(FIELD, fill)
    array[1:7, 10:50] = expected[1:7, 10:50] = np.where(FIELD > 310, fill, FIELD)[1:7, 10:50]
    is_fill = expected.view(np.uint32) == np.float32(fill).view(np.uint32)
    assert_same_bits(array[:][is_fill], expected[is_fill])
    assert (array[:][~is_fill] != np.float32(fill)).all()
    assert_within(array[:], expected, 0.01)


def test_a_damaged_or_misplaced_chunk_is_an_error(tmp_path):
    array, other = create(tmp_path / "a"), create(tmp_path / "b", chunks=(2, 64, 64))
    array[:] = other[:] = FIELD
    intact = (chunk := tmp_path / "a/c/0/0/0").read_bytes()
    flipped = [intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :] for at in (0, 30, 999)]
    for damaged in [*flipped, intact[:-1], intact[:3], intact + b"\0"]:
        chunk.write_bytes(damaged)
        with pytest.raises(ValueError, match="checksum"):
            array[0, 0, 0]
    chunk.write_bytes((tmp_path / "b/c/0/0/0").read_bytes())
    with pytest.raises(ValueError, match="holds"):
        array[0, 0, 0]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        (dict(serializer=codec(rel=0.01)), ValueError, "chunk to chunk"),
        (dict(serializer=codec(abs=-1)), ValueError, "at least 0"),
        (dict(serializer=codec(abs=True)), TypeError, "a number"),
        (dict(serializer=codec() | {"abs": 1}), ValueError, "not .'abs'"),
        (dict(serializer=codec() | {"configuration": []}), TypeError, "a mapping"),
        (dict(serializer=codec(coder="best")), ValueError, "fast, tight"),
        (dict(serializer=codec(abs=1, coder="max")), ValueError, "can add the bound.*write_once"),
        (dict(serializer=codec(coder="max", write_once="no")), TypeError, "true or false"),
        (dict(serializer=codec(pointwise=1)), ValueError, "under 1"),
        (dict(serializer=codec(pointwise=0.1), dtype="int32"), ValueError, "for floats"),
        (dict(dtype="M8[s]", shards=(8, 64, 128)), ValueError, "no error bound"),
        (dict(dtype="bool", fill_value=False), ValueError, "no error bound"),
        (dict(dtype=str), TypeError, "not supported"),
    ],
)
def test_mistakes_are_found_when_the_array_is_created(options, error, words):
    with pytest.raises(error, match=words):
        create(**options)


def test_xarray_needs_no_import_of_ours(tmp_path):
    masked = np.where(FIELD > 318, np.nan, FIELD)
    encoding = {"serializer": codec(abs=0.01), "compressors": None}
    xr.Dataset({"a": (("z", "y", "x"), masked), "b": (("z", "y", "x"), masked)}).to_zarr(
        tmp_path / "first",
        encoding={"a": encoding, "b": encoding | {"_FillValue": -9999.1}},
    )
    source = "import xarray; xarray.open_zarr('first').to_zarr('second')"
    run_python(source, cwd=tmp_path)
    dataset = xr.open_zarr(tmp_path / "second")
    for variable in dataset.values():
        assert variable.encoding["serializer"].to_dict() == codec(abs=0.01)
        assert_within(variable.values, masked, 0.01)
