//! The `warpfuse` binary, run as a user runs it.

mod bench;
mod checkpoints;
mod choices;
mod damage;
mod dictionaries;
#[cfg(target_os = "linux")]
mod idle_driver;
mod inputs;
#[cfg(target_os = "linux")]
mod limits;
mod machine;
#[cfg(unix)]
mod manual;
mod outputs;
mod parquet_types;
mod parts;
mod query;
mod round_trip;
mod sandbox;
mod tables;
mod types;
mod vortex;
