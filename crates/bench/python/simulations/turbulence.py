"""Decaying isotropic turbulence, and a passive scalar that it mixes.

The method is pseudo-spectral, with modes cut off at 2/3 of the greatest wavenumber. Steps are
fourth-order Runge-Kutta, and diffusion is integrated exactly. The Kolmogorov length is a fixed
number of cells, so a larger grid has a higher Reynolds number and is as well resolved.
"""

import math

import numpy as np
from grid import Array, Grid, Outcome, mean, rms

K_MAX = 2 * math.pi / 3
# The Kolmogorov length at the start, in cells. It grows as the flow decays.
ETA = 1.6 / K_MAX
KOLMOGOROV_CONSTANT = 1.5
# The most that a step may turn a mode, in radians. Runge-Kutta is stable up to 2.83.
MAX_TURN = 2.6
# In units of 1 / (k_peak u_rms). This is about two turnovers of the large eddies.
DURATION = 3.0


def simulate(grid: Grid, rng: np.random.Generator) -> Outcome:
    # The peak is at 5 waves a box for 512 cells. With the square root, a larger grid has both more
    # eddies and a wider cascade.
    k_peak = 5 * math.sqrt(grid.n / 512) * 2 * math.pi / grid.n
    flow = Flow(grid)
    state = flow.start(k_peak, rng)
    # This follows from η⁴ = ν³/ε and ε = ν⟨ω²⟩. The scalar diffuses at the same rate.
    viscosity = ETA**2 * rms(*flow.vorticity(state))

    time_left, n_steps = DURATION / k_peak, 0
    while time_left > 0:
        state, dt = flow.step(state, viscosity, time_left)
        time_left, n_steps = time_left - dt, n_steps + 1

    *velocity, scalar = (grid.to_field(modes) for modes in state)
    vorticity_rms = rms(*flow.vorticity(state))
    strain = grid.to_field(flow.ik[0] * state[0])
    checks = {
        "steps": n_steps,
        "k_max_eta": K_MAX * math.sqrt(viscosity / vorticity_rms),
        "taylor_reynolds": rms(velocity[0]) ** 2 / rms(strain) / viscosity,
        "energy_left": rms(*velocity) ** 2 / 3,
        # Random phases give 0, and a developed cascade -0.3 to -0.5.
        "skewness": mean(strain * strain * strain) / rms(strain) ** 3,
        "divergence": rms(grid.to_field(dot(flow.ik, state[:3]))) / vorticity_rms,
    }
    return Outcome({"turbulent_velocity": velocity[0], "mixed_scalar": scalar}, checks)


class Flow:
    """The equations. A state is a list of the modes of three velocities and of the scalar."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.ik = [1j * k for k in grid.k]
        self.kept = grid.below(K_MAX)
        self.inverse_k_squared = grid.inverse_k_squared()

    def start(self, k_peak: float, rng: np.random.Generator) -> list[Array]:
        """Random phases under von Kármán's spectrum with Pao's tail, each of variance about 1."""
        grid, k_squared = self.grid, self.grid.k_squared
        scaled = k_squared * (12 / 5 / k_peak**2)
        tail = grid.xp.exp(-1.5 * KOLMOGOROV_CONSTANT * (k_squared * ETA**2) ** (2 / 3))
        amplitude = grid.xp.sqrt(scaled / (1 + scaled) ** (17 / 6) * tail) * self.kept
        *velocity, scalar = (amplitude * grid.noise(rng) for _ in range(4))
        velocity = self.without_divergence(velocity)
        speed = rms(*map(grid.to_field, velocity)) / math.sqrt(3)
        return [*(modes / speed for modes in velocity), scalar / rms(grid.to_field(scalar))]

    def step(
        self, state: list[Array], viscosity: float, max_dt: float
    ) -> tuple[list[Array], float]:
        """The state after the longest stable step, and that step's length."""
        velocity = [self.grid.to_field(modes) for modes in state[:3]]
        max_speed = math.sqrt(float(dot(velocity, velocity).max()))
        dt = min(max_dt, MAX_TURN / (K_MAX * max_speed))
        # What diffusion leaves of each mode after half a step.
        decay = self.grid.xp.exp(self.grid.k_squared * (-viscosity * dt / 2))

        first = [decay * rate for rate in self.rates(state, velocity)]
        halfway = [decay * modes for modes in state]
        second = self.rates([s + dt / 2 * r for s, r in zip(halfway, first)])
        third = self.rates([s + dt / 2 * r for s, r in zip(halfway, second)])
        fourth = self.rates([decay * (s + dt * r) for s, r in zip(halfway, third)])
        stages = zip(halfway, first, second, third, fourth)
        return [
            decay * (s + dt / 6 * (a + 2 * (b + c))) + dt / 6 * d for s, a, b, c, d in stages
        ], dt

    def rates(self, state: list[Array], velocity: list[Array] | None = None) -> list[Array]:
        """The change from advection: u × ω less the pressure's gradient, and -∇·(uθ)."""
        grid = self.grid
        velocity = velocity or [grid.to_field(modes) for modes in state[:3]]
        force = [grid.to_modes(part) for part in cross(velocity, self.vorticity(state))]
        negated_scalar = -grid.to_field(state[3])
        inflow = dot(self.ik, [grid.to_modes(part * negated_scalar) for part in velocity])
        return [self.kept * rate for rate in (*self.without_divergence(force), inflow)]

    def vorticity(self, state: list[Array]) -> list[Array]:
        return [self.grid.to_field(modes) for modes in cross(self.ik, state[:3])]

    def without_divergence(self, vector: list[Array]) -> list[Array]:
        along_k = dot(self.grid.k, vector) * self.inverse_k_squared
        return [modes - k * along_k for modes, k in zip(vector, self.grid.k)]


def dot(a: list[Array], b: list[Array]) -> Array:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: list[Array], b: list[Array]) -> list[Array]:
    return [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]
