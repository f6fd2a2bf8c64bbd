import os
import re

import numpy as np
import pytest
from support import HERE, ROOT, run


def from_xtask(name):
    """The path of something that `cargo xtask test` builds."""
    return os.environ.get(name) or pytest.skip(f"{name} is not set; run `cargo xtask test`")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def sample_path(root):
    return root / "tests/samples/relief.npy"


@pytest.fixture
def sample(sample_path):
    return np.load(sample_path)


@pytest.fixture(scope="session")
def cli():
    return from_xtask("WARPFUSE_TEST_CLI")


@pytest.fixture(scope="session")
def wheel():
    return from_xtask("WARPFUSE_TEST_WHEEL")


@pytest.fixture(scope="session")
def fake_driver(root, tmp_path_factory):
    """A `libcuda.so.1` to preload. Entry points that the C file lacks succeed and do nothing."""
    folder = tmp_path_factory.mktemp("driver")
    names = re.findall(r" fn (cu\w+)", (root / "crates/runtime/src/driver/api.rs").read_text())
    names += ["cuGetErrorName", "cuGetErrorString"]
    others = (f"__attribute__((weak)) int {name}() {{ return 0; }}\n" for name in names)
    (folder / "others.c").write_text("".join(others))
    library = folder / "libcuda.so.1"
    sources = (HERE / "fake_driver.c", folder / "others.c")
    run("cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", library, *sources)
    return library


@pytest.fixture
def with_driver(fake_driver):
    """The environment of a process that has the fake driver."""
    return os.environ | {"LD_PRELOAD": str(fake_driver), "WARPFUSE_DEVICE": "prefer-cuda"}
