"""The calls that do not wait, as the operators `torch.ops.warpfuse.*`."""

from collections.abc import Collection, Sequence

import numpy as np
import torch

from .. import compress_into as _compress_into
from .. import decompress_into as _decompress_into
from .._options import Fill
from .._queued import STATUS_LEN


def compress_into(
    x: torch.Tensor,
    frame: torch.Tensor,
    *,
    abs: float | None = None,
    rel: float | None = None,
    pointwise: float | None = None,
    fill: Fill = None,
    coder: str = "fast",
    exact_extremes: bool = False,
    predictor: str | None = None,
) -> torch.Tensor:
    """`warpfuse.compress_into`, in a form that `torch.compile` can trace. It gives the status."""
    if isinstance(fill, np.ndarray):
        fill = fill.tolist()
    fills = None if fill is None else list(fill) if isinstance(fill, Collection) else [fill]
    return _compress(
        x.detach(), frame, abs, rel, pointwise, fills, coder, exact_extremes, predictor
    )


def decompress_into(
    frame: torch.Tensor,
    out: torch.Tensor,
    *,
    lossless: bool | None = None,
    pointwise: float | None = None,
    coder: str = "fast",
    predictor: str | None = None,
) -> torch.Tensor:
    """`warpfuse.decompress_into`, in a form that `torch.compile` can trace. It gives the status."""
    if out.requires_grad and torch.is_grad_enabled():
        raise RuntimeError("out requires a gradient, so write it under torch.no_grad()")
    return _decompress(frame, out, lossless, pointwise, coder, predictor)


@torch.library.custom_op("warpfuse::compress_into", mutates_args=["frame"])
def _compress(
    x: torch.Tensor,
    frame: torch.Tensor,
    abs: float | None,
    rel: float | None,
    pointwise: float | None,
    fill: Sequence[float] | None,
    coder: str,
    exact_extremes: bool,
    predictor: str | None,
) -> torch.Tensor:
    return _compress_into(
        x.detach(),
        frame,
        abs=abs,
        rel=rel,
        pointwise=pointwise,
        fill=fill,
        coder=coder,
        exact_extremes=exact_extremes,
        predictor=predictor,
    )


@torch.library.custom_op("warpfuse::decompress_into", mutates_args=["out"])
def _decompress(
    frame: torch.Tensor,
    out: torch.Tensor,
    lossless: bool | None,
    pointwise: float | None,
    coder: str,
    predictor: str | None,
) -> torch.Tensor:
    return _decompress_into(
        frame,
        out.detach(),
        lossless=lossless,
        pointwise=pointwise,
        coder=coder,
        predictor=predictor,
    )


@_compress.register_fake
@_decompress.register_fake
def _fake_status(source: torch.Tensor, *others: object) -> torch.Tensor:
    return source.new_empty(STATUS_LEN, dtype=torch.int64)
