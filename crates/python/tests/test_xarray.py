"""Whole datasets as netCDF files and Zarr stores. netCDF is read back with the netCDF4 wheel."""

import itertools
import os
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import assert_within, run_python, smooth

import warpfuse

xr = pytest.importorskip("xarray")
netCDF4 = pytest.importorskip("netCDF4")
zarr = pytest.importorskip("zarr")

from warpfuse.xarray import to_netcdf, to_zarr

pytestmark = pytest.mark.filterwarnings(
    "ignore:Consolidated metadata", "ignore:The data type", "ignore:.*multiple fill values"
)

DIMS = ("time", "y", "x")
FIELD = 300 + 20 * smooth(10, 70, 90)
MASKED = np.where(FIELD > 318, np.nan, FIELD)
PACKING = dict(dtype="i2", scale_factor=0.001, add_offset=300.0, _FillValue=-32768)


@pytest.fixture(params=["netcdf", "zarr 3", "zarr 2"])
def archive(request, tmp_path):
    path = tmp_path / "archive"
    if request.param == "netcdf":
        write, engine = to_netcdf, "netcdf4"
    else:
        write, engine = partial(to_zarr, mode="w", zarr_format=int(request.param[-1])), "zarr"
    return SimpleNamespace(
        path=path,
        write=lambda dataset, **options: write(dataset, path, **options),
        read=partial(xr.load_dataset, path, engine=engine),
    )


def weather():
    days = np.datetime64("2020-01-01", "ns") + np.arange(10) * np.timedelta64(1, "D")
    y = np.linspace(-60.1, 60.1, 70)
    variables = {
        "t": (DIMS, MASKED, {"units": "K"}),
        "q_low": (DIMS, (FIELD - 280) / 1e3),
        "q_high": (DIMS, (FIELD - 280).astype("f8") / 1e6),
        "unnamed": (DIMS, FIELD),
        "count": (DIMS, FIELD.astype("i8") + 2**60),
        "land": (DIMS[1:], FIELD[0] > 300),
        "onset": ("time", np.where(np.arange(10) == 3, np.datetime64("NaT"), days)),
        "lead": ("time", days - days[0]),
        "y_edges": (("y", "side"), np.stack([y - 0.3, y + 0.3], 1)),
        "station": ("x", [f"s{k}" for k in range(90)]),
        "gravity": ((), 9.80665),
        "nothing": (("none", "x"), np.zeros((0, 90), "f4")),
    }
    coords = {"time": days, "y": ("y", y, {"bounds": "y_edges"}), "lon": (DIMS[1:], FIELD[1])}
    return xr.Dataset(variables, coords, {"title": "weather"})


def through_netcdf(tmp_path, values, attrs=None, **encoding):
    """A file with the variable `v`, as plain xarray writes it."""
    dataset = xr.Dataset({"v": (DIMS, values, attrs)})
    dataset.to_netcdf(tmp_path / "source.nc", encoding={"v": encoding})
    return tmp_path / "source.nc"


def greatest_error(found, original):
    return np.nanmax(np.abs(found.values.astype("f8") - original.values))


@pytest.mark.parametrize("chunks", [None, {"time": (3, 5, 2), "y": 50}], ids=["numpy", "dask"])
@pytest.mark.parametrize("coder", ["tight", "max"])
def test_each_variable_gets_its_bound_and_the_rest_stay_exact(archive, chunks, coder):
    dataset = weather()
    source = dataset.chunk(chunks) if chunks else dataset
    report = archive.write(source, bounds={"t": {"abs": 0.5}, "q_*": {"rel": 1e-3}}, coder=coder)
    found, lossy = archive.read(), ["t", "q_low", "q_high"]
    xr.testing.assert_identical(found.drop_vars(lossy), dataset.drop_vars(lossy))
    for name in lossy:
        bound = 0.5 if name == "t" else 1e-3 * np.ptp(dataset[name].values.astype("f8"))
        assert report[name].abs == pytest.approx(bound, rel=1e-12)
        assert_within(found[name].values, dataset[name].values, bound)
        assert report[name].max_error == greatest_error(found[name], dataset[name]) > 0
        assert report[name].raw_nbytes == dataset[name].nbytes and report[name].ratio > 2
        assert found[name].attrs == dataset[name].attrs
    assert report.keys() == dataset.variables.keys()
    assert {report[name].max_error for name in report.keys() - lossy} == {0}
    xr.testing.assert_identical(source, weather())
    assert not any(variable.encoding for variable in source.variables.values())


