"""The wheel, in an environment of its own that is never activated."""

import os
import runpy
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import assert_within, run


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    """Has the wheel, and a link to NumPy in place of a download."""
    prefix = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    pip = (sys.executable, "-m", "pip", "--python", prefix / "bin/python")
    run(*pip, "install", "--no-index", "--no-deps", wheel)
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (site_packages(prefix) / folder.name).symlink_to(folder)
    return prefix


def site_packages(prefix):
    return next(prefix.glob("lib/python*/site-packages"))


def run_in(prefix, source, *arguments, **variables):
    return run(prefix / "bin/python", "-c", source, *arguments, cwd=prefix, env=variables)


def test_it_is_abi3_and_has_its_types(wheel):
    assert "-cp311-abi3-" in wheel
    assert {
        "warpfuse/py.typed",
        "warpfuse/_native.pyi",
        "warpfuse/hdf5/plugin/libwarpfuse_hdf5.so",
    } <= set(zipfile.ZipFile(wheel).namelist())


def test_the_backend_declines_a_source_distribution_as_pep_517_says(tmp_path):
    backend = runpy.run_path(Path(__file__).parents[1] / "backend/with_plugin.py")
    with pytest.raises(backend["UnsupportedOperation"], match="build a wheel"):
        backend["build_sdist"](tmp_path)


def test_its_files_and_those_of_the_command_line_open_in_each_other(prefix, cli, sample_path):
    run(cli, "compress", sample_path, "-o", prefix / "cli.wf", "--abs", "10")
    source = """
import sys, numpy, warpfuse
assert warpfuse.__file__.startswith(sys.prefix)
sample = numpy.load(sys.argv[1])
assert len(warpfuse.compress(sample, abs=10)) < sample.nbytes / 4
warpfuse.save("python.wf", sample, abs=10)
numpy.save("from_cli.npy", warpfuse.load("cli.wf"))
"""
    run_in(prefix, source, sample_path)
    run(cli, "decompress", prefix / "python.wf", "-o", prefix / "from_python.npy")
    for name in "from_cli.npy", "from_python.npy":
        assert_within(np.load(prefix / name), np.load(sample_path), 10)


def test_it_finds_nvrtc_where_an_extra_puts_it(prefix, fake_driver):
    library = Path(os.environ.get("WARPFUSE_NVRTC") or pytest.skip("WARPFUSE_NVRTC is not set"))
    folder = site_packages(prefix) / "nvidia/cu13/lib"
    folder.parent.mkdir(parents=True)
    folder.symlink_to(library if library.is_dir() else library.parent)
    # The fake driver runs no kernel, so a call gets as far as finding that nothing was written.
    source = """
import numpy, warpfuse
try:
    warpfuse.compress(numpy.zeros(10, numpy.uint8))
except ValueError as error:
    print(error)
"""
    variables = dict(LD_PRELOAD=fake_driver, WARPFUSE_DEVICE="cuda", WARPFUSE_CACHE="off")
    assert "no call has written this status" in run_in(prefix, source, **variables)
