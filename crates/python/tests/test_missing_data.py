"""Fills, markers and extremes, in frames and in files."""

import numpy as np
import pytest
from support import assert_within, smooth

import warpfuse


@pytest.fixture(params=["frame", "file"])
def round_trip(request, tmp_path):
    """A function that gives the decoded values and the `Info`."""

    def through_frame(values, **options):
        frame = warpfuse.compress(values, **options)
        return warpfuse.decompress(frame), warpfuse.info(frame)

    def through_file(values, **options):
        warpfuse.save(tmp_path / "a.wf", values, **options)
        return warpfuse.load(tmp_path / "a.wf"), warpfuse.info(tmp_path / "a.wf")

    return through_frame if request.param == "frame" else through_file


def test_an_undeclared_marker_does_not_set_a_relative_bound(round_trip):
    ocean = 14 + 16 * smooth(20, 45, 90)
    span = float(ocean[:, 10:].max()) - float(ocean[:, 10:].min())
    ocean[:, :10] = -1e10
    decoded, info = round_trip(ocean, rel=1e-3)
    assert info.abs == pytest.approx(1e-3 * span)
    assert_within(decoded, ocean, info.abs)
    assert (decoded[:, :10] == np.float32(-1e10)).all()


def test_a_saved_fraction_keeps_its_extremes(tmp_path):
    fraction = np.clip(1.2 * smooth(70, 90), 0, 1)
    warpfuse.save(tmp_path / "a.wf", fraction, abs=1e-3)
    decoded = warpfuse.load(tmp_path / "a.wf")
    assert (decoded.min(), decoded.max()) == (0, 1)


@pytest.mark.parametrize("fill", [0, np.float32(0), np.array(0.0), [0, 5], np.array([5.0, 0.0])])
def test_no_valid_value_becomes_a_fill(round_trip, fill):
    values = np.array([0, 0.004, 5, -0.004, 4.999, 9], np.float32).repeat(200)
    decoded, info = round_trip(values, abs=0.01, fill=fill)
    assert info.fills == tuple(np.atleast_1d(fill)) and info.fill == info.fills[0]
    assert_within(decoded, values, 0.01)
    for each in info.fills:
        assert np.array_equal(decoded == each, values == each)


@pytest.mark.parametrize("fill", ["-9999", b"0", [None], [[1]]])
def test_a_fill_is_a_number(fill):
    with pytest.raises(TypeError):
        warpfuse.compress(smooth(10), abs=0.01, fill=fill)


def test_fifty_round_trips_stay_within_one_bound(round_trip):
    original = 3.3 + 20 * smooth(70, 90)
    values, info = round_trip(original, rel=1e-3)
    for _ in range(49):
        values, _ = round_trip(values, rel=1e-3)
    assert_within(values, original, info.abs)


def test_a_frame_with_an_absolute_bound_can_keep_its_extremes():
    values = np.float32([-9999, 0.3, 20.7, 41.1, 99.9])
    decoded = warpfuse.decompress(warpfuse.compress(values, abs=1, exact_extremes=True))
    assert np.abs(decoded - values).max() <= 1
    assert (decoded[[0, 1, 4]] == values[[0, 1, 4]]).all()
