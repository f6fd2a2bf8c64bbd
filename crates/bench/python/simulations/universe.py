"""The density of a flat universe of cold matter, by the particle-mesh method.

There is one particle for each cell. They start from Zel'dovich's approximation, and move by leapfrog
steps in the scale factor `a`. A cell has a fixed physical size, so a larger grid holds more of the
universe. Gravity and the density that is written are both smoothed over a few cells.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from grid import Array, Grid, Outcome, mean

# In Mpc/h.
CELL_SIZE = 1.0
SIGMA_8 = 0.8
# The shape parameter Γ of the power spectrum, in h/Mpc.
SPECTRUM_SHAPE = 0.21
SOFTENING_CELLS = 1.0
SMOOTHING_CELLS = 1.5
FIRST_SCALE_FACTOR = 0.05
N_STEPS = 30


def simulate(grid: Grid, rng: np.random.Generator) -> Outcome:
    xp = grid.xp
    # A wave of two cells has no gradient on the grid, so the potential leaves it out.
    inverse_k_squared = grid.inverse_k_squared() * grid.below(math.pi)
    # Today's density contrast as linear theory has it. It grows in proportion to `a`.
    k = xp.sqrt(xp.maximum(grid.k_squared, 1e-12)) / CELL_SIZE
    contrast = grid.noise(rng) * xp.sqrt(power(k, xp) * (power_scale() / CELL_SIZE**3))
    shifts = pull(grid, contrast * inverse_k_squared)
    a = FIRST_SCALE_FACTOR
    # Particles start midway between the grid's points, where their shares vary linearly as they move.
    positions = [(q + 0.5 + a * shift).ravel() for q, shift in zip(grid.positions, shifts)]
    momenta = [a**1.5 * shift.ravel() for shift in shifts]

    # The equations are dx/da = p / a^(3/2) and dp/da = 3/2 g / a^(1/2), where ∇·g = 1 - density.
    # Kicks and drifts are weighted so that linear growth is exact for any length of step.
    softened = inverse_k_squared * grid.blur(SOFTENING_CELLS)
    scale_factors = np.linspace(a, 1, N_STEPS + 1).tolist()
    a_of_momenta = a
    for a, next_a in itertools.pairwise(scale_factors):
        middle_a = (a + next_a) / 2
        kick, drift = (middle_a**1.5 - a_of_momenta**1.5) / a, (next_a - a) / middle_a**1.5
        clouds = list(cloud_in_cell(grid, positions))
        forces = pull(grid, grid.to_modes(deposit(grid, clouds)) * softened)
        for position, momentum, force in zip(positions, momenta, forces):
            momentum += kick * sum(force.ravel()[cells] * shares for cells, shares in clouds)
            position += drift * momentum
        a_of_momenta = middle_a

    modes = grid.to_modes(deposit(grid, list(cloud_in_cell(grid, positions))))
    density = grid.to_field(modes * grid.blur(SMOOTHING_CELLS))
    checks = {
        "mean_density": mean(density),
        "max_density": float(density.max()),
        "net_momentum": max(abs(mean(p)) / mean(abs(p)) for p in momenta),
    }
    return Outcome({"cosmic_density": density}, checks)


def power(k: Array, xp: Any) -> Array:
    """The spectrum of Bardeen, Bond, Kaiser and Szalay, up to a factor. `k` is in h/Mpc."""
    q = k / SPECTRUM_SHAPE
    polynomial = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
    return k * (xp.log1p(2.34 * q) / (2.34 * q)) ** 2 / xp.sqrt(polynomial)


def power_scale() -> float:
    """The factor on `power` that makes the contrast in spheres of 8 Mpc/h vary by `SIGMA_8`."""
    log_k, spacing = np.linspace(-8, 4, 2000, retstep=True)
    k = np.exp(log_k)
    window = 3 * (np.sin(8 * k) - 8 * k * np.cos(8 * k)) / (8 * k) ** 3
    variance = np.sum(k**3 * power(k, np) * window**2) * spacing / (2 * np.pi**2)
    return SIGMA_8**2 / float(variance)


def pull(grid: Grid, modes: Array) -> list[Array]:
    """The gradient of a field. Of the density over k², that is the pull of gravity."""
    return [grid.to_field(1j * k * modes) for k in grid.k]


def cloud_in_cell(grid: Grid, positions: list[Array]) -> Iterator[tuple[Array, Array]]:
    """For each of the 8 cells around a particle, its flat index and its share of the particle."""
    n, axes = grid.n, []
    for position, stride in zip(positions, (n * n, n, 1)):
        floor = grid.xp.floor(position)
        cell, share = floor.astype(np.int32), position - floor
        axes.append([(cell % n * stride, 1 - share), ((cell + 1) % n * stride, share)])
    for (i, x), (j, y), (k, z) in itertools.product(*axes):
        yield i + j + k, x * y * z


def deposit(grid: Grid, clouds: list[tuple[Array, Array]]) -> Array:
    """The density, whose mean is 1."""
    mass = sum(
        grid.xp.bincount(cells, weights=shares, minlength=grid.n**3) for cells, shares in clouds
    )
    return grid.xp.asarray(mass, dtype=np.float32).reshape(grid.shape)
