"""Importing, forking, threads and the choice of a device."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import HERE, run, run_python, smooth

import warpfuse


@pytest.fixture
def with_driver(fake_driver):
    return os.environ | {"LD_PRELOAD": str(fake_driver), "WARPFUSE_DEVICE": "auto"}


def test_the_device_path_under_a_fake_driver(with_driver):
    arguments = ("-q", "-p", "no:cacheprovider", HERE / "on_fake_gpu.py")
    run(sys.executable, "-m", "pytest", *arguments, env=with_driver)


def test_importing_starts_no_driver_and_no_thread(with_driver):
    source = """
import ctypes, os, sys, numpy
n_threads = len(os.listdir("/proc/self/task"))
import warpfuse
assert len(os.listdir("/proc/self/task")) == n_threads
assert not {"torch", "cupy", "zarr"} & sys.modules.keys()
warpfuse.compress(numpy.zeros(100))
assert ctypes.c_int.in_dll(ctypes.CDLL("libcuda.so.1"), "n_inits").value == 0
"""
    run_python(source, env=with_driver)


def test_without_nvrtc_auto_warns_once_and_cuda_says_why(with_driver):
    source = """
import os, numpy, pytest, warpfuse
values = numpy.arange(1e6)
with pytest.warns(RuntimeWarning, match="cuda13") as warnings:
    assert (warpfuse.decompress(warpfuse.compress(values)) == values).all()
assert len(warnings) == 1
os.environ["WARPFUSE_DEVICE"] = "cuda"
with pytest.raises(RuntimeError, match="/nowhere"):
    warpfuse.compress(values)
"""
    run_python(source, env=with_driver | {"WARPFUSE_NVRTC": "/nowhere"})


def test_forked_children_work_after_the_parent_has_started_its_threads():
    source = """
import multiprocessing, numpy, warpfuse
values = numpy.sin(numpy.arange(1e6))
def compress(_):
    return warpfuse.compress(values, abs=0.01)
frame = compress(None)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(compress, range(4)).get(60) == [frame] * 4
"""
    run_python(source)


def test_threads_get_the_bytes_of_a_serial_run():
    fields = [smooth(300, 300 + extra) for extra in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(warpfuse.compress, fields)) == list(map(warpfuse.compress, fields))


def test_the_gil_is_released():
    field, go, seen = smooth(2048, 2048), threading.Event(), []
    other = threading.Thread(target=lambda: seen.append(go.wait()))
    interval = sys.getswitchinterval()
    # With so long an interval, the other thread runs only if this one lets go.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(warpfuse.compress(field, abs=0.01) and seen for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    ("choice", "error", "words"),
    [("gpu", ValueError, "choose from auto"), ("cuda:99", RuntimeError, "driver")],
)
def test_a_device_that_cannot_be_had(monkeypatch, choice, error, words):
    monkeypatch.setenv("WARPFUSE_DEVICE", choice)
    with pytest.raises(error, match=words):
        warpfuse.compress(smooth(10))
