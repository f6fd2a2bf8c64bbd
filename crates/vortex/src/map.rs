//! From a Vortex array to a column over the same buffers.
//!
//! Values and nulls are mapped apart. Vortex lets any node have nulls and works out those of the
//! root, while a tree ignores them and yields anything in a null row.

mod bitmaps;
mod encodings;
mod loaded;
mod slices;
#[cfg(test)]
mod tests;
mod timestamps;

use vortex_array::dtype::{DType, PType};
use vortex_array::{ArrayRef, ExecutionCtx, VortexSessionExecute};
use vortex_buffer::ByteBuffer;
use vortex_session::VortexSession;
use warpfuse::CodecError;
use warpfuse::column::{Column, Tree, Type};

use crate::coverage::{Use, sum_up};
use crate::{Bytes, Coverage, Error, Result};

/// Some rows of a column, as [`File::map`](crate::File::map) gives them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mapped {
    /// The rows, as [`from_arrow`](warpfuse::column::from_arrow) would type them. `None` if no tree
    /// can hold them, as for text, lists or decimals of over 64 bits.
    pub column: Option<Column<Bytes>>,
    /// How much of that is the file's own buffers.
    pub coverage: Coverage,
}

type Host = Tree<Bytes>;

/// Why there is no tree for an array.
#[derive(derive_more::From)]
enum Stop {
    /// Its root has no counterpart, or that would break a rule of trees.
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
    fn column(&mut self, array: &ArrayRef) -> Attempt<Column<Bytes>> {
        let column = match array.dtype() {
            DType::Bool(_) => Column::booleans(array.len() as u64, self.booleans(array)?)?,
            _ => self.numbers(array)?.into(),
        };
        Ok(match self.validity(array)? {
            Some(bitmap) => column.with_validity(bitmap)?,
            None => column,
        })
    }

    /// The values of an array of numbers. Vortex decodes them if their root has no mapping.
    fn numbers(&mut self, array: &ArrayRef) -> Attempt {
        let (ty, n_uses) = (tree_type(array.dtype())?, self.uses.len());
        match self.encoded(array, ty) {
            Ok(tree) if (tree.ty(), tree.len()) == (ty, array.len() as u64) => Ok(tree),
            Err(failed @ Stop::Failed(_)) => Err(failed),
            _ => {
                self.uses.truncate(n_uses);
                self.decoded(array)
            }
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
