"""The system's nccopy and h5repack, on NOAA's ocean climatology. The wheels judge their output."""

import os
import re
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

import warpfuse.xarray

OCEAN = Path("/usr/share/ferret-vis/data/levitus_climatology.cdf")
MANUAL = Path(__file__).parents[3] / "docs/hdf5.md"
FIELDS = ("TEMP", "SALT")


def argument(tool, options="TEMP SALT --abs 0.01 --coder tight"):
    return f'"$(python -m warpfuse.hdf5 {tool} {options})"'


def check(path, bound=0.01):
    """Each reader finds the fields within the bound, and all else as it was."""
    with netCDF4.Dataset(OCEAN) as old, netCDF4.Dataset(path) as new, h5py.File(path) as raw:
        assert vars(new) == vars(old) and new.variables.keys() == old.variables.keys()
        for name, original in old.variables.items():
            expected, found = original[:], new[name][:]
            assert vars(new[name]) == vars(original)
            assert np.array_equal(np.ma.getmask(found), np.ma.getmask(expected))
            assert np.abs(found.astype("f8") - expected).max() <= bound * (name in FIELDS)
            assert np.array_equal(raw[name][:], found.data)
        for name in FIELDS:
            assert old[name][:].mask.mean() > 0.4
            assert raw[name].id.get_storage_size() < raw[name].nbytes / 6
    for engine in "netcdf4", "h5netcdf":
        found, expected = xr.load_dataset(path, engine=engine), xr.load_dataset(OCEAN)
        xr.testing.assert_allclose(found, expected, rtol=0, atol=bound)


def test_nccopy_compresses_and_then_rechunks_with_no_more_error(shell):
    shell(f"nccopy -4 -F {argument('nccopy')} {OCEAN} a.nc")
    check("a.nc")
    shell("nccopy -c ZAXLEVITR/10,YAXLEVITR/96,XAXLEVITR/128 a.nc b.nc")
    check("b.nc")
    assert "TEMP:_ChunkSizes = 10, 96, 128" in shell("ncdump -hs b.nc")


def test_h5repack_replaces_shuffle_and_deflate_and_then_rechunks(shell):
    shell(f"nccopy -4 -d1 -s {OCEAN} deflated.nc")
    shell(f"h5repack -f {argument('h5repack')} deflated.nc a.nc")
    check("a.nc")
    shell("h5repack -l TEMP:CHUNK=10x96x128 a.nc b.nc")
    check("b.nc")
    shell("h5diff --delta=0.01 deflated.nc b.nc /TEMP")


