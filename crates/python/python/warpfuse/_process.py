"""Gives each process, forked ones too, its own threads and devices. None is started here."""

import os
import sys
from functools import partial

from . import _native


def start() -> None:
    # NVIDIA's wheels are wherever this interpreter imports from, whatever the environment says.
    folders = [folder for folder in sys.path if _may_hold_nvrtc(folder)]
    _native.start_process(folders)
    os.register_at_fork(after_in_child=partial(_native.start_process, folders))


def _may_hold_nvrtc(folder: object) -> bool:
    if not (isinstance(folder, str) and os.path.isabs(folder)):
        return False
    return folder.endswith("-packages") or os.path.isdir(os.path.join(folder, "nvidia"))
