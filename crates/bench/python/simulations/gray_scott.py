"""The Gray-Scott model, in which a chemical V feeds on a chemical U and grows into a labyrinth.

Diffusion, feed and removal are integrated exactly for each mode, with the reaction held fixed over a
step. The pattern's wavelength is a fixed number of cells, so a larger grid holds more of it.
"""

import numpy as np
from grid import Array, Grid, Outcome, mean, rms

FEED, KILL = 0.037, 0.06
# In cells² for a unit of time. These give a wavelength of about 20 cells.
DIFFUSION_U, DIFFUSION_V = 0.64, 0.32
SEED_CELLS = 4.0
DT, N_STEPS = 1.5, 600


def simulate(grid: Grid, rng: np.random.Generator) -> Outcome:
    # V starts in smooth patches, where blurred noise is high.
    noise = grid.to_field(grid.noise(rng) * grid.blur(SEED_CELLS))
    patches = grid.to_modes(0.5 + 0.5 * grid.xp.tanh(3 * (noise / rms(noise) - 0.8)))
    # The lack of U, 1 - u, obeys an equation of the same form as v: it gains uv², and decays.
    lack_modes, v_modes = 0.5 * patches, 0.25 * patches
    lack_decay, lack_gain = step_factors(grid, DIFFUSION_U, FEED)
    v_decay, v_gain = step_factors(grid, DIFFUSION_V, FEED + KILL)

    for _ in range(N_STEPS):
        v = grid.to_field(v_modes)
        reaction = grid.to_modes((1 - grid.to_field(lack_modes)) * v * v)
        lack_modes = lack_decay * lack_modes + lack_gain * reaction
        v_modes = v_decay * v_modes + v_gain * reaction

    v = grid.to_field(v_modes)
    # Near a steady pattern, as much is fed as is removed.
    balance = FEED * mean(grid.to_field(lack_modes)) / ((FEED + KILL) * mean(v))
    checks = {"min_v": float(v.min()), "max_v": float(v.max()), "fed_over_removed": balance}
    return Outcome({"gray_scott": v}, checks)


def step_factors(grid: Grid, diffusion: float, removal: float) -> tuple[Array, Array]:
    """What a step leaves of each mode, and what it adds for each unit of the reaction."""
    rate = diffusion * grid.k_squared + removal
    decay = grid.xp.exp(-DT * rate)
    return decay, (1 - decay) / rate
