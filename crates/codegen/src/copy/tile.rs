//! One side of a copy: an element type, a shape, a memory space and a layout.

use std::str::FromStr;

use super::{CopyError, MemoryLayout, RegisterLayout};

/// A box of elements in global memory, shared memory or registers. Shapes go slowest axis first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub(super) element: Element,
    pub(super) shape: Vec<u32>,
    pub(super) storage: Storage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Memory(Space, MemoryLayout),
    Registers(RegisterLayout),
}

impl Tile {
    /// A tile in global memory.
    pub fn global(element: Element, shape: &[u32], layout: MemoryLayout) -> Self {
        Self { element, shape: shape.to_vec(), storage: Storage::Memory(Space::Global, layout) }
    }

    /// A tile in shared memory.
    pub fn shared(element: Element, shape: &[u32], layout: MemoryLayout) -> Self {
        Self { element, shape: shape.to_vec(), storage: Storage::Memory(Space::Shared, layout) }
    }

    /// A tile spread over the registers of a scope's threads.
    pub fn registers(element: Element, shape: &[u32], layout: RegisterLayout) -> Self {
        Self { element, shape: shape.to_vec(), storage: Storage::Registers(layout) }
    }
}

/// Where a tile lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Space {
    /// Global memory.
    #[display("global memory")]
    Global,
    /// The CTA's shared memory.
    #[display("shared memory")]
    Shared,
    /// An array in each thread's registers.
    #[display("registers")]
    Registers,
}

/// The type of a tile's elements. In CUDA, `F16` and `Bf16` are held as `u16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Element {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    /// Every element type.
    pub const ALL: &[Self] = {
        use Element::*;
        &[U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64]
    };

    /// The size of one element.
    pub fn n_bytes(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// The type that generated functions use for it, as written in `namespace warpfuse`.
    pub fn cuda_type(self) -> &'static str {
        match self {
            Self::U8 => "u8",
            Self::U16 | Self::F16 | Self::Bf16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::I8 => "signed char",
            Self::I16 => "short",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }
}

impl FromStr for Element {
    type Err = CopyError;

    fn from_str(name: &str) -> Result<Self, CopyError> {
        CopyError::find_by_name("element type", name, Self::ALL)
    }
}
