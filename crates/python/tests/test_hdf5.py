"""The HDF5 filter, through the libraries that the wheels of h5py and netCDF4 bring."""

import ctypes
import os
import sys

import numpy as np
import pytest
from support import assert_same_bits, assert_within, run, run_python, smooth

h5py = pytest.importorskip("h5py")

from warpfuse.hdf5 import FILTER_ID, PLUGIN_PATH, Filter
from warpfuse.hdf5._input import fills_in_hdf5

FIELD = 300 + 20 * smooth(10, 70, 90)
NETCDF_FILL = 9.969209968386869e36


@pytest.fixture
def file(tmp_path):
    """With no cache, each write and each read goes through the filter."""
    with h5py.File(tmp_path / "file.h5", "w", rdcc_nbytes=0) as file:
        yield file


def create(file, values=FIELD, settings=None, **options):
    options = dict(chunks=(4, 32, 64)) | options
    settings = dict(abs=0.01) if settings is None else settings
    dataset = file.create_dataset(f"d{len(file)}", data=values, **Filter(**settings), **options)
    assert_filtered(dataset)
    return dataset


def create_with_pipeline(file, *stages):
    """h5py puts filters in an order of its own, unless it is given whole properties."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk((4, 32, 64))
    for filter_id, words in stages:
        properties.set_filter(filter_id, h5py.h5z.FLAG_OPTIONAL, words)
    space = h5py.h5s.create_simple(FIELD.shape)
    return h5py.Dataset(h5py.h5d.create(file.id, b"d", h5py.h5t.NATIVE_FLOAT, space, properties))


def assert_filtered(dataset):
    """HDF5 stores a chunk raw if an optional filter fails."""
    chunks = map(dataset.id.get_chunk_info, range(dataset.id.get_num_chunks()))
    assert {chunk.filter_mask for chunk in chunks} == {0}


@pytest.mark.parametrize("dtype", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("coder", ["fast", "tight", "max"])
def test_floats_of_either_byte_order_keep_the_bound_and_the_fill(file, dtype, coder):
    values = np.where(FIELD > 318, 300.25, FIELD).astype(dtype)
    settings = dict(abs=0.5, coder=coder, write_once=True)
    dataset = create(file, values, settings, fillvalue=300.25)
    assert_within(dataset[:], values, 0.5)
    assert np.array_equal(dataset[:] == 300.25, values == 300.25)
    assert dataset.id.get_storage_size() < values.nbytes / 2


@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16"])
def test_each_part_of_a_complex_number_keeps_the_bound(file, dtype):
    values = (FIELD + 1j * (FIELD[::-1] - 300)).astype(dtype)
    dataset = create(file, values)
    assert_within(dataset[:].real, values.real, 0.01)
    assert_within(dataset[:].imag, values.imag, 0.01)
    assert dataset.id.get_storage_size() < values.nbytes / 2


@pytest.mark.parametrize("dtype", ["<c8", ">c16"])
def test_both_parts_of_a_complex_fill_stay_exact(file, dtype):
    fill = np.dtype(dtype).type(0.123 + 0.777j)
    values = np.where(FIELD > 318, fill, (FIELD - 300) * (1 + 1j)).astype(dtype)
    dataset = create(file, values, dict(abs=0.05), fillvalue=fill)
    assert np.array_equal(dataset[:] == fill, FIELD > 318)


def bfloat16():
    made = h5py.h5t.IEEE_F32LE.copy()
    made.set_fields(15, 7, 8, 0, 7)
    made.set_precision(16)
    made.set_size(2)
    return made


@pytest.mark.parametrize("make", [bfloat16, lambda: h5py.h5t.COMPLEX_IEEE_F64BE])
def test_types_that_h5py_does_not_make_by_itself(file, make):
    stored = make()
    values, memory = np.float32(FIELD - 300), h5py.h5t.NATIVE_FLOAT
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk((4, 32, 64))
    properties.set_filter(FILTER_ID, 0, Filter(abs=0.5).filter_options)
    dataset = h5py.h5d.create(
        file.id, b"d", stored, h5py.h5s.create_simple(FIELD.shape), properties
    )
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, values, memory)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, found := np.empty_like(values), memory)
    # Rounding to bfloat16 adds up to a sixteenth.
    assert 0.4 < np.abs(found - values).max() <= 0.5 + 1 / 16


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("u1", 200), (">i2", -32767), ("i4", 205), ("i8", 2 - 2**63), (">u8", 2**64 - 2)],
)
def test_integers_keep_the_bound_and_the_fill(file, dtype, fill):
    values = (FIELD - 100).astype(dtype)
    values[FIELD > 318] = fill
    found = create(file, values, dict(abs=3), fillvalue=fill)[:]
    assert np.array_equal(found == fill, values == fill)
    error = np.abs(found.astype(object) - values.astype(object)).max()
    assert error == (3 if abs(fill) < 2**53 else 0)


@pytest.mark.parametrize("absolute", [0, 1e-3])
def test_a_pointwise_bound(file, absolute):
    values = np.exp(FIELD.astype("f8") - 300) * np.sign(FIELD[::-1] - 300)
    dataset = create(file, values, dict(pointwise=0.01, abs=absolute))
    errors = np.abs(dataset[:] - values)
    assert errors.any() and (errors <= np.maximum(0.01 * np.abs(values), absolute)).all()
    assert dataset.id.get_storage_size() < values.nbytes / 4


OTHER_TYPES = [
    "?",
    "S5",
    "V3",
    np.longdouble,
    [("id", "u8"), ("x", ">f4"), ("name", "S3")],
    [("lat", "f4"), ("lon", "f4")],
]


def as_type(dtype):
    raw = (np.arange(FIELD.size * np.dtype(dtype).itemsize) // 1000 % 2).astype(np.uint8)
    return raw.view(dtype).reshape(FIELD.shape)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u4", ">u8", "i8", "f4", "c8", *OTHER_TYPES])
def test_with_no_bound_any_type_is_lossless(file, dtype):
    values = as_type(dtype)
    dataset = create(file, values, {})
    assert_same_bits(dataset[:], values)
    assert dataset.id.get_storage_size() < values.nbytes


@pytest.mark.parametrize("dtype", OTHER_TYPES)
def test_other_types_refuse_a_bound(file, dtype):
    with pytest.raises(ValueError, match="takes no error bound"):
        create(file, as_type(dtype))


def test_a_float_that_is_not_ieee_refuses_a_bound(file):
    odd = h5py.h5t.IEEE_F32LE.copy()
    odd.set_ebias(120)
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk((10,))
    properties.set_filter(FILTER_ID, 0, Filter(abs=1).filter_options)
    with pytest.raises(ValueError, match="takes no error bound"):
        h5py.h5d.create(file.id, b"d", odd, h5py.h5s.create_simple((10,)), properties)


def test_values_of_variable_length_are_stored_raw_with_a_message(file, capfd):
    words = [b"a" * n for n in range(50)]
    dataset = file.create_dataset("d", data=words, dtype=h5py.string_dtype(), **Filter(abs=1))
    assert list(dataset) == words
    assert "variable length" in capfd.readouterr().err


@pytest.mark.parametrize("fill", [None, 0, NETCDF_FILL, -5.5, np.nan])
@pytest.mark.parametrize("fill_time", ["ifset", "never"])
def test_the_padding_of_an_edge_chunk_is_not_an_extreme(file, fill, fill_time):
    values = np.random.default_rng(0).uniform(0.004, 5, 100).astype(np.float32)
    values[80] = 0.004
    dataset = create(file, values, chunks=(64,), fillvalue=fill, fill_time=fill_time)
    assert_within(dataset[:], values, 0.01)
    assert (dataset[64:].min(), dataset[64:].max()) == (values[80], values[64:].max())


def test_a_fill_value_of_0_that_was_given_is_declared(file):
    values = np.linspace(-1, 1, 2000, dtype="f4")
    values[2] = 0.004
    assert create(file, values, chunks=(2000,))[2] == 0
    assert create(file, values, chunks=(2000,), fillvalue=0)[2] != 0
    assert create(file, values, dict(abs=0.01, fill=0), chunks=(2000,))[2] != 0


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("dtype", ["f8", "u1"])
def test_chunks_of_one_value_are_exact(tmp_path, libver, dtype):
    values = FIELD[:2, :3, :4].astype("i4").astype(dtype)
    with h5py.File(tmp_path / "file.h5", "w", libver=libver) as file:
        create(file, values, dict(abs=0.3 * (dtype == "f8")), chunks=(1, 1, 1))
    with h5py.File(tmp_path / "file.h5") as file:
        assert_same_bits(file["d0"][:], values)


@pytest.mark.parametrize("value", [0, 0.123, -9999, np.nan, np.inf, NETCDF_FILL])
def test_constant_chunks_are_exact_and_small(file, value):
    values = np.full((64, 64, 64), value, np.float32)
    dataset = create(file, values, chunks=(32, 64, 64))
    assert_same_bits(dataset[:], values)
    assert dataset.id.get_storage_size() < values.nbytes / 100


@pytest.mark.parametrize(
    "shape", [(63_000,), (2, 5, 1, 7, 2, 5, 2, 3, 3, 5, 1), (1,) * 29 + (10, 70, 90)]
)
def test_any_number_of_axes(file, shape):
    values = FIELD.reshape(shape)
    assert_within(create(file, values, chunks=shape, fillvalue=1)[:], values, 0.01)


@pytest.mark.parametrize("seed", range(10))
def test_rewrites_of_parts_of_chunks_keep_the_bound_and_the_markers(file, seed):
    rng = np.random.default_rng(seed)
    bound, fill = rng.choice([1e-3, 0.5, 7]), [None, 300.005, NETCDF_FILL][seed % 3]
    settings = dict(abs=bound, coder=["fast", "tight"][seed % 2])
    dataset = file.create_dataset(
        "d", (30, 70), "f4", chunks=(20, 64), fillvalue=fill, **Filter(**settings)
    )
    expected, markers = dataset[:], np.array([-9999, 1e20], np.float32)
    for _ in range(30):
        box = tuple(slice(at := rng.integers(n), at + rng.integers(1, n)) for n in dataset.shape)
        shape = expected[box].shape
        values = rng.choice([0, 300]) + rng.uniform(-1, 1, shape) * 10.0 ** rng.integers(-3, 6)
        is_missing = rng.random(shape) < rng.choice([0, 0.2, 1])
        expected[box] = np.where(is_missing, rng.choice(markers, shape), values)
        dataset[box] = expected[box]

        found = dataset[:]
        assert_within(found, expected, bound)
        for marker in *markers, np.float32(fill):
            assert np.array_equal(found == marker, expected == marker)
    assert_filtered(dataset)


OURS = (FILTER_ID, Filter(abs=0.01).filter_options)


@pytest.mark.parametrize(
    ("stages", "words"),
    [
        ([(2, ()), OURS], "shuffle comes first"),
        ([(3, ()), OURS], "fletcher32 comes first"),
        ([(1, (1,)), OURS], "deflate comes first"),
        ([(6, (0, 2)), OURS], "scaleoffset comes first"),
        ([OURS, (6, (0, 2))], "scaleoffset comes after"),
        ([OURS, (5, ())], "nbit comes after"),
        ([OURS, (32013, ())], "the filter 32013 comes after"),
        ([OURS, OURS], f"the filter {FILTER_ID} comes after"),
    ],
)
def test_a_pipeline_that_would_corrupt_values_is_refused(file, stages, words):
    with pytest.raises(ValueError, match=words):
        create_with_pipeline(file, *stages)


def test_failures_share_one_class_of_errors(file):
    library = ctypes.PyDLL(h5py.h5z.__file__)
    library.H5Eregister_class.restype = ctypes.c_int64

    def next_id_after_a_failure():
        with pytest.raises(ValueError, match="takes no error bound"):
            create(file, FIELD > 300)
        return library.H5Eregister_class(b"test", b"test", b"1")

    assert next_id_after_a_failure() + 1 == next_id_after_a_failure()


def test_lossless_filters_may_follow(file):
    dataset = create_with_pipeline(file, OURS, (2, ()), (1, (1,)), (3, ()))
    dataset[:] = FIELD
    assert_filtered(dataset)
    assert_within(dataset[:], FIELD, 0.01)


def test_a_copy_of_the_parameters_follows_its_own_dataset(file):
    words = create(file, fillvalue=-1).id.get_create_plist().get_filter(0)[2]
    values = FIELD[0].astype(">f8")
    copy = file.create_dataset(
        "copy", data=values, chunks=(7, 9), compression=FILTER_ID, compression_opts=words
    )
    assert_within(copy[:], values, 0.01)
    # It has no fill value of its own, so it keeps the original's.
    fresh = create(file, values, chunks=(7, 9), fillvalue=-1)
    assert copy.id.get_create_plist().get_filter(0) == fresh.id.get_create_plist().get_filter(0)


def test_max_needs_write_once_which_a_copy_does_not_inherit(file):
    with pytest.raises(ValueError, match="can add the bound.*write_once"):
        Filter(abs=1, coder="max")
    dataset = create(file, settings=dict(abs=1, coder="max", write_once=True))
    with pytest.raises(ValueError, match="could add to their error"):
        create_with_pipeline(file, (FILTER_ID, dataset.id.get_create_plist().get_filter(0)[2]))


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        (dict(abs=-1), ValueError, "at least 0"),
        (dict(abs=True), TypeError, "a number"),
        (dict(rel=0.1), TypeError, "rel"),
        (dict(coder="best"), ValueError, "fast, tight"),
        (dict(abs=1, fill=[1, 2, 3, 4]), ValueError, "up to 3"),
        (dict(abs=1, fill=1e20), ValueError, "overflows"),
    ],
)
def test_mistakes_are_found_before_any_write(file, settings, error, words):
    with pytest.raises(error, match=words):
        create(file, FIELD.astype("f2"), settings)


def test_the_filter_is_also_a_value_for_compression(file):
    dataset = file.create_dataset("d", data=FIELD, compression=Filter(abs=0.01))
    assert_filtered(dataset)
    assert_within(dataset[:], FIELD, 0.01)


@pytest.mark.parametrize("first", ["h5py", "netCDF4", "warpfuse.hdf5"])
def test_both_wheels_use_it_in_one_process(tmp_path, first):
    source = f"""
