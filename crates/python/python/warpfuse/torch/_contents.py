"""Gives the arrays of a file unique names, while each keeps the bound of its path."""

from collections.abc import Mapping, Sequence

from .. import _files
from .._files import Rule
from .._options import Request
from .._paths import PathOrFile
from . import _dtypes
from ._bounds import EXACT, Patterns

_WITHOUT_WILDCARDS = str.maketrans("*?", "__")


class Contents:
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._arrays: dict[str, object] = {}
        self._paths: list[str] = []
        self._n_uses: dict[str, int] = {}
        # The rules of the arrays whose names would match the wrong pattern.
        self._overrides: dict[str, Rule] = {}

    def add(self, paths: Sequence[str], array: object, *, is_exact: bool = False) -> str:
        """Adds an array that has one path, or several if it is tied, and gives its name."""
        self._paths += paths
        # Integers take a bound only from a pattern that names them. Those that are tied, or whose
        # path is taken, have no name of their own, so they stay exact.
        is_exact |= (len(paths) > 1 or paths[0] in self._arrays) and _dtypes.holds_integers(array)
        path = paths[0] if is_exact or len(paths) == 1 else self._patterns.strictest(paths)
        name = path if path not in self._arrays else self._unused_name(path)
        if is_exact or name != path:
            rule = EXACT if is_exact else self._patterns.rule(path)
            if rule != self._patterns.rule(name):
                # The name becomes a pattern, which must match no other.
                name = self._unused_name(name)
                self._overrides[name] = rule
        self._arrays[name] = array
        return name

    def write(
        self,
        file: PathOrFile,
        coder: str,
        attributes: Mapping[str, bytes] | None = None,
        *,
        is_shard: bool = False,
    ) -> None:
        """Writes the file.

        Each pattern must match a path. A shard drops those that do not, since they may match the
        paths of another rank.
        """
        rules = self._patterns.bounds
        if is_shard:
            used = set(map(self._patterns.first, self._paths))
            rules = {pattern: rule for pattern, rule in rules.items() if pattern in used}
        # The overrides come first, and also win over a pattern that is spelled the same.
        bounds = self._overrides | rules | self._overrides
        names = [*self._paths, *self._overrides]
        request = Request(None, None, None, coder)
        _files.write(file, self._arrays, request, bounds, attributes, all_names=names)

    def _unused_name(self, path: str) -> str:
        name = stem = path.translate(_WITHOUT_WILDCARDS)
        while name in self._arrays:
            self._n_uses[stem] = self._n_uses.get(stem, 1) + 1
            name = f"{stem}#{self._n_uses[stem]}"
        return name
