//! Finds columns by name. Names are compared exactly, and Arrow lets several columns share one.

use std::collections::HashMap;

use arrow_schema::Schema;

use crate::{Error, Result, error::invalid};

/// The most names that an error lists.
const MAX_SHOWN: usize = 50;

/// The position of the one column called `name`.
///
/// # Errors
/// If there is no such column, or more than one.
pub fn position(schema: &Schema, name: &str) -> Result<usize> {
    let fields = schema.fields();
    match Vec::from_iter((0..fields.len()).filter(|&idx| fields[idx].name() == name))[..] {
        [] => Err(unknown(schema, name)),
        [only] => Ok(only),
        ref several => Err(invalid(format!("{} columns are called {name:?}", several.len()))),
    }
}

/// The positions of all the columns that have one of `names`, in the order of the names.
///
/// # Errors
/// If no column has one of the names, or a name is given twice.
pub fn select(schema: &Schema, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
    let (mut columns, mut by_name) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (idx, field) in schema.fields().iter().enumerate() {
        by_name.entry(field.name().as_str()).or_default().push(idx);
    }
    for name in names.iter().map(AsRef::as_ref) {
        let left = by_name.get_mut(name).ok_or_else(|| unknown(schema, name))?;
        if left.is_empty() {
            return Err(invalid(format!("the column {name:?} is given twice")));
        }
        columns.append(left);
    }
    Ok(columns)
}

/// Names the first few columns, since a table may have many thousands.
fn unknown(schema: &Schema, name: &str) -> Error {
    let fields = schema.fields();
    let shown = Vec::from_iter(fields.iter().take(MAX_SHOWN).map(|field| field.name()));
    let rest = match fields.len() - shown.len() {
        0 => String::new(),
        n_more => format!(" and {n_more} more"),
    };
    invalid(format!("no column {name:?} among {shown:?}{rest}"))
}
