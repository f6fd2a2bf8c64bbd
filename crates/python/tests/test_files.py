"""`save`, `load` and `info` of files."""

import json

import ml_dtypes
import numpy as np
import pytest
from support import assert_same_bits, assert_within, run, smooth

import warpfuse
from warpfuse._packed import PackedTensors

FIELD = smooth(12, 30, 70)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.wf"


def test_one_array(path):
    warpfuse.save(str(path), FIELD, abs=0.01, fill=-1)
    assert_within(warpfuse.load(path), FIELD, 0.01)
    info = warpfuse.info(path)
    assert (info.shape, info.dtype, info.abs, info.fill) == (FIELD.shape, "float32", 0.01, -1)
    assert info.nbytes < path.stat().st_size < FIELD.nbytes / 4


@pytest.mark.parametrize(
    "values",
    [FIELD, FIELD.T, FIELD[::-1, 1:, ::3], FIELD[0, 0, 0, ...], FIELD[:0], FIELD > 0],
    ids=["C", "Fortran", "sliced", "no axes", "empty", "bool"],
)
def test_layouts_and_their_regions(path, values):
    warpfuse.save(path, values)
    assert_same_bits(warpfuse.load(path), values)
    if values.size > 1:
        for region in [np.s_[2:9, 5:, 1:-3], np.s_[:, 4], np.s_[3:3]]:
            assert_same_bits(warpfuse.load(path, region=region), values[region])


def test_a_strided_array_of_several_segments(path):
    values = np.broadcast_to(smooth(7, 1, 1001, dtype=np.float64), (7, 700, 1001))[:, :, ::-1]
    warpfuse.save(path, values, rel=1e-3)
    assert np.abs(warpfuse.load(path) - values).max() <= warpfuse.info(path).abs


def test_named_arrays_keep_their_order_and_integers_stay_exact(path):
    arrays = {"w": FIELD, "step": np.arange(9), "b": FIELD.astype(ml_dtypes.bfloat16)}
    warpfuse.save(path, arrays, abs=0.01)
    loaded = warpfuse.load(path)
    assert [(name, array.dtype) for name, array in loaded.items()] == [
        (name, array.dtype) for name, array in arrays.items()
    ]
    assert [info.abs for info in warpfuse.info(path).values()] == [0.01, 0, 0.01]
    assert_within(loaded["w"], FIELD, 0.01)
    assert warpfuse.load(path, "step", region=np.s_[7:]).tolist() == [7, 8]
    with pytest.raises(KeyError):
        warpfuse.load(path, "other")
    with pytest.raises(ValueError, match="needs a name"):
        warpfuse.load(path, region=0)


def test_the_settings_of_a_mapping_stay_exact_under_a_bound(path):
    settings = {
        "lr": 1e-4,
        "eps": np.float32(1e-8),
        "scale": np.array([[3e-5]]),
        "betas": (0.9, 0.9999),
        "rates": [1e-4, 1e-5, 3e-5],
    }
    warpfuse.save(path, {"w": FIELD, **settings}, abs=1e-3)
    for name, value in settings.items():
        assert_same_bits(warpfuse.load(path, name), np.asarray(value))
    assert [info.abs for info in warpfuse.info(path).values()] == [1e-3, 0, 0, 0, 0, 0]


@pytest.fixture
def checkpoint(cli, path):
    """Has the command line compress a .safetensors file of `name=(type, shape, bytes)`."""

    def compress(*flags, **tensors):
        header, data = {}, b""
        for name, (dtype, shape, values) in tensors.items():
            start, data = len(data), data + values
            header[name] = dict(dtype=dtype, shape=shape, data_offsets=[start, len(data)])
        text, original = json.dumps(header).encode(), path.with_suffix(".safetensors")
        original.write_bytes(len(text).to_bytes(8, "little") + text + data)
        run(cli, "compress", original, "-o", path, *flags)

    return compress


def test_the_command_line_keeps_the_same_arrays_exact(checkpoint, path):
    lr = np.float32(1e-4).tobytes()
    w = ("F32", FIELD.shape, FIELD.tobytes())
    checkpoint("--abs", "1e-3", w=w, lr=("F32", [], lr), scale=("F32", [1], lr))
    assert [info.abs for info in warpfuse.info(path).values()] == [1e-3, 0, 0]
    assert warpfuse.load(path, "lr") == warpfuse.load(path, "scale") == np.float32(1e-4)


@pytest.mark.parametrize(
    ("stored", "dtype"),
    [
        ("F8_E4M3", ml_dtypes.float8_e4m3fn),
        ("F8_E4M3FNUZ", ml_dtypes.float8_e4m3fnuz),
        ("F8_E5M2", ml_dtypes.float8_e5m2),
        ("F8_E5M2FNUZ", ml_dtypes.float8_e5m2fnuz),
        ("F8_E8M0", ml_dtypes.float8_e8m0fnu),
        ("C64", np.complex64),
    ],
)
def test_a_checkpoint_keeps_its_types(checkpoint, path, stored, dtype):
    values = (FIELD + 1j * FIELD[::-1] if stored == "C64" else FIELD + 2).astype(dtype)
    checkpoint(
        a=(stored, values.shape, values.tobytes()), b=(stored, [], values[0, 0, 0].tobytes())
    )
    info = warpfuse.info(path)["a"]
    assert (info.shape, info.dtype) == (values.shape, values.dtype.name)
    assert_same_bits(warpfuse.load(path)["a"], values)
    assert_same_bits(warpfuse.load(path)["b"], values[0, 0, 0, ...])
    for region in np.s_[3:7, 5, 1:], np.s_[..., 2], np.s_[4:4]:
        assert_same_bits(warpfuse.load(path, "a", region=region), values[region])
    with pytest.raises(ValueError, match=f"take {values.nbytes} bytes"):
        warpfuse.load(path, "a", max_nbytes=values.nbytes - 1)


