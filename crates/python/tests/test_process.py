"""Importing, forking, threads, the choice of a device, a want of memory and Ctrl-C."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import HERE, run, run_python, smooth

import warpfuse

ON_TWO_CORES = {"WARPFUSE_DEVICE": "cpu", "RAYON_NUM_THREADS": "2"}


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


def test_forked_children_work_after_the_parent_has_started_its_threads(tmp_path):
    source = """
import multiprocessing, os, sys, numpy, warpfuse
values = numpy.sin(numpy.arange(5e6)).reshape(-1, 1000)
def every_call(_):
    path = f"{sys.argv[1]}/{os.getpid()}.wf"
    warpfuse.save(path, values, rel=0.01)
    frames = [warpfuse.compress(view, rel=0.01) for view in (values, values[:, ::2])]
    arrays = [warpfuse.decompress(frames[0], region=box) for box in (None, slice(1, 900))]
    arrays += [warpfuse.load(path, region=box) for box in (None, slice(1, 900))]
    return frames, [array.sum() for array in arrays]
expected = every_call(None)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(every_call, range(2)).get(120) == [expected] * 2
"""
    run_python(source, tmp_path)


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


@pytest.mark.parametrize(
    "call",
    [
        "warpfuse.compress(values, rel=1e-9) == frame",
        "numpy.array_equal(warpfuse.decompress(frame)[::99], values[::99])",
        "numpy.array_equal(warpfuse.decompress(frame, region=slice(1, None))[98::99], values[99::99])",
        "warpfuse.save(path + '2', values, rel=1e-9) is None",
        "numpy.array_equal(warpfuse.load(path)[::99], values[::99])",
        "numpy.array_equal(warpfuse.load(path, region=slice(1, None))[98::99], values[99::99])",
    ],
    ids=["compress", "decompress", "decompress a region", "save", "load", "load a region"],
)
def test_a_want_of_memory_is_an_error_wherever_it_strikes(large_file, call):
    source = f"""
import resource, sys, numpy, warpfuse
path = sys.argv[1]
values, frame = numpy.load(path + ".npy"), open(path + ".frame", "rb").read()
for n_failures, room in enumerate(range(3 << 20, 1 << 30, 5 << 20)):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room, resource.RLIM_INFINITY))
    try:
        assert {call}
        break
    except MemoryError:
        pass
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
else:
    sys.exit("it never had enough")
assert n_failures > 3
"""
    run_python(source, large_file, env=os.environ | ON_TWO_CORES)


def test_a_call_never_takes_the_last_of_the_memory_and_aborts():
    """Each limit gets a new process, in which the threads are still to be started."""
    source = """
import os, resource, numpy, warpfuse
values, outcomes = numpy.random.default_rng(0).random((500, 1000), numpy.float32), set()
for room in range(3 << 20, 16 << 20, 100 << 10):
    if os.fork() == 0:
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + room, resource.RLIM_INFINITY))
        try:
            warpfuse.compress(values, rel=1e-9)
        except MemoryError:
            os._exit(3)
        os._exit(0)
    outcomes.add(os.waitstatus_to_exitcode(os.wait()[1]))
assert outcomes == {0, 3}, outcomes
"""
    run_python(source, env=os.environ | ON_TWO_CORES | {"RAYON_NUM_THREADS": "1"})


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    """Two segments of noise under a bound that keeps every bit, with its values and its frame."""
    path = tmp_path_factory.mktemp("large") / "a.wf"
    values = np.random.default_rng(0).random((10_000, 1000), np.float32) + 1
    warpfuse.save(path, values, rel=1e-9)
    np.save(f"{path}.npy", values)
    path.with_name("a.wf.frame").write_bytes(warpfuse.compress(values, rel=1e-9))
    return path


CTRL_C = """
import os, signal, sys, time, numpy, pytest, warpfuse
signal.signal(signal.SIGALRM, signal.default_int_handler)
path = sys.argv[1] + "/a.wf"
"""


@pytest.mark.parametrize("bound", ["abs", "rel"])
def test_ctrl_c_stops_a_save_and_leaves_the_old_file(tmp_path, bound):
    source = f"""
warpfuse.save(path, [1, 2])
terabyte = numpy.broadcast_to(numpy.arange(2.0**17), (2**20, 2**17))
signal.setitimer(signal.ITIMER_REAL, 0.5)
start = time.process_time()
with pytest.raises(KeyboardInterrupt):
    warpfuse.save(path, terabyte, {bound}=0.1)
assert time.process_time() - start < 5
assert os.listdir(sys.argv[1]) == ["a.wf"] and warpfuse.load(path).tolist() == [1, 2]
"""
    run_python(CTRL_C + source, tmp_path, env=os.environ | ON_TWO_CORES)


def test_ctrl_c_stops_a_load(tmp_path):
    source = """
warpfuse.save(path, numpy.zeros(2**28))
signal.setitimer(signal.ITIMER_REAL, 0.05)
with pytest.raises(KeyboardInterrupt):
    warpfuse.load(path)
peak_kib = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
assert peak_kib < 2**20, "it went on to write half of the 2 GiB"
"""
    run_python(CTRL_C + source, tmp_path, env=os.environ | ON_TWO_CORES)
