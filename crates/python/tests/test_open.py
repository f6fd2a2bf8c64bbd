"""Bounds by name, attributes, file objects, outputs, and the handle of an open file."""

import gzip
import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same_bits, assert_within, smooth

import warpfuse

STATE = {"a.weight": smooth(40, 50), "a.bias": smooth(50), "b.weight": smooth(9, 8, 7).T, "n": 3}


@pytest.fixture
def path(tmp_path):
    warpfuse.save(tmp_path / "state.wf", STATE, attributes={"run": "näme", "raw": b"\xff"})
    return tmp_path / "state.wf"


def test_the_first_pattern_that_matches_gives_the_bound(path):
    bounds = {"*.bias": "exact", "b.*": {"rel": 0.1}, "*.w?ight": {"abs": 1e-4}}
    warpfuse.save(path, STATE | {"c": smooth(70)}, abs=0.5, bounds=bounds)
    found = {name: info.abs for name, info in warpfuse.info(path).items()}
    b = pytest.approx(0.1 * float(np.ptp(STATE["b.weight"])))
    assert found == {"a.weight": 1e-4, "a.bias": 0, "b.weight": b, "n": 0, "c": 0.5}
    assert_within(warpfuse.load(path, "a.weight"), STATE["a.weight"], 1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (dict(bounds={"*.bais": "exact"}), "matches no"),
        (dict(bounds={"*": {"abs": 1}, "*.bias": "exact"}), "keeps nothing exact"),
        (dict(bounds={"*": 0.1}), "must be 'exact'"),
        (dict(bounds={"*": {"abs": 0.1, "rel": 0.1}}), "not both"),
        (dict(bounds={"*": {"abs": -1}}), "at least 0"),
        (dict(bounds={"*": {"abs": True}}), "a number"),
        (dict(attributes={"warpfuse.type": "x"}), "reserved"),
        (dict(attributes={"step": 7}), "text or bytes"),
    ],
)
def test_bad_bounds_and_attributes_leave_the_old_file(path, options, words):
    before = path.read_bytes()
    with pytest.raises((ValueError, TypeError), match=words):
        warpfuse.save(path, STATE, **options)
    assert path.read_bytes() == before


def test_an_open_file_is_a_mapping_of_arrays_that_are_read_on_demand(path):
    with warpfuse.open(path) as file:
        assert (list(file), "n" in file, "m" in file) == (list(STATE), True, False)
        assert file.attributes == {"run": "näme".encode(), "raw": b"\xff"}
        array = file["b.weight"]
        assert (array.shape, array.dtype, array.info.abs) == ((7, 8, 9), "float32", 0)
        assert_same_bits(array[2, 1:5], STATE["b.weight"][2, 1:5])
        assert_same_bits(np.asarray(array), STATE["b.weight"])
        assert file["n"][()] == 3
        assert (len(array), array.ndim) == (7, 3)
        with pytest.raises(TypeError, match="None"):
            array[None]
        with pytest.raises(KeyError):
            file["m"]
    with pytest.raises(ValueError, match="closed"):
        array[0]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_a_forked_child_share_a_handle(tmp_path):
    arrays = {str(idx): smooth(9000) + idx for idx in range(50)}
    warpfuse.save(tmp_path / "a.wf", arrays)
    with warpfuse.open(tmp_path / "a.wf") as file:

        def is_right(name):
            return np.array_equal(file[name][...], arrays[name])

        in_threads = ThreadPoolExecutor(4).map(is_right, [*arrays] * 30)
        for _ in range(5):
            if (child := os.fork()) == 0:
                try:
                    signal.alarm(60)
                    os._exit(not all(map(is_right, arrays)))
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0
        assert all(in_threads)


def test_a_real_file_keeps_its_position(tmp_path):
    warpfuse.save(tmp_path / "a.wf", smooth(90_000))
    with open(tmp_path / "a.wf", "rb") as file:
        start = file.read(8)
        warpfuse.load(file)
        assert start + file.read() == (tmp_path / "a.wf").read_bytes()


def test_values_go_into_the_callers_arrays(path):
    matrix, bias = np.zeros((40, 100), np.float32), np.zeros(50, np.float32)
    out = {"a.bias": bias, "a.weight": matrix[:, ::2]}
    with pytest.raises(ValueError, match="'b.weight': out has the shape"):
        warpfuse.load(path, out=out | {"b.weight": bias})
    assert not bias.any()
    assert warpfuse.load(path, out=out) is out
    for name, array in out.items():
        assert_same_bits(array, STATE[name])

    with warpfuse.open(path) as file:
        file.read_into([("a.weight", np.s_[:, k], matrix[:, 9 - k]) for k in range(10)])
    assert_same_bits(matrix[:, 9::-1], STATE["a.weight"][:, :10])
    assert warpfuse.load(path, "a.weight", region=7, out=bias) is bias
    assert_same_bits(bias, STATE["a.weight"][7])
    for options in [dict(out=bias), dict(out=out, device="cuda"), dict(device="tpu")]:
        with pytest.raises((TypeError, ValueError), match="out|device"):
            warpfuse.load(path, **options)


class Trickle(io.RawIOBase):
    """Takes only a part of each write."""

    data = b""

    def write(self, data):
        self.data += bytes(data[:1000])
        return min(len(data), 1000)


def test_file_objects_give_and_take_the_bytes_of_a_path(path, tmp_path):
    attributes, memory, trickle = warpfuse.open(path).attributes, io.BytesIO(), Trickle()
    with gzip.open(tmp_path / "a.gz", "wb") as zipped:
        for file in [memory, trickle, zipped]:
            warpfuse.save(file, STATE, attributes=attributes)
    assert memory.getvalue() == trickle.data == path.read_bytes()
    with gzip.open(tmp_path / "a.gz") as zipped, open(path, "rb") as plain:
        for file in [memory, zipped, plain]:
            assert_same_bits(warpfuse.load(file)["b.weight"], STATE["b.weight"])
            assert warpfuse.info(file) == warpfuse.info(path) and not file.closed


def test_a_full_pipe_that_does_not_block_is_an_error():
    ends = os.pipe()
    os.set_blocking(ends[1], False)
    with open(ends[0], "rb"), open(ends[1], "wb", 0) as pipe, pytest.raises(BlockingIOError):
        warpfuse.save(pipe, np.random.default_rng(0).random(1 << 18))


def test_the_exceptions_of_a_file_object_pass_through(path):
    class Broken(io.BytesIO):
        def write(self, *_):
            raise ZeroDivisionError

        read = write

    with pytest.raises(ZeroDivisionError):
        warpfuse.save(Broken(), STATE)
    with pytest.raises(ZeroDivisionError):
        warpfuse.load(Broken(path.read_bytes()))
    with open(path) as text, pytest.raises(TypeError, match="binary"):
        warpfuse.load(text)
