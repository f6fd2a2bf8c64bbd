"""Finds the bound of a path, for the arrays whose name in the file is not their only path."""

import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import translate
from numbers import Real

Rule = str | Mapping[str, float]
Bounds = Mapping[str, Rule]

EXACT = "exact"


class Patterns:
    """The `bounds` of a call. Their rules are checked when the file is written."""

    def __init__(self, bounds: Bounds | None) -> None:
        if not isinstance(bounds, Mapping | None):
            raise TypeError(f"bounds must map patterns to bounds, but is {bounds!r}")
        self.bounds = dict(bounds or {})
        self._expressions = {pattern: _compile(pattern) for pattern in self.bounds}

    def rule(self, path: str) -> Rule:
        for pattern, expression in self._expressions.items():
            if expression.match(path):
                return self.bounds[pattern]
        return EXACT

    def strictest(self, paths: Sequence[str]) -> str:
        """The first of the paths whose bound keeps those of all the others."""
        limits = [_limit(self.rule(path)) for path in paths]
        if None in limits:
            return paths[limits.index(None)]
        least = min(filter(None, limits))
        if any(kind != least[0] for kind, _ in filter(None, limits)):
            raise ValueError(
                f"{list(paths)} are one tensor, so they cannot have both an absolute and a "
                "relative bound"
            )
        return paths[limits.index(least)]

    def check_each_matches(self, paths: Collection[str]) -> None:
        for pattern, expression in self._expressions.items():
            if not any(map(expression.match, paths)):
                raise ValueError(f"the pattern {pattern!r} of bounds matches no name")


def _compile(pattern: object) -> re.Pattern[str]:
    if not isinstance(pattern, str):
        raise TypeError(f"a pattern of bounds must be a string, not {pattern!r}")
    # Only `*` and `?` are wildcards.
    return re.compile(translate(pattern.replace("[", "[[]")))


def _limit(rule: object) -> tuple[str, float] | None:
    """The kind and the size of a bound, unless the rule allows no error."""
    if isinstance(rule, Mapping):
        for kind, size in rule.items():
            if isinstance(size, Real) and float(size) > 0:
                return str(kind), float(size)
    return None
