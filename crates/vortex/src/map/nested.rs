//! Lists and structs. They have a mapping if trees can hold all that is inside them.

use vortex_array::ArrayRef;
use vortex_array::arrays::fixed_size_list::{FixedSizeListArrayExt, FixedSizeListArraySlotsExt};
use vortex_array::arrays::list::ListArraySlotsExt;
use vortex_array::arrays::struct_::StructArrayExt;
use vortex_array::arrays::{FixedSizeList, List, Struct};
use warpfuse::column::{Column, Type};
use warpfuse_cpu::column::derive;

use super::{Attempt, Host, Mapper, Rows, Stop, unwrapped};

impl Mapper {
    pub(super) fn nested(&mut self, array: &ArrayRef) -> Attempt<Rows> {
        let (array, len) = (unwrapped(array), array.len() as u64);
        if let Some(lists) = array.as_opt::<List>() {
            let (offsets, items) = self.offsets(lists.offsets(), lists.elements().len())?;
            Ok(Column::list(offsets, self.column(&lists.elements().slice(items)?)?)?)
        } else if let Some(lists) = array.as_opt::<FixedSizeList>() {
            let lengths = Host::constant(Type::U32, len, lists.list_size().into())?;
            Ok(Column::list(derive::offsets(lengths)?, self.column(lists.elements())?)?)
        } else if let Some(structs) = array.as_opt::<Struct>() {
            let fields = structs.iter_unmasked_fields().map(|field| self.column(field));
            Ok(Column::structure(len, fields.collect::<Attempt<_>>()?)?)
        } else {
            Err(Stop::Unmapped)
        }
    }
}