@pytest.mark.parametrize("decoded", [True, False])
def test_a_pattern_for_everything_leaves_the_grid_times_and_integers(archive, tmp_path, decoded):
    dataset = weather().drop_vars(["nothing", "count"])
    dataset["flag"] = (DIMS, np.round(MASKED))
    floats = dict(dtype="f8", units="days since 1999-12-31 01:00")
    encoding = {"flag": dict(dtype="i2", _FillValue=-1), "onset": floats}
    dataset.to_netcdf(tmp_path / "source.nc", encoding=encoding)
    source = xr.load_dataset(tmp_path / "source.nc", decode_cf=decoded)
    report = archive.write(source, bounds={"unnamed": "exact", "*": {"abs": 3}})
    lossy = [name for name, it in report.items() if it.abs]
    assert lossy == ["t", "q_low", "q_high"]
    expected = xr.load_dataset(tmp_path / "source.nc")
    xr.testing.assert_identical(archive.read().drop_vars(lossy), expected.drop_vars(lossy))


def test_a_calendar_of_a_model(archive):
    days = xr.date_range("0001-01-01", periods=10, calendar="noleap", use_cftime=True)
    dataset = xr.Dataset({"t": (DIMS, FIELD), "when": ("time", days)}, {"time": days})
    archive.write(dataset.chunk(y=35))
    xr.testing.assert_identical(archive.read(), dataset)


@pytest.mark.parametrize("decoded", [True, False])
def test_fills_among_the_values_are_declared(archive, tmp_path, decoded):
    values = np.where(FIELD > 318, 300.25, np.where(FIELD < 282, 295.1, FIELD)).astype("f4")
    attrs = dict(_FillValue=np.float32(300.25), missing_value=np.float32(295.1))
    source = through_netcdf(tmp_path, values, attrs)
    archive.write(xr.load_dataset(source, mask_and_scale=decoded), bounds={"v": {"abs": 1}})
    assert_within(archive.read().v.values, xr.load_dataset(source).v.values, 1)
    assert archive.read(mask_and_scale=False).v.attrs == attrs


@pytest.mark.parametrize("chunks", [None, {"time": 2}], ids=["numpy", "dask"])
def test_a_relative_bound_is_of_the_whole_variable_without_its_markers(archive, chunks):
    # Some blocks have only markers, and no block has the whole range.
    values = (FIELD - 300 + 50 * np.arange(10)[:, None, None]).astype("f4")
    values[:2], values[5, 5] = 1e20, -9999
    dataset = xr.Dataset({"v": (DIMS, values)})
    report = archive.write(
        dataset.chunk(chunks) if chunks else dataset, bounds={"v": {"rel": 0.01}}
    )
    assert report["v"].abs == warpfuse.info(warpfuse.compress(values, rel=0.01)).abs < 4
    first = archive.read()
    assert_within(first.v.values, values, report["v"].abs)
    assert archive.write(first, bounds={"v": {"rel": 0.01}})["v"].abs == report["v"].abs
    assert_within(archive.read().v.values, values, report["v"].abs)


