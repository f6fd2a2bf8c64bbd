"""Borrowing arrays through DLPack."""

import gc
import weakref

import numpy as np
import pytest
from producer import (
    IS_COPIED,
    READ_ONLY,
    ROCM,
    ExchangingProducer,
    Producer,
    capsule_name,
    numbers,
)
from support import assert_same_bits, smooth

import warpfuse

FIELD = smooth(6, 40)
FRAME = warpfuse.compress(FIELD)


@pytest.mark.parametrize(
    ("version", "name"), [(None, b"used_dltensor"), ((1, 7), b"used_dltensor_versioned")]
)
def test_a_capsule_is_used_and_returned_once(version, name):
    producer = Producer(FIELD, version=version)
    assert warpfuse.compress(producer) == FRAME
    assert (capsule_name(producer.capsule), producer.n_returned) == (name, 1)
    assert producer.streams == [None]


def test_the_exchange_table_is_preferred():
    producer = ExchangingProducer(FIELD)
    assert warpfuse.compress(producer) == FRAME
    assert (producer.streams, producer.n_returned) == ([], 1)


def test_no_strides_means_row_major():
    assert warpfuse.compress(Producer(FIELD, strides=None)) == FRAME


def test_the_byte_offset_comes_before_negative_strides():
    view = FIELD[::-1, ::-2]
    offset = view.ctypes.data - FIELD.ctypes.data
    producer = Producer(view, data=FIELD.ctypes.data, byte_offset=offset)
    assert warpfuse.compress(producer) == warpfuse.compress(view.copy())


def test_a_negative_stride_that_was_divided_without_its_sign():
    view = FIELD[::-1]
    strides = numbers([stride % 2**64 // view.itemsize for stride in view.strides])
    assert warpfuse.compress(Producer(view, strides=strides)) == warpfuse.compress(view.copy())


def test_strides_of_unit_axes_and_empty_arrays_mean_nothing():
    row = FIELD[:1]
    assert warpfuse.compress(Producer(row, strides=numbers([2**60, 1]))) == warpfuse.compress(row)
    empty = Producer(FIELD[:0], data=None, strides=numbers([2**60, -(2**60)]))
    assert warpfuse.info(warpfuse.compress(empty)).shape == (0, 40)


def test_bfloat16():
    bits = (FIELD.view(np.uint32) >> 16).astype(np.uint16)
    frame = warpfuse.compress(Producer(bits, code=4))
    assert warpfuse.info(frame).dtype == "bfloat16"
    out = warpfuse.decompress(frame, out=Producer(np.zeros_like(bits), code=4))
    assert_same_bits(out.array, bits)


@pytest.mark.parametrize("flags", [READ_ONLY, IS_COPIED])
def test_an_array_that_cannot_be_written_can_be_read(flags):
    assert warpfuse.compress(Producer(FIELD, flags=flags)) == FRAME
    out = Producer(np.zeros_like(FIELD), flags=flags)
    with pytest.raises(ValueError, match="read-only"):
        warpfuse.decompress(FRAME, out=out)
    assert not out.array.any()


def test_an_old_producer_is_written_only_if_it_has_a_way_to_be_changed():
    out = Producer(np.zeros_like(FIELD), version=None)
    with pytest.raises(ValueError, match="read-only"):
        warpfuse.decompress(FRAME, out=out)
    assert not out.array.any()
    out.__setitem__ = out.array.__setitem__
    assert_same_bits(warpfuse.decompress(FRAME, out=out).array, FIELD)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        (dict(version=(2, 0)), BufferError, "version 2"),
        (dict(lanes=4), TypeError, "4 × 32 bits"),
        (dict(code=5), TypeError, "not supported"),
        (dict(ndim=-1), BufferError, "shape"),
        (dict(shape=None), BufferError, "shape"),
        (dict(shape=numbers([-1, 4])), BufferError, "shape"),
        (dict(shape=numbers([2**40, 2**40])), BufferError, "shape"),
        (dict(strides=numbers([2**61 - 1, 1])), BufferError, "strides"),
        (dict(strides=numbers([-(2**58), 1])), BufferError, "address space"),
        (dict(data=None), BufferError, "no memory"),
        (dict(byte_offset=1), BufferError, "aligned"),
    ],
)
def test_a_refused_tensor_is_still_returned(changes, error, words):
    producer = Producer(FIELD, **changes)
    with pytest.raises(error, match=words):
        warpfuse.compress(producer)
    assert producer.n_returned == 1


def test_other_devices_are_refused_before_any_loan():
    producer = Producer(FIELD, device=(ROCM, 0))
    with pytest.raises(BufferError, match="neither the host nor a CUDA GPU"):
        warpfuse.compress(producer)
    assert not producer.loans


def test_a_lazily_negated_tensor_is_refused():
    producer = Producer(FIELD)
    producer.is_neg = lambda: True
    with pytest.raises(BufferError, match="resolve_neg"):
        warpfuse.compress(producer)


def test_an_array_is_not_kept():
    array = FIELD.copy()
    alive = weakref.ref(array)
    warpfuse.decompress(warpfuse.compress(array), out=array)
    del array
    gc.collect()
    assert alive() is None