import {first}
import h5netcdf, h5py, netCDF4, numpy as np, warpfuse.hdf5, xarray as xr
values = np.sin(np.arange(9000, dtype="f4") / 50).reshape(90, 100)
values[:9] = 0.5
with h5netcdf.File("a.nc", "w") as file:
    file.dimensions = dict(y=90, x=100)
    options = dict(fillvalue=np.float32(0.5), chunks=(64, 64), **warpfuse.hdf5.Filter(abs=0.01))
    file.create_variable("v", ("y", "x"), data=values, **options)
with netCDF4.Dataset("a.nc", "a") as file:
    file["v"][50:60] = values[50:60] = -values[50:60]
    assert file["v"][:].mask.sum() == 900
with h5py.File("a.nc") as file:
    assert file["v"].id.get_storage_size() < values.nbytes / 3
for engine in "netcdf4", "h5netcdf":
    found = xr.load_dataset("a.nc", engine=engine).v
    assert found.isnull().sum() == 900 and 0 < abs(found - values).max() <= 0.01
"""
    run_python(source, cwd=tmp_path)


def test_a_process_needs_only_the_plugin_path_and_leaves_the_gpu_alone(file, fake_driver):
    create(file, np.tile(FIELD, (8, 1, 1)), chunks=(80, 70, 90))
    name = file.filename
    file.close()
    assert run(sys.executable, "-m", "warpfuse.hdf5", "path").strip() == PLUGIN_PATH
    source = """
