"""A file or a folder that takes its name only once it is complete."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
            _replace_folder(target, draft)
        else:
            draft.replace(target)
        _sync(target.parent)


def _replace_folder(target: Path, draft: Path) -> None:
    """Renames `draft` to `target`, which is a folder.

    A rename cannot replace a folder that has files. So the old one first moves out of the way, to a
    place beside the temporary folder where nothing removes it if this fails.
    """
    old = draft.parent.with_suffix(".old")
    try:
        target.rename(old)
        draft.rename(target)
    except BaseException as error:
        if old.exists():
            with suppress(OSError):
                old.rename(target)
        if old.exists():
            error.add_note(f"what was at {target} is now at {old}")
        raise
    _sync(target.parent)
    # This moves the old folder into the temporary one, so that it is removed too.
    old.rename(draft)


def check_no_groups(target: Path, groups: list[str]) -> None:
    """Refuses to replace a file or a store that has groups, which would be lost.

    It does so whatever the dataset's source, since one that was computed from a file does not
    remember that file.
    """
    if groups:
        raise FileExistsError(
            f"{target} has the groups {groups}, which a Dataset cannot hold, so it will not be "
            "replaced; write to another path, or remove it first"
        )


def resolved(path: str | os.PathLike[str]) -> Path:
    """Where a path leads, so that a link stays a link."""
    return Path(path).expanduser().resolve()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
