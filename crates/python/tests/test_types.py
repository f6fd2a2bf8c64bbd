"""Booleans, and the floats and integers of 8 bits or fewer, against NumPy and ml_dtypes."""

import json

import ml_dtypes
import numpy as np
import pytest
import safetensors
from producer import Producer
from support import OLD_FILE, assert_same_bits, old_arrays, run, run_python

import warpfuse

# DLPack's code for each.
CODES = {
    "bool": 6,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
FLOAT8 = [name for name in CODES if name != "bool"]
FOUR_BITS = ["int4", "uint4", "float4_e2m1fn"]
BITS = np.random.default_rng(0).permutation(np.arange(40 * 70)).astype(np.uint8).reshape(40, 70)


def values_of(name):
    """Every value of the type."""
    if name == "bool":
        return BITS % 3 == 0
    return (BITS % 16 if name in FOUR_BITS else BITS).view(getattr(ml_dtypes, name))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.wf"


@pytest.mark.parametrize("coder", ["fast", "tight", "max"])
@pytest.mark.parametrize("name", CODES)
def test_a_frame_keeps_the_type_and_every_bit(name, coder):
    values = values_of(name)
    for x in values, values.T, values[::-2, 3:], values[0, 0, ...], values[:0]:
        frame = warpfuse.compress(x, coder=coder)
        assert (warpfuse.info(frame).dtype, warpfuse.info(frame).shape) == (name, x.shape)
        assert_same_bits(warpfuse.decompress(frame), x)
    frame = warpfuse.compress(values, coder=coder)
    assert_same_bits(warpfuse.decompress(frame, region=np.s_[3:9, 5]), values[3:9, 5])
    assert_same_bits(warpfuse.decompress(frame, out=np.empty_like(values, order="F")), values)
    with pytest.raises(ValueError, match=f"are {name}, but out holds uint8"):
        warpfuse.decompress(frame, out=np.empty_like(BITS))


@pytest.mark.parametrize("name", FLOAT8)
def test_each_bit_pattern_has_the_value_that_ml_dtypes_gives(name):
    """A header holds a fill as bits, and `info` gives their value."""
    dtype = getattr(ml_dtypes, name)
    patterns = np.arange(256, dtype=np.uint8).view(dtype)
    one, two = (bytearray(warpfuse.compress(patterns[:0], fill=fill)) for fill in (1, 2))
    [at] = [at for at in range(len(one)) if one[at] != two[at]]
    for bits, expected in enumerate(patterns.astype(np.float32).tolist()):
        one[at] = bits
        assert repr(warpfuse.info(one).fill) == repr(expected)


def test_batches_mix_the_types():
    arrays = [values_of(name) for name in CODES]
    frames = warpfuse.compress_many(arrays)
    assert frames == [warpfuse.compress(x) for x in arrays]
    for found, expected in zip(warpfuse.decompress_many(frames), arrays):
        assert_same_bits(found, expected)


@pytest.mark.parametrize("name", CODES)
def test_the_calls_that_do_not_wait(name):
    values = values_of(name)
    buffer = np.empty(warpfuse.max_frame_nbytes(values.shape, values.dtype), np.uint8)
    nbytes = warpfuse.frame_nbytes(warpfuse.compress_into(values, buffer))
    assert buffer[:nbytes].tobytes() == warpfuse.compress(values)
    warpfuse.decompress_into(buffer, out := np.empty_like(values))
    assert_same_bits(out, values)


def test_a_name_of_a_type_needs_no_import_of_ml_dtypes():
    source = "import warpfuse; print(warpfuse.max_frame_nbytes([9], 'float8_e4m3fn'))"
    assert int(run_python(source)) == warpfuse.max_frame_nbytes([9], ml_dtypes.float8_e4m3fn)


@pytest.mark.parametrize(("name", "code"), CODES.items())
def test_dlpack(name, code):
    values = values_of(name)
    bits = values.view(np.uint8)
    frame = warpfuse.compress(Producer(bits, code=code))
    assert frame == warpfuse.compress(values)
    out = warpfuse.decompress(frame, out=Producer(np.zeros_like(bits), code=code))
    assert_same_bits(out.array, bits)


@pytest.mark.parametrize("name", [*CODES, *FOUR_BITS])
def test_a_file_keeps_the_type_and_takes_no_bound(name, path):
    values = values_of(name)
    with pytest.raises(ValueError, match="no error bound"):
        warpfuse.save(path, values, abs=0.5)
    warpfuse.save(path, {"a": values, "t": values.T}, rel=0.5)
    assert (warpfuse.info(path)["a"].dtype, warpfuse.info(path)["a"].abs) == (name, 0)
    assert_same_bits(warpfuse.load(path)["a"], values)
    assert_same_bits(warpfuse.load(path, "t", region=np.s_[3:9, 5]), values.T[3:9, 5])
    assert_same_bits(warpfuse.load(path, "t", out=np.empty((70, 40), values.dtype)), values.T)


@pytest.mark.parametrize("name", CODES)
def test_a_frame_takes_no_bound(name):
    with pytest.raises(ValueError, match="no error bound"):
        warpfuse.compress(values_of(name), abs=0.5)


@pytest.mark.parametrize("name", FOUR_BITS)
def test_a_frame_refuses_four_bits(name):
    with pytest.raises(TypeError, match=f"a frame cannot hold {name}: save it to a file"):
        warpfuse.compress(values_of(name))


@pytest.mark.parametrize("code", [0, 1, 17])
def test_four_bits_that_dlpack_packs_across_values_are_refused(code, path):
    with pytest.raises(TypeError, match="1 × 4 bits"):
        warpfuse.save(path, Producer(BITS, code=code, bits=4))


def test_pairs_of_four_bit_floats_are_kept_as_bytes(cli, path):
    pairs = dict(code=17, bits=4, lanes=2)
    warpfuse.save(path, {"w": Producer(BITS, **pairs)})
    assert warpfuse.info(path)["w"].dtype == "float4_e2m1fn_x2"
    out = warpfuse.load(path, "w", out=Producer(np.zeros_like(BITS), **pairs))
    assert_same_bits(out.array, BITS)
    with pytest.raises(TypeError, match="only PyTorch holds"):
        warpfuse.load(path)

    run(cli, "decompress", path, "-o", back := path.with_suffix(".safetensors"))
    header = json.loads(back.read_bytes()[8 : -BITS.size])
    assert header == {"w": dict(dtype="F4", shape=[40, 140], data_offsets=[0, BITS.size])}


def test_numpy_reads_the_booleans_that_the_command_line_writes(cli, path):
    np.save(original := path.with_suffix(".npy"), mask := np.asfortranarray(values_of("bool")))
    run(cli, "compress", original, "-o", path)
    assert_same_bits(warpfuse.load(path), mask)
    run(cli, "decompress", path, "-o", back := path.with_name("back.npy"))
    assert back.read_bytes() == original.read_bytes()


def test_safetensors_reads_what_the_command_line_writes(cli, path):
    arrays = old_arrays()
    warpfuse.save(path, arrays)
    types = ["BOOL", "F8_E4M3", "F8_E4M3FNUZ", "F8_E5M2", "F8_E5M2FNUZ", "F8_E8M0"]
    for archive in path, OLD_FILE:
        run(cli, "decompress", archive, "--force", "-o", back := path.with_suffix(".safetensors"))
        found = dict(safetensors.deserialize(back.read_bytes()))
        for (name, values), dtype in zip(arrays.items(), types, strict=True):
            assert found[name] == dict(dtype=dtype, shape=[40, 70], data=values.tobytes())
        run(cli, "verify", back, archive)


def test_a_file_that_holds_these_types_as_bytes_opens_with_its_types():
    assert OLD_FILE.read_bytes().count(b"warpfuse.type") == len(old_arrays())
    loaded = warpfuse.load(OLD_FILE)
    with warpfuse.open(OLD_FILE) as file:
        for name, values in old_arrays().items():
            assert_same_bits(loaded[name], values)
            assert file[name].info.dtype == name
            assert_same_bits(file[name][3:9, 5], values[3:9, 5])
            assert_same_bits(file[name].read(out=np.empty_like(values, order="F")), values)
