"""These tests need the programs that `.ci/hdf5` installs, and the wheel, which has the plugin."""

import os
import subprocess
import sys

import pytest

import warpfuse.hdf5


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a script in a folder of its own, where `python` is this one and HDF5 has the plugin."""
    monkeypatch.chdir(tmp_path)
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    env = os.environ | {"HDF5_PLUGIN_PATH": warpfuse.hdf5.PLUGIN_PATH, "PATH": path}

    def run(script, fails=False):
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(
            command, check=False, capture_output=True, text=True, env=env, timeout=300
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
