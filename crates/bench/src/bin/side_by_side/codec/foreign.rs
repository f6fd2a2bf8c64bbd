//! What calling a peer's C library takes.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;

use anyhow::{Result, ensure};
use libloading::Library;

/// An address in device memory.
pub type Address = u64;
/// A stream, or an object of the peer's.
pub type Handle = *mut c_void;

/// Declares a struct of C functions, each with its symbol, and `load`, which finds them all.
macro_rules! library {
    ($(#[$doc:meta])* $name:ident {
        $($field:ident = $symbol:ident($($argument:ident: $ty:ty),* $(,)?) $(-> $result:ty)?;)*
    }) => {
        $(#[$doc])*
        pub struct $name {
            $($field: unsafe extern "C" fn($($argument: $ty),*) $(-> $result)?,)*
        }

        impl $name {
            pub fn load(path: &std::path::Path) -> anyhow::Result<Self> {
                let library = super::foreign::open(path)?;
                // SAFETY: the signatures are those of the release that the struct's comment names.
                unsafe { Ok(Self { $($field: *library.get(stringify!($symbol))?,)* }) }
            }
        }
    };
}
pub(super) use library;

/// Loads a library for good, so that its functions stay valid.
pub fn open(path: &Path) -> Result<ManuallyDrop<Library>> {
    // SAFETY: the user supplied the library as a peer's. It is never unloaded.
    Ok(ManuallyDrop::new(unsafe { Library::new(path) }?))
}

/// Every peer's status is 0 for success.
pub fn check(step: &str, status: c_int) -> Result<()> {
    ensure!(status == 0, "{step} gave status {status}");
    Ok(())
}

/// A positive bound as an `f32` that is no looser.
pub fn narrow(bound: f64) -> f32 {
    let nearest = bound as f32;
    if f64::from(nearest) > bound { nearest.next_down() } else { nearest }
}

#[test]
fn narrowing_never_loosens_a_bound() {
    assert_eq!([narrow(0.1), narrow(0.5), narrow(0.7)], [0.1f32.next_down(), 0.5, 0.7]);
}