@pytest.mark.parametrize("decoded", [True, False])
@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("bound", [{"abs": 0.05}, {"rel": 1e-3}, {"abs": 5e-4}])
def test_a_packed_variable_gets_its_bound_in_physical_units(
    archive, tmp_path, decoded, real, bound
):
    packing = PACKING | dict(scale_factor=real(0.001), add_offset=real(300))
    source = through_netcdf(tmp_path, MASKED, **packing)
    original = xr.load_dataset(source).v
    dataset = xr.load_dataset(source, mask_and_scale=decoded)
    exact, stored = archive.write(dataset)["v"], archive.write(dataset, bounds={"v": bound})["v"]
    allowed = bound.get("abs") or 1e-3 * float(original.max() - original.min())
    found = archive.read().v
    assert np.array_equal(found.isnull(), original.isnull())
    assert stored.max_error == greatest_error(found, original) <= allowed
    assert found.encoding["dtype"] == "i2" and found.encoding["scale_factor"] == real(0.001)
    assert stored.nbytes < 0.7 * exact.nbytes if allowed > 0.001 else stored.nbytes == exact.nbytes


@pytest.mark.parametrize("encoding", [{}, PACKING], ids=["floats", "packed"])
def test_a_pointwise_bound(archive, tmp_path, encoding):
    dataset = xr.load_dataset(through_netcdf(tmp_path, MASKED.astype("f8"), **encoding))
    stored = archive.write(dataset, bounds={"v": {"pointwise": 1e-3}})["v"]
    assert stored.pointwise == 1e-3 and stored.max_error > 0.1
    xr.testing.assert_allclose(archive.read(), dataset, rtol=1e-3, atol=0)


@pytest.mark.parametrize("bounds", [{}, {"v": {"abs": 1e-4}}])
def test_a_packing_that_no_longer_holds_the_values_is_dropped(archive, tmp_path, bounds):
    attrs = dict(valid_range=np.array([-30000, 30000], "i2"))
    dataset = xr.load_dataset(through_netcdf(tmp_path, MASKED, attrs, **PACKING))
    dataset.v.values[0] += 100.0004
    archive.write(dataset, bounds=bounds)
    found = archive.read().v
    assert_within(found.values, dataset.v.values, 1e-4 if bounds else 0)
    assert list(found.attrs["valid_range"]) == [270, 330]


def hidden(path):
    """What netCDF4 takes as missing in `v`."""
    with netCDF4.Dataset(path) as file:
        return np.ma.getmaskarray(file["v"][:])


def through_netcdf4(tmp_path, stored, **attributes):
    """A file whose `v` has these stored numbers, then 100 that were never written, and no fill."""
    with netCDF4.Dataset(tmp_path / "source.nc", "w") as file:
        file.createDimension("x", len(stored) + 100)
        variable = file.createVariable("v", stored.dtype, "x")
        variable[: len(stored)] = stored
        variable.setncatts(attributes)
    return tmp_path / "source.nc"


def archive_with_the_same_mask(source, bound, **options):
    path = source.with_name("a.nc")
    report = to_netcdf(xr.open_dataset(source, **options), path, bounds={"v": bound})
    assert np.array_equal(hidden(path), hidden(source))
    with netCDF4.Dataset(source) as old, netCDF4.Dataset(path) as new:
        errors = np.abs(new["v"][:].astype("f8") - old["v"][:])
        assert (errors <= report["v"].abs + report["v"].pointwise * np.abs(old["v"][:])).all()
    return report


RAMP = np.linspace(-32768, 32767, 20_000).round()
STORED = {
    "floats": (RAMP.astype("f4") / 100, {}),
    "marked": (RAMP.astype("f4") / 100, dict(missing_value=np.float32([-1.5, 2.5]))),
    "packed": (np.append(RAMP, [-32766, -32765] * 50).astype("i2"), dict(scale_factor=0.01)),
}


