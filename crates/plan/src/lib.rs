//! Fusion specs, archive layouts and bounds checks of warpfuse.