def test_the_manuals_commands(shell):
    shell(f"nccopy -4 {OCEAN} in.nc")
    examples = re.findall(r"^```sh\n(.*?)^```", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
    shell("unset HDF5_PLUGIN_PATH\n" + "".join(it for it in examples if "nccopy" in it))
    check("out.nc")
    check("repacked.nc")


def test_the_tools_read_an_archive_from_xarray(shell):
    bounds = {name: {"abs": 0.01} for name in FIELDS}
    warpfuse.xarray.to_netcdf(xr.open_dataset(OCEAN), "a.nc", bounds=bounds, coder="max")
    shell("nccopy -F '*,none' a.nc plain.nc")
    found, expected = xr.load_dataset("plain.nc"), xr.load_dataset(OCEAN)
    xr.testing.assert_allclose(found, expected, rtol=0, atol=0.01)
    assert found.TEMP.attrs == expected.TEMP.attrs
    assert os.path.getsize("a.nc") < OCEAN.stat().st_size / 10
    assert "could add to their error" in shell("nccopy a.nc again.nc", fails=True)


@pytest.mark.parametrize(
    ("fill", "reach"), [(-1, 5), (0, 5), (0.123, 1), (99.9, 120), (-999.9, 4000)]
)
def test_copies_keep_a_fill_that_lies_among_the_values(shell, fill, reach):
    values = np.random.default_rng(0).uniform(-reach, reach, (100, 100)).astype("f4")
    values[:9], bound = np.nan, 0.013 * reach
    dataset = xr.Dataset({"v": (("y", "x"), values)})
    dataset.v.encoding["_FillValue"] = np.float32(fill)
    dataset.to_netcdf("plain.nc")
    warpfuse.xarray.to_netcdf(dataset, "a.nc", bounds={"v": {"abs": bound}})
    shell("nccopy a.nc b.nc; nccopy -c y/32,x/32 b.nc c.nc; h5repack -l v:CHUNK=48x48 c.nc d.nc")
    filtered = argument("nccopy", f"v --abs {bound} --input plain.nc")
    shell(f"nccopy -F {filtered} plain.nc e.nc; nccopy e.nc f.nc")
    for name in "bcdef":
        found = xr.load_dataset(f"{name}.nc").v.values
        assert np.array_equal(np.isnan(found), np.isnan(values))
        assert 0 < np.nanmax(np.abs(found.astype("f8") - values)) <= bound


@pytest.mark.parametrize("tool", ["nccopy", "h5repack"])
def test_the_helper_declares_the_fills_of_the_input(shell, tool):
    values = np.random.default_rng(0).uniform(-1, 1, (100, 100)).astype("f4")
    values[:9], values[9:20] = 0.123, -0.321
    with netCDF4.Dataset("in.nc", "w") as file:
        dimensions = [file.createDimension(name, 100) for name in "yx"]
        variable = file.createVariable("v", "f4", dimensions, fill_value=0.123)
        variable[:], variable.missing_value = values, np.float32(-0.321)
    flag = "-F" if tool == "nccopy" else "-f"
    shell(f"{tool} {flag} {argument(tool, 'v --abs 0.1 --input in.nc')} in.nc out.nc")
    with netCDF4.Dataset("in.nc") as old, netCDF4.Dataset("out.nc") as new:
        assert np.array_equal(new["v"][:].mask, old["v"][:].mask)
        assert 0 < np.abs(new["v"][:] - old["v"][:]).max() <= 0.1


def test_the_helper_refuses_what_nccopy_would_ignore(shell):
    shell(f"nccopy -4 -d1 {OCEAN} in.nc")
    helper = "python -m warpfuse.hdf5 nccopy --abs 1 --input in.nc"
    assert "would ignore" in shell(f"{helper} TEMP", fails=True)
    assert "not found" in shell(f"{helper} TEMPERATURE", fails=True)


def test_h5repack_says_why_it_did_not_shuffle_and_compress(shell):
    shell(f"nccopy -4 {OCEAN} in.nc")
    said = shell(f"h5repack -f TEMP:SHUF -f {argument('h5repack', 'TEMP --abs 1')} in.nc out.nc")
    assert "shuffle comes first" in said
    shell("h5diff in.nc out.nc /TEMP")


def test_a_damaged_chunk_fails_with_its_cause(shell):
    shell(f"nccopy -4 -F {argument('nccopy')} {OCEAN} a.nc")
    with h5py.File("a.nc") as file:
        at = file["TEMP"].id.get_chunk_info(0).byte_offset + 1000
    damaged = bytearray(Path("a.nc").read_bytes())
    damaged[at] ^= 1
    Path("a.nc").write_bytes(damaged)
    assert "fails its checksum" in shell("ncdump -v TEMP a.nc", fails=True)


def test_valgrind_finds_no_fault_as_chunks_are_read_written_and_refused(shell):
    values = np.random.default_rng(0).uniform(0, 99, (9, 13))
    types = (">f8", "c8", "f4", "i2", "S3")
    with h5py.File("in.h5", "w") as file:
        for name in (*types, "worn"):
            data = values.astype(name if name in types else "f4")
            ours = warpfuse.hdf5.Filter(abs=0.01 if data.dtype.kind in "fc" else 0)
            # The chunks reach past both edges, and so have padding.
            file.create_dataset(name, data=data, chunks=(5, 8), **ours)
        file.flush()
        _, chunk = file["worn"].id.read_direct_chunk((5, 8))
        file["worn"].id.write_direct_chunk((5, 8), chunk[:-1])
    # The filter's threads live until the program ends, so their storage counts as possibly lost.
    leaks = "--leak-check=full --show-leak-kinds=definite,indirect"
    # The datasets are copied in the order of their names, so the damaged one is the last.
    repack = "h5repack -l CHUNK=4x6 in.h5 out.h5"
    valgrind = f"valgrind --quiet --read-inline-info=no --log-file=faults {leaks}"
    said = shell(f"{valgrind} {repack}", fails=True)
    assert "fails its checksum" in said and Path("faults").read_text() == ""
    with h5py.File("in.h5") as old, h5py.File("out.h5") as new:
        for name in types:
            assert new[name].chunks == (4, 6) and np.array_equal(new[name][:], old[name][:])
            assert new[name].id.get_create_plist().get_filter(0)[0] == warpfuse.hdf5.FILTER_ID