@pytest.mark.filterwarnings("ignore:saving variable")
@pytest.mark.parametrize("options", [{}, dict(chunks=7000), dict(mask_and_scale=False)], ids=str)
@pytest.mark.parametrize(
    "bound", ["exact", {"abs": 0.1}, {"rel": 1e-3}, {"pointwise": 0.01}], ids=str
)
@pytest.mark.parametrize("kind", STORED)
def test_what_was_never_written_stays_missing(tmp_path, kind, bound, options):
    if kind == "packed" and "pointwise" in bound and "mask_and_scale" in options:
        pytest.skip("that is refused")
    source = through_netcdf4(tmp_path, STORED[kind][0], **STORED[kind][1])
    assert hidden(source).sum() >= 100
    archive_with_the_same_mask(source, bound, **options)


@pytest.mark.filterwarnings("ignore:saving variable")
def test_a_relative_bound_leaves_out_what_netcdf_hides(tmp_path):
    stored = np.append(np.arange(1001), [1500] * 9).astype("i2")
    source = through_netcdf4(tmp_path, stored, scale_factor=0.5, valid_max=np.int16(1000))
    assert archive_with_the_same_mask(source, {"rel": 0.01})["v"].abs == pytest.approx(5)


@pytest.mark.filterwarnings("ignore:saving variable")
@pytest.mark.parametrize("n_flags", [0, 2, 3, 9])
@pytest.mark.parametrize("limits", [["valid_range"], ["valid_min", "valid_max"]], ids=str)
@pytest.mark.parametrize("bound", [{"abs": 7}, {"pointwise": 0.03}], ids=str)
@pytest.mark.parametrize("scale", [None, np.float32(0.3), -0.3])
def test_the_valid_range_hides_the_same_values(tmp_path, n_flags, limits, bound, scale):
    flags = [1001, 9, 1002, 8, 1003, 7, 1004, 6, 1005][:n_flags]
    stored = np.append(np.tile(np.arange(10, 1001), 5), flags * 20).astype("i2" if scale else "f4")
    ends = np.array([10, 1000], stored.dtype)
    attributes = dict(zip(limits, [ends] if len(limits) == 1 else ends))
    source = through_netcdf4(
        tmp_path, stored, **attributes, **{"scale_factor": scale} if scale else {}
    )
    report = archive_with_the_same_mask(source, bound)
    if report["v"].note:
        assert n_flags > 2 and report["v"].max_error == report["v"].abs == 0
        assert "v: kept exact" in str(report)
    else:
        assert n_flags < 9 and report["v"].max_error > 1


@pytest.mark.parametrize("coder", ["tight", "max"])
def test_a_flag_outside_the_valid_range_stays_there(archive, coder):
    values = np.where(FIELD > 318, 318.01, np.where(FIELD < 282, 281.99, FIELD)).astype("f4")
    dataset = xr.Dataset({"v": (DIMS, values, dict(valid_range=[282.0, 318.0]))})
    report = archive.write(dataset, bounds={"v": {"abs": 1}}, coder=coder, chunks={"y": 32})
    found = archive.read().v.values
    assert np.array_equal(abs(found - 300) > 18, abs(values - 300) > 18)
    assert report["v"].max_error > 0.1


def test_the_least_significant_digit_is_kept(archive, tmp_path):
    dataset = xr.load_dataset(through_netcdf(tmp_path, FIELD, least_significant_digit=2))
    archive.write(dataset)
    found = archive.read().v
    assert (found.attrs | found.encoding)["least_significant_digit"] == 2
    assert np.array_equal(found, dataset.v)


def test_the_last_files_layout_and_rounding_are_not_inherited(archive):
    dataset = xr.Dataset({"v": (DIMS, FIELD.astype(">f8") / 7), "w": (DIMS, FIELD.astype(">f4"))})
    dataset.v.encoding = dict(dtype="f4", shuffle=True, fletcher32=True, zlib=True, chunks=(1, 1))
    assert archive.write(dataset, bounds={"w": {"abs": 1}})["w"].ratio > 4
    assert np.array_equal(archive.read().v, dataset.v)


