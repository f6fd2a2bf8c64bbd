"""The keyword arguments that say how to compress."""

from collections.abc import Collection
from typing import Literal, NamedTuple

Coder = Literal["fast", "tight"]
Fill = float | Collection[float] | None


class Request(NamedTuple):
    """The options as the extension takes them. It checks them."""

    abs: float | None
    rel: float | None
    fill: Fill
    coder: Coder
    exact_extremes: bool = False