import sys, h5py
with h5py.File(sys.argv[1], "a") as file:
    file["d0"][:] += 1
    assert abs(file["d0"][:].max() - 321) < 0.1
print("libcuda" in open("/proc/self/maps").read())
"""
    variables = dict(HDF5_PLUGIN_PATH=PLUGIN_PATH, LD_LIBRARY_PATH=str(fake_driver.parent))
    env = os.environ | variables | dict(WARPFUSE_DEVICE="")
    assert run_python(source, name, env=env).strip() == "False"


def test_only_a_scale_stops_a_tool_from_taking_the_fills(tmp_path):
    def fills(**attributes):
        with h5py.File(path := tmp_path / "a.h5", "w") as file:
            file.create_dataset("d", (9,), "f4").attrs.update(attributes, missing_value=-9)
        return fills_in_hdf5(path, ["d"])

    assert fills(scale_factor=np.ones(3), add_offset="0") == [-9]
    assert fills(scale_factor=np.bytes_(b"1.0"), add_offset=np.zeros(3)) == [-9]
    for scale in [1, 0.5], "half":
        with pytest.raises(ValueError, match="'d'"):
            fills(scale_factor=scale)


def test_a_device_that_is_not_there_is_an_error(tmp_path):
    source = """
import h5py, pytest, warpfuse.hdf5
with h5py.File("a.h5", "w") as file, pytest.raises(ValueError, match="warpfuse cannot filter"):
    file.create_dataset("d", (9,), "f4", **warpfuse.hdf5.Filter())
"""
    run_python(source, cwd=tmp_path, env=os.environ | dict(WARPFUSE_DEVICE="cuda:99"))
