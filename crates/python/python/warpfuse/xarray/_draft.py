"""A file or a folder that takes its name only once it is complete."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """Gives a path to write. If no error is raised, what is there then replaces `target`."""
    with tempfile.TemporaryDirectory(".tmp", ".warpfuse-", target.parent) as folder:
        yield (draft := Path(folder, "new"))
        for path in *draft.rglob("*"), draft:
            _sync(path)
        if target.exists():
            shutil.copymode(target, draft)
        if target.is_dir():
            # No call puts one folder in the place of another.
            old = Path(folder, "old")
            try:
                target.rename(old)
                draft.rename(target)
            finally:
                if not target.exists():
                    old.rename(target)
        else:
            draft.replace(target)
        _sync(target.parent)


def resolved(path: str | os.PathLike[str]) -> Path:
    """Where a path leads, so that a link stays a link."""
    return Path(path).expanduser().resolve()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