def test_four_bit_floats_are_unpacked(checkpoint, path):
    checkpoint(a=("F4", [2, 3], bytes([0x21, 0x73, 0xF9])))
    values = np.array([[0.5, 1, 1.5], [6, -0.5, -6]], ml_dtypes.float4_e2m1fn)
    assert_same_bits(warpfuse.load(path, "a"), values)
    assert_same_bits(warpfuse.load(path, "a", region=1), values[1])


def test_a_type_that_numpy_cannot_hold_is_named_and_refused(checkpoint, path):
    checkpoint(a=("F6_E2M3", [2, 2], b"abc"), b=("U8", [1], b"d"))
    info = warpfuse.info(path)["a"]
    assert (info.shape, info.dtype) == ((2, 2), "f6_e2m3")
    with pytest.raises(TypeError, match="f6_e2m3.*warpfuse decompress"):
        warpfuse.load(path)
    assert warpfuse.load(path, "b").tobytes() == b"d"


@pytest.mark.parametrize("shape", [[1] * 65, [0, 2**63], [0, 2**40, 2**40]])
def test_a_shape_that_no_array_can_have_is_ignored(shape):
    header = json.dumps({"a": {"shape": shape}}).encode()
    assert PackedTensors({"warpfuse.safetensors_header": header})._shape("a") is None


def test_the_frozen_checkpoint_loads_whole(root):
    loaded = warpfuse.load(root / "tests/frozen/checkpoint.wf")
    assert (loaded["small"].dtype, loaded["small"].shape) == (ml_dtypes.float8_e4m3fn, (4,))
    assert (loaded["nibbles"].dtype, loaded["nibbles"].shape) == (ml_dtypes.float4_e2m1fn, (2, 4))


def test_float8_is_saved_with_its_type(cli, path):
    values = FIELD.astype(ml_dtypes.float8_e5m2)
    warpfuse.save(path, {"w": values}, abs=0.1)
    assert_same_bits(warpfuse.load(path, "w"), values)
    run(cli, "decompress", path, "-o", back := path.with_suffix(".safetensors"))
    assert b'"F8_E5M2"' in back.read_bytes() and back.read_bytes().endswith(values.tobytes())


def test_a_failure_leaves_the_old_file_and_no_other(path):
    warpfuse.save(path, FIELD)
    with pytest.raises(ValueError, match="overflows"):
        warpfuse.save(path, {"a": FIELD, "b": FIELD.astype(np.float16)}, fill=1e9)
    assert list(path.parent.iterdir()) == [path]
    assert_same_bits(warpfuse.load(path), FIELD)


def test_saving_through_a_link_keeps_the_link_and_the_permissions(path):
    path.touch(0o600)
    (link := path.with_name("link.wf")).symlink_to(path)
    warpfuse.save(link, FIELD)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert_same_bits(warpfuse.load(path), FIELD)


def test_errors_name_the_path(path):
    with pytest.raises(FileNotFoundError, match=r"a\.wf"):
        warpfuse.load(path)
    with pytest.raises(FileNotFoundError, match=r"b\.wf"):
        warpfuse.save(path / "b.wf", FIELD)
    with pytest.raises(OSError, match="folder"):
        warpfuse.save(path.parent, FIELD)


@pytest.mark.parametrize("entry", [{"b": 1}, None, "text", np.array(["text"])])
def test_errors_name_the_entry(path, entry):
    with pytest.raises(TypeError, match="^'opt': "):
        warpfuse.save(path, {"w": FIELD, "opt": entry})
    with pytest.raises(ValueError, match='^"h": .*overflows'):
        warpfuse.save(path, {"w": FIELD, "h": FIELD.astype(np.float16)}, abs=0.1, fill=1e20)


def test_a_file_is_not_called_a_damaged_frame(path):
    warpfuse.save(path, FIELD)
    with pytest.raises(ValueError, match="load it as a file"):
        warpfuse.decompress(path.read_bytes())


def test_damage_is_always_an_error(path):
    warpfuse.save(path, smooth(5, 40), abs=0.01)
    intact = path.read_bytes()
    for at in range(len(intact)):
        for damaged in intact[:at], intact[:at] + bytes([intact[at] ^ 4]) + intact[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError):
                warpfuse.load(path)


@pytest.mark.parametrize("values", [FIELD, np.asfortranarray(FIELD), FIELD > 0])
def test_the_command_line_writes_the_same_file(cli, path, values):
    np.save(path.with_name("a.npy"), values)
    run(cli, "compress", path.with_name("a.npy"), "-o", path.with_name("b.wf"))
    warpfuse.save(path, values)
    assert path.read_bytes() == path.with_name("b.wf").read_bytes()


def test_a_table_is_refused(cli, root, path):
    run(cli, "compress", root / "tests/samples/flights_january.parquet", "-o", path)
    with pytest.raises(ValueError, match="not an array"):
        warpfuse.load(path)


@pytest.mark.parametrize(
    ("options", "nbytes"), [({}, 900), (dict(name="a"), 800), (dict(name="a", region=1), 80)]
)
def test_max_nbytes_limits_all_that_is_loaded(tmp_path, options, nbytes):
    path = tmp_path / "two.wf"
    warpfuse.save(path, {"a": np.zeros((10, 10)), "b": np.zeros(100, bool)})
    assert len(warpfuse.load(path, max_nbytes=nbytes, **options)) > 0
    with pytest.raises(ValueError, match=f"take {nbytes} bytes"):
        warpfuse.load(path, max_nbytes=nbytes - 1, **options)
