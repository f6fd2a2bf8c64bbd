"""The build backend: maturin, which builds one library, and the HDF5 plugin as a second."""

import argparse
import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    get_requires_for_build_editable,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "UnsupportedOperation",
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_FOLDER = Path("python/warpfuse/hdf5/plugin")


class UnsupportedOperation(Exception):
    """PEP 517's way to tell a front end that it should build the wheel directly."""


def build_sdist(sdist_directory: str, config_settings: Mapping[str, Any] | None = None) -> str:
    """maturin would leave out the plugin's crate, so that no wheel could be built from the result."""
    raise UnsupportedOperation(
        "warpfuse has no source distribution; build a wheel in its repository, with "
        "`pip wheel` or `python -m build --wheel`"
    )


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    _place_plugin(config_settings)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    _place_plugin(config_settings)
    return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


def _place_plugin(config_settings: Mapping[str, Any] | None) -> None:
    """Builds the plugin as maturin has been told to build the extension, and puts it in the package."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--strip", action="store_true")
    chosen, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))

    command = ["cargo", "rustc", "--package", "warpfuse-hdf5", "--profile", chosen.profile]
    command += ["--message-format", "json-render-diagnostics"]
    command += ["--target", chosen.target] if chosen.target else []
    command += ["--", "-C", "strip=symbols"] if chosen.strip else []
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    built = [it for it in map(json.loads, lines) if it["reason"] == "compiler-artifact"]
    plugin = next(it for it in built if it["target"]["name"] == "warpfuse_hdf5")["filenames"][0]

    # Writing over the old file would break a process that has it loaded.
    shutil.rmtree(_FOLDER, ignore_errors=True)
    _FOLDER.mkdir()
    shutil.copy(plugin, _FOLDER)
