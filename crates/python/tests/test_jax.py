"""JAX's arrays, which nothing may change."""

import os

import numpy as np
import pytest
from support import smooth

import warpfuse

# JAX would otherwise take most of a GPU's memory from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")

FIELD = smooth(32, 64, 128)


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_an_array_is_read_but_never_written(platform):
    try:
        x = jax.device_put(FIELD, jax.devices(platform)[0])
    except RuntimeError:
        pytest.skip("needs a GPU")
    assert bytes(warpfuse.compress(x)) == warpfuse.compress(FIELD)
    with pytest.raises(ValueError, match="immutable"):
        warpfuse.decompress(warpfuse.compress(np.zeros_like(FIELD)), out=x)
    assert np.array_equal(x, FIELD)
