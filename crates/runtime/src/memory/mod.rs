//! Device and pinned memory, and the copies between them.

mod access;
mod allocation;
mod buffer;
mod copy;
mod idle;
mod pinned;
mod pool;
mod pool_guard;
mod slice;
mod view;

pub use access::{Access, Phase, Tracker};
pub use buffer::DeviceBuffer;
pub use pinned::PinnedBuffer;
pub use pool::{Pool, PoolStats};
pub use pool_guard::PoolGuard;
pub use slice::{DeviceSlice, DeviceSliceMut};
pub use view::{DeviceView, DeviceViewMut};
