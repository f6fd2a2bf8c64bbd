"""The physics of the fields that the benchmarks simulate, on their smallest grid."""

import json
import sys

import numpy as np
from support import assert_same_bits, run

N = 32


def short_waves(field):
    """The part of a field's variance that is in waves of fewer than 4 cells."""
    power = np.abs(np.fft.fftn(field - field.mean())) ** 2
    k_squared = sum(k**2 for k in np.ix_(*[np.fft.fftfreq(N)] * 3))
    return power[k_squared > 1 / 4**2].sum() / power.sum()


def test_physics(root, tmp_path):
    command = sys.executable, root / "crates/bench/python/simulations/simulate.py", f"--size={N}"
    lines = map(json.loads, run(*command, tmp_path).splitlines())
    checks = {name: line for line in lines for name in line["fields"]}
    fields = {name: np.load(tmp_path / f"{name}.npy") for name in checks}
    assert len(fields) == 5
    for name, field in fields.items():
        assert (field.shape, field.dtype) == ((N, N, N), np.float32), name
        assert short_waves(field) < 0.01, name

    density = fields["cosmic_density"]
    assert abs(density.mean() - 1) < 1e-5
    assert density.min() > 0 and density.max() > 10
    assert checks["cosmic_density"]["net_momentum"] < 1e-5

    flow = checks["turbulent_velocity"]
    assert flow["divergence"] < 1e-5
    assert flow["k_max_eta"] > 1.5
    assert 0.1 < flow["energy_left"] < 1
    assert -0.7 < flow["skewness"] < -0.2
    assert abs(fields["mixed_scalar"].mean()) < 1e-5
    assert 0.1 < fields["mixed_scalar"].std() < 1

    # A pattern has formed, and is nearly steady.
    assert 0 < fields["gray_scott"].min() < 0.1
    assert 0.3 < fields["gray_scott"].max() < 1
    assert abs(checks["gray_scott"]["fed_over_removed"] - 1) < 0.05

    # The wave is absorbed before it wraps around from the top to the bottom.
    pressure = np.abs(fields["wave_field"])
    assert pressure[0].max() < 0.1 * pressure.max()

    # A field is the same when it is made alone.
    run(*command, tmp_path / "alone", "wave_field")
    [alone] = (tmp_path / "alone").iterdir()
    assert_same_bits(np.load(alone), fields["wave_field"])
