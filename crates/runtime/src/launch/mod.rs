//! Loading kernels and launching them: any kernel, and those of the array and column codecs.

mod array;
mod column;
mod function;
mod module;
mod precompile;

pub use array::{ArrayCall, ArrayLauncher, ArrayProgram};
pub use column::ColumnLauncher;
pub use function::{Arg, Dim3, Function};
pub(crate) use module::Modules;
pub use precompile::{bundle_of, default_bundle};
