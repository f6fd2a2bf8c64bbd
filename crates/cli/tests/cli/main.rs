//! The `warpfuse` binary, run as a user runs it.

mod bench;
mod damage;
mod inputs;
mod machine;
mod outputs;
mod round_trip;
mod sandbox;
