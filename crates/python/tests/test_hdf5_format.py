"""The HDF5 filter's parameters and chunks: as the manual defines them, damaged, and forged."""

import struct

import numpy as np
import pytest
from support import assert_same_bits, assert_within, smooth

import warpfuse

h5py = pytest.importorskip("h5py")
google_crc32c = pytest.importorskip("google_crc32c")

from warpfuse.hdf5 import FILTER_ID, Filter

FIELD = 300 + 20 * smooth(4, 32, 64)


def write(path, values=FIELD, **options):
    """Gives the dataset's parameters and its one chunk."""
    options = Filter(abs=0.01) if not options else options
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("d", data=values, chunks=values.shape, **options)
        file.flush()
        _, chunk = dataset.id.read_direct_chunk((0,) * values.ndim)
        return dataset.id.get_create_plist().get_filter(0)[2], chunk


def read(path, chunk=None):
    with h5py.File(path, "a", rdcc_nbytes=0) as file:
        if chunk is not None:
            file["d"].id.write_direct_chunk((0, 0, 0), chunk)
        return file["d"][:]


def sealed(frame):
    return frame + google_crc32c.value(frame).to_bytes(4, "little")


def packed(words):
    return struct.pack(f"<{len(words)}I", *words)


def test_the_parameters_and_the_chunk_are_as_documented(tmp_path):
    ours = Filter(abs=0.25, coder="tight", fill=[1.5, 2.5, 3.5], write_once=True)
    assert packed(ours.filter_options) == struct.pack(
        "<4B5d", 1, 1, 0x31, 0, 0.25, 0, 1.5, 2.5, 3.5
    )
    values = FIELD.astype(">f8").reshape(2, 1, 2, 32, 64)
    words, chunk = write(tmp_path / "a.h5", values, fillvalue=-7, **ours)
    expected = (1, 1, 0x37, 5, 0.25, 0, 1.5, 2.5, 3.5, -7, 4, 32, 64)
    assert packed(words) == struct.pack("<4B6d3I", *expected)
    assert chunk == sealed(chunk[:-4])
    assert warpfuse.info(chunk[:-4]).fills == (1.5, 2.5, 3.5, -7)
    assert_within(warpfuse.decompress(chunk[:-4]), FIELD.astype("f8"), 0.25)


@pytest.mark.parametrize(("dtype", "padding"), [("f4", 0), (">f8", 1e36), ("i2", -7), ("c8", 1j)])
def test_padding_is_left_out_as_documented(tmp_path, dtype, padding):
    values = np.full(FIELD.shape, padding, dtype)
    values[:3, :20, :50] = np.where(FIELD > 310, -9999, FIELD)[:3, :20, :50]
    _, chunk = write(path := tmp_path / "a.h5", values, **Filter(abs=1))
    last = np.array([padding], values.dtype.newbyteorder("<")).view("u1")
    prefix = b"WFPD" + packed(FIELD.shape) + last.tobytes() + (~last).tobytes()
    frame = chunk[len(prefix) : -4]
    assert chunk == prefix + sealed(frame)

    expected = values.copy()
    expected[:3, :20, :50] = warpfuse.decompress(frame)
    assert_same_bits(read(path), expected)
    assert np.abs(expected - values).max() <= 1.5
    for at in range(len(prefix)):
        with pytest.raises(OSError):
            read(path, chunk[:at] + bytes([chunk[at] ^ 1]) + chunk[at + 1 :])


def test_any_box_of_a_chunk_may_be_all_that_it_has(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(100):
        values = np.zeros((3, 5, 4), "f4")
        places = tuple(rng.integers(values.shape, size=(rng.integers(4), 3)).T)
        values[places] = 1
        _, chunk = write(path := tmp_path / "a.h5", values)
        assert_same_bits(read(path), values)
        if chunk.startswith(b"WFPD"):
            kept = tuple(axis.max(initial=0) + 1 for axis in places)
            assert warpfuse.info(chunk[24:-4]).shape == kept


def test_a_damaged_or_misplaced_chunk_is_an_error(tmp_path, capfd):
    _, other = write(tmp_path / "b.h5", FIELD[:2])
    _, intact = write(path := tmp_path / "a.h5")
    flipped = [intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :] for at in (0, 30, 999)]
    for damaged in [other, *flipped, intact[:-1], intact[:3], intact + b"\0"]:
        with pytest.raises(OSError):
            read(path, damaged)
    causes = capfd.readouterr().err
    assert "fails its checksum" in causes and "holds [2, 32, 64] f32, not [4, 32, 64]" in causes
    assert_within(read(path, intact), FIELD, 0.01)


def test_a_forged_chunk_gives_an_error_or_values(tmp_path, capfd):
    _, intact = write(path := tmp_path / "a.h5")
    rng, n_errors = np.random.default_rng(0), 0
    for at in [*range(150), *rng.integers(len(intact) - 4, size=150)]:
        frame = bytearray(intact[:-4])
        frame[at] ^= 1 << rng.integers(8)
        try:
            assert read(path, sealed(bytes(frame))).shape == FIELD.shape
        except OSError:
            n_errors += 1
    assert n_errors > 50 and "panicked" not in capfd.readouterr().err


def test_forged_extents_are_refused_before_anything_is_allocated(tmp_path, capfd):
    words, chunk = write(path := tmp_path / "a.h5")
    huge = (2**20, 2**10, 2**10)
    # The earliest format of file has no checksums of its own.
    path.write_bytes(path.read_bytes().replace(packed(words), packed(words[:-3] + huge)))
    with pytest.raises(OSError):
        read(path)
    frame = chunk[:-4].replace(struct.pack("<3Q", *FIELD.shape), struct.pack("<3Q", *huge))
    with pytest.raises(OSError):
        read(path, sealed(frame))
    first, second = capfd.readouterr().err.splitlines()
    assert "it holds" in first and "allocate" not in second


def test_any_bit_of_the_parameters_may_be_wrong(tmp_path, capfd):
    words, _ = write(path := tmp_path / "a.h5")
    intact, n_errors = path.read_bytes(), 0
    for idx, bit in np.ndindex(len(words), 32):
        forged = (*words[:idx], words[idx] ^ 1 << bit, *words[idx + 1 :])
        path.write_bytes(intact.replace(packed(words), packed(forged)))
        try:
            assert read(path).shape == FIELD.shape
        except OSError:
            n_errors += 1
    assert n_errors > 3 * 32 and "panicked" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "malformed"),
        ((1, 0, 0, 0), "malformed"),
        ((1,) + (0,) * 99, "malformed"),
        ((1, 0, 0, 0, 0x3FF00000), "under 1"),
        ((2, 0, 0, 0, 0), "newer version"),
        ((1 | 9 << 8, 0, 0, 0, 0), "newer version"),
        ((1 | 4 << 24, 0, 0, 0, 0, 1, 0, 1), "malformed"),
        ((1, 0, 0xBFF00000, 0, 0), "at least 0"),
        ((1 | 2 << 8, 0, 0x3FF00000, 0, 0), "write_once"),
    ],
)
def test_bad_parameters_are_refused_when_the_dataset_is_made(tmp_path, words, message):
    with pytest.raises(ValueError, match=message):
        write(tmp_path / "a.h5", compression=FILTER_ID, compression_opts=words)
