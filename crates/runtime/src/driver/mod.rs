//! The CUDA driver and its objects: devices, contexts, streams, events and graphs.

mod api;
mod arch;
mod context;
mod device;
mod event;
mod fork;
mod graph;
mod interop;
mod stream;

pub(crate) use api::{Driver, Handle, is_done, log_failure, status};
pub use arch::Arch;
pub use context::{Context, ContextGuard, MemoryInfo};
pub use event::Event;
pub use fork::FirstUser;
pub use graph::Graph;
pub use stream::{AsStream, Stream, StreamRef};
