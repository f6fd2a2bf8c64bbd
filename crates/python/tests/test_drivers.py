"""Drivers and GPUs that fail or differ. Each test has a process of its own, on `fake_driver.c`."""

import pytest
from support import HERE, run_python

OUT_OF_MEMORY, STUB_LIBRARY, ASSERT, UNKNOWN = 2, 34, 710, 999

START = """
import os, sys, threading, warnings
import ctypes as c, numpy as np, pytest, warpfuse
from on_fake_gpu import DRIVER, FIELD, Kernels, counter, on_gpu
from support import smooth
LARGE = smooth(1024, 512)
"""


@pytest.fixture
def check(with_driver, tmp_path):
    return lambda source: run_python(START + source, tmp_path / "a.wf", env=with_driver, cwd=HERE)


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        ("init", UNKNOWN, "cuInit"),
        ("load", OUT_OF_MEMORY, "cuModuleLoadDataEx"),
        ("load", ASSERT, "cuModuleLoadDataEx"),
        ("allocation", OUT_OF_MEMORY, "out of memory"),
        ("launch", ASSERT, "cuLaunchKernel"),
    ],
)
def test_the_cpu_stands_in_for_a_broken_or_full_gpu_with_one_warning(check, call, status, words):
    check(f"""
counter("{call}_status").value = {status}
with pytest.warns(RuntimeWarning, match="{words}") as caught:
    for _ in range(2):
        warpfuse.save(sys.argv[1], LARGE)
        assert np.array_equal(warpfuse.load(sys.argv[1]), LARGE)
        assert np.array_equal(warpfuse.decompress(warpfuse.compress(LARGE)), LARGE)
assert len(caught) == 1
os.environ["WARPFUSE_DEVICE"] = "cuda"
with pytest.raises({"MemoryError" if status == OUT_OF_MEMORY else "RuntimeError"}):
    warpfuse.compress(LARGE)
""")


@pytest.mark.parametrize(("status", "n_launches"), [(OUT_OF_MEMORY, 3), (ASSERT, 1)])
def test_a_full_gpu_is_tried_again_but_a_broken_one_is_not(check, status, n_launches):
    check(f"""
counter("launch_status").value = {status}
for _ in range(3):
    warpfuse.compress(LARGE)
assert counter("n_launches").value == {n_launches}
""")


def test_auto_starts_a_gpu_only_once_that_would_have_paid(check):
    check(f"""
os.environ.update(WARPFUSE_DEVICE="auto", RAYON_NUM_THREADS="1", WARPFUSE_CACHE="off")
counter("init_status").value = {STUB_LIBRARY}
zeros, nbytes = np.zeros(1 << 24, np.float32), 0
while not counter("n_inits").value and nbytes < 1 << 32:
    warpfuse.compress(zeros, coder="tight")
    nbytes += zeros.nbytes
assert 1 << 30 < nbytes < 1 << 32
""")


def test_a_toolkits_stub_is_no_driver_and_no_cause_for_a_warning(check):
    check(f"""
counter("init_status").value = {STUB_LIBRARY}
warnings.simplefilter("error")
assert np.array_equal(warpfuse.decompress(warpfuse.compress(LARGE)), LARGE)
""")


@pytest.mark.parametrize(("capability", "start"), [(109, b"\x7fELF"), (990, b"//")])
def test_a_gpu_that_is_newer_than_nvrtc_gets_a_cubin_or_else_ptx(check, capability, start):
    check(f"""
counter("capability").value = {capability}
kernels = Kernels()
assert bytes(kernels.compress(on_gpu(FIELD), abs=0.01)) == kernels.frame
assert (c.c_char * 1024).in_dll(DRIVER, "image").value.startswith({start})
""")


@pytest.mark.parametrize("is_shared", [False, True])
def test_memory_outlasts_queued_work_though_the_driver_frees_without_waiting(check, is_shared):
    check(f"""
counter("freeing_waits").value = 0
frame = Kernels().compress(on_gpu(FIELD), abs=0.01)
if {is_shared}:
    frame.__dlpack__()
n_frees, counter("is_busy").value = counter("n_frees").value, 1
del frame
assert (counter("n_frees").value, counter("n_frees_while_busy").value) == (n_frees + 1, 0)
""")


def test_nothing_disturbs_the_capture_of_another_stream(check):
    check("""
kernels = Kernels()
frames = [kernels.compress(on_gpu(FIELD), abs=0.01).__dlpack__() for _ in range(2)]
counter("is_other_capturing").value = 1
n_frees, counter("is_busy").value = counter("n_frees").value, 1
frames.pop()
other = threading.Thread(target=frames.pop)
other.start()
other.join()
assert (counter("n_frees").value, counter("n_frees_while_busy").value) == (n_frees + 2, 0)

assert bytes(kernels.compress(on_gpu(FIELD), abs=0.02)) == kernels.frame
assert counter("n_capture_faults").value == 0
assert DRIVER.cuStreamSynchronize() != 0, "the thread has its own mode back"
""")
