//! From a Vortex array to a column over the same buffers.
//!
//! Values and nulls are mapped apart. Vortex lets any node have nulls and works out those of the
//! root, while a tree ignores them and yields anything in a null row.

mod bitmaps;
mod decimals;
mod encodings;
mod loaded;
mod nested;
mod offsets;
mod slices;
#[cfg(test)]
mod tests;
mod text;
mod timestamps;
mod tokens;

use vortex_array::arrays::{Masked, masked::MaskedArraySlotsExt};
use vortex_array::dtype::{DType, PType};
use vortex_array::{ArrayRef, ExecutionCtx, VortexSessionExecute};
use vortex_buffer::{Buffer, ByteBuffer};
use vortex_layout::arrays::shared::{Shared, SharedArraySlotsExt};
use vortex_session::VortexSession;
use warpfuse::CodecError;
use warpfuse::column::{Column, Tree, Type, Value};
use warpfuse_cpu::column::derive;

use crate::coverage::{Use, sum_up};
use crate::{Bytes, Coverage, Error, Result};

/// Some rows of a column, as [`File::map`](crate::File::map) gives them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mapped {
    /// The rows, as [`from_arrow`](warpfuse::column::from_arrow) would type them. `None` if no tree
    /// can hold them, as for decimals of over 128 bits, or if they are nested and have no mapping.
    pub column: Option<Column<Bytes>>,
    /// How much of that is the file's own buffers.
    pub coverage: Coverage,
}

type Host = Tree<Bytes>;
type Rows = Column<Bytes>;

/// Why there is no tree for an array: it has no mapping, or reading it failed.
#[derive(derive_more::From)]
enum Stop {
    /// Its outermost encoding has no counterpart, or the tree for it would be invalid.
    Unmapped,
    #[from(vortex_error::VortexError)]
    Failed(Error),
}

type Attempt<T = Host> = std::result::Result<T, Stop>;

impl From<CodecError> for Stop {
    fn from(_: CodecError) -> Self {
        Self::Unmapped
    }
}

struct Mapper {
    context: ExecutionCtx,
    uses: Vec<Use>,
}

pub(crate) fn column(session: &VortexSession, array: &ArrayRef) -> Result<Mapped> {
    let mut mapper = Mapper { context: session.create_execution_ctx(), uses: Vec::new() };
    let column = match mapper.column(array) {
        Ok(column) => Some(column),
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Unmapped) => {
            mapper.uses.clear();
            mapper.leave_to_vortex(array);
            None
        }
    };
    Ok(Mapped { column, coverage: sum_up(&mapper.uses) })
}

impl Mapper {
    fn column(&mut self, array: &ArrayRef) -> Attempt<Rows> {
        let column = match array.dtype() {
            DType::Bool(_) => Column::booleans(array.len() as u64, self.booleans(array)?)?,
            DType::Utf8(_) | DType::Binary(_) => self.text(array)?,
            DType::Decimal(..) => self.decimals(array)?,
            DType::List(..) | DType::FixedSizeList(..) | DType::Struct(..) => self.nested(array)?,
            _ => self.numbers(array)?.into(),
        };
        Ok(match self.validity(array)? {
            Some(bitmap) => column.with_validity(bitmap)?,
            None => column,
        })
    }

    /// The values of an array of numbers. Vortex decodes them if their root has no mapping.
    fn numbers(&mut self, array: &ArrayRef) -> Attempt {
        let ty = tree_type(array.dtype())?;
        let mapped = self.attempt(|mapper| match mapper.encoded(array, ty)? {
            tree if (tree.ty(), tree.len()) == (ty, array.len() as u64) => Ok(tree),
            _ => Err(Stop::Unmapped),
        })?;
        mapped.map_or_else(|| self.decoded(array), Ok)
    }

    /// Runs `map`. If that finds no mapping, this gives `None`, and forgets the uses that it
    /// recorded.
    fn attempt<T>(&mut self, map: impl FnOnce(&mut Self) -> Attempt<T>) -> Attempt<Option<T>> {
        let n_uses = self.uses.len();
        match map(self) {
            Err(Stop::Unmapped) => {
                self.uses.truncate(n_uses);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn reuse(&mut self, buffer: &ByteBuffer) -> Bytes {
        self.uses.push(Use::Mapped(buffer.clone()));
        Bytes::new(buffer.clone())
    }

    fn leave_to_vortex(&mut self, array: &ArrayRef) {
        self.uses.push(Use::Unmapped(array.clone(), slices::encoding_under(array)));
    }
}

/// The type of the tree that holds numbers of `dtype`.
fn tree_type(dtype: &DType) -> Attempt<Type> {
    Ok(match dtype {
        DType::Primitive(ptype, _) => match ptype {
            PType::U8 => Type::U8,
            PType::U16 => Type::U16,
            PType::U32 => Type::U32,
            PType::U64 => Type::U64,
            PType::I8 => Type::I8,
            PType::I16 => Type::I16,
            PType::I32 => Type::I32,
            PType::I64 => Type::I64,
            PType::F16 => Type::F16,
            PType::F32 => Type::F32,
            PType::F64 => Type::F64,
        },
        DType::Decimal(..) => Type::I64,
        DType::Extension(extension) => tree_type(extension.storage_dtype())?,
        _ => return Err(Stop::Unmapped),
    })
}

/// The array under any wrappers that leave its values as they are.
fn unwrapped(array: &ArrayRef) -> ArrayRef {
    if let Some(masked) = array.as_opt::<Masked>() {
        unwrapped(masked.child())
    } else if let Some(shared) = array.as_opt::<Shared>() {
        unwrapped(shared.source())
    } else {
        array.clone()
    }
}

/// The `values` that `keys` name.
fn look_up(keys: Host, values: &Rows) -> Attempt<Rows> {
    derive::look_up(&keys.into(), values)?.ok_or(Stop::Unmapped)
}

/// A tree with a row for each byte.
fn bytes_tree(bytes: Bytes) -> Attempt {
    Ok(Host::load(Type::U8, bytes.as_ref().len() as u64, bytes)?)
}

/// A tree over values that were worked out here, and are not in the file.
fn load<T: Value + Send + Sync>(values: Vec<T>) -> Attempt {
    let len = values.len() as u64;
    Ok(Host::load(T::TYPE, len, Bytes::new(Buffer::from(values).into_byte_buffer()))?)
}

/// `tree` as `ty`, with no node added if it has that type.
fn cast(tree: Host, ty: Type) -> Attempt {
    Ok(if tree.ty() == ty { tree } else { tree.cast(ty)? })
}

/// `tree` plus `amount`, with no node added for 0.
fn plus(tree: Host, amount: u64) -> Attempt {
    Ok(if amount == 0 { tree } else { tree.offset_by(amount)? })
}

/// `len` rows of `tree` from `start`, with no node added for all of them.
fn part(tree: Host, start: usize, len: usize) -> Attempt {
    let rows = start as u64..(start as u64).saturating_add(len as u64);
    Ok(if rows == (0..tree.len()) { tree } else { tree.slice(rows)? })
}
