//! The warpfuse command line.

fn main() {}
