"""The periodic cube that every simulation runs on, in NumPy or in CuPy.

The simulations use only calls that both libraries have. They mix arrays only with Python's own
numbers, never with NumPy's scalars, so that everything stays in single precision.
"""

import functools
import importlib
import importlib.util
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# An array of either library. CuPy is not installed for the linters.
Array: TypeAlias = Any


class Outcome(NamedTuple):
    """A simulation's fields by name, and figures that show whether its physics held."""

    fields: dict[str, Array]
    checks: dict[str, float]


class Grid:
    """A cube of `n` cells along each axis. Lengths are in cells, and wavenumbers in radians a cell."""

    def __init__(self, n: int, *, gpu: bool) -> None:
        self.n = n
        self.shape = (n, n, n)
        self.xp: Any = importlib.import_module("cupy" if gpu else "numpy")
        self._rfftn, self._irfftn = self.xp.fft.rfftn, self.xp.fft.irfftn
        if not gpu and importlib.util.find_spec("scipy"):
            # SciPy's transforms are faster than NumPy's, and use every core.
            fft = importlib.import_module("scipy.fft")
            self._rfftn = functools.partial(fft.rfftn, workers=-1)
            self._irfftn = functools.partial(fft.irfftn, workers=-1)

        cells = np.arange(n)
        full, half = 2 * np.pi * np.fft.fftfreq(n), 2 * np.pi * np.fft.rfftfreq(n)
        # Each of these has one long axis, and broadcasts against a field or against its modes.
        self.positions = [self.upload(axis) for axis in np.ix_(cells, cells, cells)]
        self.k = [self.upload(axis) for axis in np.ix_(full, full, half)]
        self.k_squared = self.k[0] ** 2 + self.k[1] ** 2 + self.k[2] ** 2

    def upload(self, values: Array) -> Array:
        """A NumPy array as f32, where the simulation runs."""
        return self.xp.asarray(np.ascontiguousarray(values, np.float32))

    def to_modes(self, field: Array) -> Array:
        return self._rfftn(field, axes=(0, 1, 2))

    def to_field(self, modes: Array) -> Array:
        return self._irfftn(modes, s=self.shape, axes=(0, 1, 2))

    def noise(self, rng: np.random.Generator) -> Array:
        """The modes of white noise of mean 0 and variance 1.

        It is drawn on the host, so that a seed means the same on both devices. Uniform values are
        the quickest to draw, and their modes are normally distributed all the same.
        """
        uniform = self.upload(rng.random(self.shape, np.float32))
        modes = self.to_modes((uniform - 0.5) * math.sqrt(12))
        modes[0, 0, 0] = 0
        return modes

    def blur(self, sigma_cells: float) -> Array:
        """The factor on each mode that smooths a field with a Gaussian."""
        return self.xp.exp(self.k_squared * (-0.5 * sigma_cells**2))

    def below(self, k_max: float) -> Array:
        """The factor on each mode that keeps it only if its wavenumber is less than `k_max`."""
        # The margin keeps rounding from letting in a mode that is exactly at the limit.
        return (self.k_squared < 0.99999 * k_max**2).astype(np.float32)

    def inverse_k_squared(self) -> Array:
        """1/k², and 0 for the mean."""
        inverse = 1 / self.xp.maximum(self.k_squared, 1e-12)
        inverse[0, 0, 0] = 0
        return inverse


def mean(field: Array) -> float:
    return float(field.mean())


def rms(*components: Array) -> float:
    """The root-mean-square length of a vector field, or size of a scalar one."""
    return math.sqrt(sum(mean(component * component) for component in components))
