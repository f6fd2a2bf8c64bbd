"""The pressure some time after a shot in layers of rock that dip and fold. Axis 0 is depth.

The wave equation has a constant density, a spectral Laplacian and leapfrog steps. Waves are absorbed
near each face. The source's wavelength is a fixed number of cells, so a larger grid holds more waves.
"""

import math

import numpy as np
from grid import Array, Grid, Outcome

# In cells a step.
MIN_SPEED, MAX_SPEED = 0.25, 0.5
# A Ricker wavelet has next to nothing above 2.5 times its peak frequency. There, a wave in the
# slowest rock is 10 cells long. The period is in steps.
PEAK_PERIOD = 2.5 * 10 / MIN_SPEED
SOURCE_CELLS = 2.0
INTERFACE_CELLS = 1.5
N_LAYERS = 8
# The part of each axis, at either end, that absorbs.
SPONGE = 0.12


def simulate(grid: Grid, rng: np.random.Generator) -> Outcome:
    xp, n = grid.xp, grid.n
    speed = rock(grid, rng)
    # This Laplacian makes a step exact in the fastest rock, and stable in any slower one.
    laplacian = -((2 / MAX_SPEED * xp.sin(xp.sqrt(grid.k_squared) * (MAX_SPEED / 2))) ** 2)
    damping = sponge(grid)
    # A step is next = ((2 p + c² ∇²p) - (1 - damping) previous) / (1 + damping).
    of_present, of_previous = 2 / (1 + damping), (1 - damping) / (1 + damping)
    of_laplacian = speed * speed / (1 + damping)
    offsets = [x - part * n for x, part in zip(grid.positions, (0.25, 0.5, 0.5))]
    source = xp.exp(sum(x * x for x in offsets) * (-0.5 / SOURCE_CELLS**2))

    # The wavelet peaks after this many steps, and has ended after twice as many.
    delay = 1.2 * PEAK_PERIOD
    n_steps = round(delay + 0.45 * n / ((MIN_SPEED + MAX_SPEED) / 2))
    pressure = previous = xp.zeros(grid.shape, dtype=np.float32)
    for step in range(n_steps):
        following = of_laplacian * grid.to_field(laplacian * grid.to_modes(pressure))
        following += of_present * pressure
        following -= of_previous * previous
        if step < 2 * delay:
            following += ricker((step - delay) / PEAK_PERIOD) * source
        previous, pressure = pressure, following

    checks = {"steps": n_steps, "max_pressure": float(abs(pressure).max())}
    return Outcome({"wave_field": pressure}, checks)


def rock(grid: Grid, rng: np.random.Generator) -> Array:
    """The speed of sound. It tends to rise with depth, though some layers are slower."""
    xp, n = grid.xp, grid.n
    z, y, x = (axis / n for axis in grid.positions)
    phase_y, phase_x = rng.uniform(0, 2 * math.pi, 2).tolist()
    folds = xp.sin(2 * math.pi * y + phase_y) * xp.sin(4 * math.pi * x + phase_x)
    depth = z + 0.1 * (x - 0.5) + 0.03 * folds

    trend = np.arange(N_LAYERS) + rng.uniform(-1.5, 1.5, N_LAYERS)
    speeds = np.interp(trend, (trend.min(), trend.max()), (MIN_SPEED, MAX_SPEED)).tolist()
    tops = ((np.arange(N_LAYERS) + rng.uniform(-0.3, 0.3, N_LAYERS)) / N_LAYERS).tolist()
    speed = speeds[0]
    for top, above, below in zip(tops[1:], speeds, speeds[1:]):
        speed = speed + (below - above) / 2 * (1 + xp.tanh((depth - top) * (n / INTERFACE_CELLS)))
    return speed


def sponge(grid: Grid) -> Array:
    """The part of a wave's amplitude that is lost in a step. It rises smoothly towards each face."""
    width = SPONGE * grid.n
    depths = (
        grid.xp.maximum(abs(x - grid.n / 2) - (grid.n / 2 - width), 0) for x in grid.positions
    )
    # The fastest wave that crosses a face, and so wraps around, keeps about e⁻⁵ of its amplitude.
    return sum(grid.xp.sin(d * (math.pi / 2 / width)) ** 2 for d in depths) * (
        5 * MAX_SPEED / width
    )


def ricker(periods: float) -> float:
    square = (math.pi * periods) ** 2
    return (1 - 2 * square) * math.exp(-square)
