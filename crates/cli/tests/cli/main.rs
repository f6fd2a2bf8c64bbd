//! The `warpfuse` binary, run as a user runs it.

mod bench;
#[cfg(target_os = "linux")]
mod changing_inputs;
mod checkpoints;
mod choices;
mod damage;
#[cfg(target_os = "linux")]
mod descriptors;
mod dictionaries;
#[cfg(target_os = "linux")]
mod file_system;
mod formats;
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
#[cfg(target_os = "linux")]
mod permissions;
mod query;
#[cfg(target_os = "linux")]
mod replacing;
mod round_trip;
mod rows;
mod sandbox;
mod table_limits;
mod tables;
#[cfg(unix)]
mod terminal;
mod types;
mod vortex;
