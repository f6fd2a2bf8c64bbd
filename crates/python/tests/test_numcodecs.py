"""The numcodecs codec, in Zarr format 2."""

import json
import pickle

import numpy as np
import pytest
from support import assert_same_bits, assert_within, run_python, smooth

zarr = pytest.importorskip("zarr")
numcodecs = pytest.importorskip("numcodecs")

FIELD = 300 + 20 * smooth(10, 70, 90)


def codec(**configuration):
    return numcodecs.get_codec({"id": "warpfuse", **configuration})


def create(store, values, compressor, **options):
    options = dict(chunks=(4, 32, 64), compressors=compressor, zarr_format=2) | options
    array = zarr.create_array(store, shape=values.shape, dtype=values.dtype, **options)
    array[:] = values
    return array


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("dtype", "named"), [("f4", None), ("f8", None), (">f4", ">f4")])
def test_it_keeps_the_bound(tmp_path, order, dtype, named):
    values = FIELD.astype(dtype)
    array = create(tmp_path, values, codec(abs=0.01, dtype=named), order=order)
    assert_within(zarr.open_array(tmp_path)[:].astype(dtype), values, 0.01)
    assert array.nbytes_stored() < values.nbytes / 2


def test_integers_take_a_bound_once_their_type_is_named():
    values = (100 * FIELD).astype("i4")
    with pytest.raises(TypeError, match="give dtype='<i4'"):
        create({}, values, codec(abs=5))
    assert 0 < np.abs(create({}, values, codec(abs=5, dtype="i4"))[:] - values).max() <= 5


def test_its_chunks_are_those_of_the_codec_for_format_3(tmp_path):
    settings = dict(abs=0.5, coder="tight", fill=[300.25])
    values = np.where(FIELD > 318, np.float32(-9999), FIELD)
    create(tmp_path / "2", values, pickle.loads(pickle.dumps(codec(**settings))), fill_value=0)
    serializer = {"name": "warpfuse", "configuration": settings}
    create(tmp_path / "3", values, None, zarr_format=3, serializer=serializer)
    for chunk in "0.0.0", "2.2.1":
        theirs = tmp_path / "3/c" / chunk.replace(".", "/")
        assert (tmp_path / "2" / chunk).read_bytes() == theirs.read_bytes()
    stored = json.loads((tmp_path / "2/.zarray").read_text())["compressor"]
    assert stored == {"id": "warpfuse", **settings}
    run_python("import zarr; assert zarr.open_array('2')[:].min() == -9999", cwd=tmp_path)


@pytest.mark.filterwarnings("ignore:The data type")
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["?", "i2", ">u4", ">f8", "c16", "M8[s]", "S3", "U2"])
def test_with_no_bound_any_type_is_lossless(dtype, order):
    values = FIELD.astype("i8").astype(dtype)
    assert_same_bits(create({}, values, codec(), order=order)[:].astype(dtype), values)


def test_bytes_come_back_into_out():
    for data in b"", b"some bytes" * 99:
        assert bytes(codec().decode(codec().encode(data))) == data
    out = np.empty(FIELD.shape, "f4")
    codec().decode(codec().encode(FIELD), out=out)
    assert_same_bits(out, FIELD)


@pytest.mark.parametrize("named", [None, "f4"])
def test_a_bound_is_never_applied_to_shuffled_bytes(named):
    with pytest.raises(TypeError, match="got uint8"):
        create({}, FIELD, codec(abs=2, dtype=named), filters=[numcodecs.Shuffle(4)])


@pytest.mark.parametrize(
    ("configuration", "words"),
    [
        (dict(rel=0.1), "chunk to chunk"),
        (dict(abs=-1), "at least 0"),
        (dict(abs=1, coder="max"), "write_once"),
        (dict(abs=1, dtype="?"), "no error bound"),
        (dict(abs=10**400), "too large"),
        (dict(fill=[10**400]), "too large"),
        (dict(dtype="M8[s/0]"), "one plain type"),
        (dict(dtype="f4,,"), "one plain type"),
        (dict(dtype={"names": ["a"], "formats": ["M8[s/0]"]}), "one plain type"),
    ],
)
def test_mistakes_are_found_when_it_is_made(configuration, words):
    with pytest.raises(ValueError, match=words):
        codec(**configuration)


def test_a_damaged_chunk_is_an_error():
    chunk = codec(abs=1).encode(FIELD)
    for damaged in b"", chunk[:-1], chunk[:50] + bytes([chunk[50] ^ 1]) + chunk[51:]:
        with pytest.raises(ValueError, match="checksum"):
            codec(abs=1).decode(damaged)