def test_chunks_are_limited_and_can_be_chosen(archive):
    dataset = xr.Dataset({"v": (DIMS, np.zeros((3, 1100, 1000), "f4"))})
    for chunks, shape in (None, (3, 576, 512)), ({"time": 1, "y": 9999}, (1, 1100, 512)):
        archive.write(dataset, chunks=chunks)
        assert tuple(archive.read().v.encoding["preferred_chunks"].values()) == shape


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        (dict(bounds={"temp": {"abs": 1}}), ValueError, "'temp' matches no variable"),
        (dict(bounds={"temp": "exact"}), ValueError, "'temp' matches no variable"),
        (dict(bounds={"count": {"abs": 1}}), ValueError, "always stay exact"),
        (dict(bounds={"y*": {"abs": 1}}), ValueError, "always stay exact"),
        (dict(bounds={"*": {"abs": 1}, "t": "exact"}), ValueError, "put it first"),
        (dict(bounds={"t": 0.5}), ValueError, "must be 'exact'"),
        (dict(bounds={"t": {"rel": -1}}), ValueError, "at least 0"),
        (dict(bounds={"t": {"abs": True}}), TypeError, "a number"),
        (dict(coder="best"), ValueError, "fast, tight"),
        (dict(chunks={"z": 1}), ValueError, "dimensions"),
    ],
)
def test_mistakes_write_nothing(archive, options, error, words):
    with pytest.raises(error, match=words):
        archive.write(weather(), **options)
    assert not os.listdir(archive.path.parent)


@pytest.mark.parametrize(
    ("attrs", "encoding"),
    [
        *(({"scale_factor": it}, {}) for it in ([], [1, 2], "1.5", 1j, {}, 10**400)),
        ({"add_offset": "a"}, {}),
        ({"missing_value": {}}, {}),
        ({"_FillValue": 10**400}, {}),
        ({}, {"dtype": "u1", "missing_value": -9999}),
    ],
)
def test_a_malformed_attribute_is_named(tmp_path, attrs, encoding):
    dataset = xr.Dataset({"v": xr.Variable("x", [1.0, 2.0], attrs, encoding)})
    with pytest.raises(ValueError, match="cannot apply the attributes of 'v'"):
        to_netcdf(dataset, tmp_path / "a")


@pytest.mark.parametrize("text", ["[]", "[" * 100_000], ids=["list", "deep"])
def test_a_store_with_malformed_metadata_can_be_replaced(tmp_path, text):
    (tmp_path / "a/v").mkdir(parents=True)
    for name in "a/zarr.json", "a/v/zarr.json":
        (tmp_path / name).write_text(text)
    to_zarr(xr.Dataset(), tmp_path / "a", mode="w")
    assert not (tmp_path / "a/v").exists()


def test_a_failed_write_leaves_the_old_archive(archive):
    archive.write(dataset := xr.Dataset({"v": (DIMS, FIELD)}))
    archive.path.chmod(0o700)
    lazy, calls = dataset.chunk(time=5).v.data, itertools.count()

    def fail(block):
        raise OSError("the source is gone")

    for function, words in (fail, "is gone"), (lambda it: it + next(calls), "came back out of"):
        changing = xr.Dataset({"v": (DIMS, lazy.map_blocks(function, meta=FIELD[:0]))})
        with pytest.raises((OSError, RuntimeError), match=words):
            archive.write(changing)
        assert os.listdir(archive.path.parent) == ["archive"]
        xr.testing.assert_identical(archive.read(), dataset)

    # The new archive may be computed from the one that it replaces.
    with xr.open_dataset(archive.path, engine=archive.read.keywords["engine"], chunks={}) as old:
        archive.write(old + 1)
    xr.testing.assert_identical(archive.read(), dataset + 1)
    assert archive.path.stat().st_mode & 0o777 == 0o700


