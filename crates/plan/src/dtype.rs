//! Element types.

use std::{fmt, str::FromStr};

use crate::{Error, error::invalid};

/// The type of an array's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
}

impl DType {
    /// Every type.
    pub const ALL: &[Self] = &[Self::F32, Self::F64];

    /// Bytes per value.
    pub const fn size(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        by_name("type", Self::ALL, name)
    }
}

/// The choice that displays as `name`, or an error that lists the choices.
pub(crate) fn by_name<T: Clone + fmt::Display>(
    kind: &str,
    choices: &[T],
    name: &str,
) -> Result<T, Error> {
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    match names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
        Some(at) => Ok(choices[at].clone()),
        None => Err(invalid!("unknown {kind} '{name}': choose from {}", names.join(", "))),
    }
}

/// A Rust type that arrays can hold: `f32` or `f64`. The trait is sealed.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// The type's run-time name.
    const DTYPE: DType;
}

impl Element for f32 {
    const DTYPE: DType = DType::F32;
}

impl Element for f64 {
    const DTYPE: DType = DType::F64;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}
