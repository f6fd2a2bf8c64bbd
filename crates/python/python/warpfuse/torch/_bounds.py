"""Matches the patterns of `bounds` against the dotted paths of a state.

The extension matches only an array's name in the file. That is not enough for a tied tensor, which
has several paths, or for an array that was renamed because its path was taken.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import translate
from numbers import Real

from .._files import Bounds, Rule

EXACT = "exact"


class Patterns:
    """The `bounds` of a call. Their rules are checked when the file is written."""

    def __init__(self, bounds: Bounds | None) -> None:
        if not isinstance(bounds, Mapping | None):
            raise TypeError(f"bounds must map patterns to bounds, but is {bounds!r}")
        self.bounds = dict(bounds or {})
        self._expressions = {pattern: _compile(pattern) for pattern in self.bounds}

    def first(self, path: str) -> str | None:
        """The pattern that gives a path its rule."""
        return next((it for it, regex in self._expressions.items() if regex.match(path)), None)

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
        for pattern, expression in self._expressions.items():
            if not (matches := list(filter(expression.match, paths))):
                raise ValueError(f"the pattern {pattern!r} of bounds matches no name")
            if self.bounds[pattern] == EXACT and all(map(_limits, map(self.rule, matches))):
                raise ValueError(f"the pattern {pattern!r} keeps nothing exact: put it first")


def _compile(pattern: object) -> re.Pattern[str]:
    if not isinstance(pattern, str):
        raise TypeError(f"a pattern of bounds must be a string, not {pattern!r}")
    # Only `*` and `?` are wildcards.
    return re.compile(translate(pattern.replace("[", "[[]")))


def _limits(rule: object) -> dict[str, float]:
    """The size of each kind of error that a rule allows."""
    sizes = rule.items() if isinstance(rule, Mapping) else ()
    return {str(kind): float(it) for kind, it in sizes if isinstance(it, Real) and float(it) > 0}
