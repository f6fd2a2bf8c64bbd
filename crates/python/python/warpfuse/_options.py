"""The keyword arguments that say how to compress."""

from typing import Literal, NamedTuple

Coder = Literal["fast", "tight"]


class Request(NamedTuple):
    """The options as the extension takes them. It checks them."""

    abs: float | None
    rel: float | None
    fill: float | None
    coder: Coder
