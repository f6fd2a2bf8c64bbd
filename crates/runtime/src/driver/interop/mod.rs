//! Other crates' buffers and streams, accepted as they are.

#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cust")]
mod cust;
