"""The filter as h5py takes one."""

import h5py

from .._chunks import Settings
from .._native import HDF5_FILTER_ID
from .._options import Fill


class Filter(h5py.filters.FilterRefBase):  # type: ignore[misc]
    """The arguments of a compressed dataset: `create_dataset(…, **Filter(abs=0.01))`.

    Every finite value x stays within `abs` of its original, or `pointwise` × |x| if that is more.
    With no bound it is lossless. A chunk's least and greatest values, its far markers, the dataset's
    fill value and each `fill` stay exact. Errors do not add up when parts of a chunk are rewritten.

    The coder "max" cannot promise that. It needs `write_once=True`, which says that each chunk is
    written whole, from the original values.
    """

    filter_name = "warpfuse"
    filter_id = HDF5_FILTER_ID

    def __init__(
        self,
        *,
        abs: float = 0.0,
        pointwise: float = 0.0,
        coder: str = "fast",
        fill: Fill = (),
        write_once: bool = False,
    ) -> None:
        settings = Settings(
            abs=abs, pointwise=pointwise, coder=coder, fill=fill, write_once=write_once
        )
        self.filter_options = tuple(settings._codec().hdf5_parameters())
