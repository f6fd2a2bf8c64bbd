"""Finds the rule that `bounds` gives to each dotted path of a state.

Writing a file matches only an array's name there. That is not enough for a tied tensor, which has
several paths, or for an array that was renamed because its path was taken.
"""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real

from .. import _native
from .._files import Bounds, Rule, _amounts

EXACT = "exact"


class Patterns:
    """The `bounds` of a call. Their rules are checked when the file is written."""

    def __init__(self, bounds: Bounds | None) -> None:
        if not isinstance(bounds, Mapping | None):
            raise TypeError(f"bounds must map patterns to bounds, but is {bounds!r}")
        self.bounds = dict(bounds or {})
        for pattern in self.bounds:
            if not isinstance(pattern, str):
                raise TypeError(f"a pattern of bounds must be a string, not {pattern!r}")

    def first(self, path: str) -> str | None:
        """The pattern that gives a path its rule."""
        return next((it for it in self.bounds if _matching(it, [path])), None)

    def rule(self, path: str) -> Rule:
        return EXACT if (pattern := self.first(path)) is None else self.bounds[pattern]

    def strictest(self, paths: Sequence[str]) -> str:
        """The first path whose bound is at least as tight as those of all the others."""
        limits = [_limits(self.rule(path)) for path in paths]
        for path, own in zip(paths, limits):
            if all(size <= other.get(kind, 0) for kind, size in own.items() for other in limits):
                return path
        raise ValueError(
            f"{list(paths)} are one tensor, so they cannot have bounds of different kinds, such as "
            "an absolute and a relative one"
        )

    def check_each_matches(self, paths: Collection[str]) -> None:
        """Checks the patterns as writing one file would, but against the names of all ranks."""
        for pattern, rule in self.bounds.items():
            if not (matches := _matching(pattern, paths)):
                raise ValueError(f"the pattern {pattern!r} of bounds matches no name")
            if rule == EXACT and all(map(_limits, map(self.rule, matches))):
                raise ValueError(f"the pattern {pattern!r} keeps nothing exact: put it first")


def _matching(pattern: str, paths: Collection[str]) -> list[str]:
    """The paths that the library finds to match. It takes UTF-8, so a lone surrogate becomes ?."""
    names = [path.encode(errors="replace").decode() for path in paths]
    return _native.names_matching(names, (pattern, _amounts(pattern, EXACT)))


def _limits(rule: object) -> dict[str, float]:
    """The size of each kind of error that a rule allows."""
    sizes = rule.items() if isinstance(rule, Mapping) else ()
    return {str(kind): float(it) for kind, it in sizes if isinstance(it, Real) and float(it) > 0}