def test_an_archive_with_groups_is_not_replaced(archive):
    archive.write(dataset := xr.Dataset({"v": (DIMS, FIELD)}))
    engine = archive.read.keywords["engine"]
    if engine == "zarr":
        zarr_format = zarr.open_group(archive.path).metadata.zarr_format
        dataset.to_zarr(archive.path, mode="a", group="g", zarr_format=zarr_format)
    else:
        dataset.to_netcdf(archive.path, mode="a", group="g")
    for group in None, "g":
        with xr.open_dataset(archive.path, engine=engine, group=group) as old:
            for new in old, old + 1:
                with pytest.raises(FileExistsError, match=r"has the groups \['g'\]"):
                    archive.write(new)
        xr.testing.assert_identical(archive.read(group=group), dataset)


@pytest.mark.parametrize("failing", [{"new"}, {"new", "old"}], ids=["swap", "swap and return"])
def test_a_failed_rename_keeps_the_old_store(tmp_path, monkeypatch, failing):
    to_zarr(dataset := xr.Dataset({"v": (DIMS, FIELD)}), tmp_path / "a")
    rename = Path.rename

    def rename_or_fail(path, target):
        if path.name[-3:] in failing:
            raise OSError("the disk is gone")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", rename_or_fail)
    with pytest.raises(OSError, match="is gone") as raised:
        to_zarr(dataset + 1, tmp_path / "a", mode="w")
    [kept] = tmp_path.iterdir()
    assert str(kept) in raised.value.__notes__[0] if "old" in failing else kept.name == "a"
    xr.testing.assert_identical(xr.load_dataset(kept, engine="zarr"), dataset)


def test_only_a_zarr_store_is_replaced_and_only_when_asked(tmp_path):
    dataset = xr.Dataset({"v": (DIMS, FIELD)})
    to_zarr(dataset, tmp_path / "a")
    with pytest.raises(FileExistsError, match="mode='w'"):
        to_zarr(dataset, tmp_path / "a")
    with pytest.raises(FileExistsError, match="not a Zarr store"):
        to_zarr(dataset, tmp_path, mode="w")
    with pytest.raises(ValueError, match="not a file"):
        to_netcdf(dataset, tmp_path)
    with pytest.raises(TypeError, match="to_dataset"):
        to_netcdf(dataset.v, tmp_path / "b")


def test_a_store_object_must_be_empty_and_is_left_so_by_an_error():
    store, dataset = zarr.storage.MemoryStore(contents := {}), xr.Dataset({"v": (DIMS, FIELD)})
    with pytest.raises(ValueError, match="matches no"):
        to_zarr(dataset, store, bounds={"w": "exact"})
    assert not contents
    to_zarr(dataset, store, bounds={"v": {"abs": 0.1}})
    with pytest.raises(FileExistsError):
        to_zarr(dataset, store)
    assert_within(xr.open_zarr(store).v.values, FIELD, 0.1)


def test_the_report_has_the_true_sizes_and_prints(tmp_path):
    dataset = xr.Dataset({"v": (DIMS, FIELD), "w": (DIMS, FIELD)})
    report = to_netcdf(dataset, tmp_path / "a.nc", bounds={"v": {"abs": 0.5}})
    assert 0 < (tmp_path / "a.nc").stat().st_size - report["v"].nbytes - report["w"].nbytes < 20_000
    head, lossy, exact = (line.split() for line in str(report).splitlines())
    assert (head[0], lossy[0], lossy[3], exact[3:]) == ("variable", "v", "0.5", ["exact", "0"])


def test_dask_workers_in_other_processes(tmp_path):
    source = """
import dask.array as da, distributed, warpfuse.xarray, xarray as xr
options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
    values = da.sin(da.arange(360_000, chunks=45_000) / 500).reshape(8, 150, 300)
    dataset = xr.Dataset({"v": (("t", "y", "x"), values)})
    for write, path in (warpfuse.xarray.to_netcdf, "a.nc"), (warpfuse.xarray.to_zarr, "a.zarr"):
        stored = write(dataset, path, bounds={"v": {"rel": 1e-3}})["v"]
        assert stored.ratio > 8 and 0 < stored.max_error <= 2e-3, stored
"""
    run_python(source, cwd=tmp_path)
