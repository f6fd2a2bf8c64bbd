//! Development tasks of warpfuse.

fn main() {}
