"""Reads an archive back, and says what became of each variable."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from . import _blocks, _cf
from ._plan import Plan


@dataclass(frozen=True)
class Stored:
    """What one variable takes in the archive, and its errors in physical units."""

    nbytes: int
    raw_nbytes: int
    """Its bytes without compression, as the type in the archive."""
    abs: float
    """The absolute bound, which for `rel` has been worked out. It is 0 if there is none."""
    pointwise: float
    max_error: float
    """The greatest error in what was read back. Text is never changed, and is not read."""
    note: str = ""
    """Why it did not get the bound that was asked for, if it did not."""

    @property
    def ratio(self) -> float:
        return self.raw_nbytes / self.nbytes if self.nbytes else 1.0


class Report(dict[Hashable, Stored]):
    """What became of each variable, by name. It prints as a table."""

    def __str__(self) -> str:
        rows = [("variable", "bytes", "ratio", "bound", "max error")]
        for name, it in self.items():
            parts = [f"{it.abs:.3g}"] * bool(it.abs) + [f"{it.pointwise:.3g}|x|"] * bool(
                it.pointwise
            )
            bound, error = " or ".join(parts) or "exact", f"{it.max_error:.3g}"
            rows.append((str(name), f"{it.nbytes:,}", f"{it.ratio:.1f}", bound, error))
        first, *others = (max(map(len, column)) for column in zip(*rows))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows]
        return "\n".join(lines + [f"{name}: {it.note}" for name, it in self.items() if it.note])


def verify(
    source: Any,
    plans: Mapping[Hashable, Plan],
    sizes: Mapping[Hashable, tuple[int, int]],
    **options: Any,
) -> Report:
    """Opens the archive with xarray, given each variable's stored and raw bytes.

    It raises `RuntimeError` if any value is out of bound.
    """
    decoding = {name: _cf.time_decoding(it.variable) for name, it in plans.items()}
    for key in "decode_times", "decode_timedelta":
        options[key] = {name: it[key] for name, it in decoding.items()}
    with (
        _cf.quietly(),
        xr.open_dataset(source, decode_coords=False, cache=False, **options) as read,
    ):
        tasks = {
            name: _blocks.over_blocks(it.tolerance.measure, it.expected, read.variables[name])
            for name, it in plans.items()
            if it.variable.dtype.kind in "biufc" or _cf.is_time(it.variable)
        }
        found = _blocks.computed(tasks)
    report = Report()
    for name, it in plans.items():
        max_error = max((error for error, _ in found.get(name, ())), default=0.0)
        if n_wrong := sum(count for _, count in found.get(name, ())):
            raise RuntimeError(
                f"the archive was not kept, because {n_wrong} values of {name!r} came back out of "
                "bound; the format cannot hold them, or the dataset changed while it was written"
            )
        report[name] = Stored(
            *sizes[name], it.tolerance.abs, it.tolerance.pointwise, max_error, it.note
        )
    return report
