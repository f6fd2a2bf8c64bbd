"""The keyword arguments that say how to compress."""

from collections.abc import Collection
from typing import NamedTuple, TypedDict

Fill = float | Collection[float] | None


class Options(TypedDict, total=False):
    abs: float | None
    rel: float | None
    pointwise: float | None
    fill: Fill
    coder: str
    exact_extremes: bool


class Request(NamedTuple):
    """The options as the extension takes them. It checks them."""

    abs: float | None
    rel: float | None
    fill: Fill
    coder: str
    exact_extremes: bool = False
    predictor: str | None = None
    pointwise: float | None = None
