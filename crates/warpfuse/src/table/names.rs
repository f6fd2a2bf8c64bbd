//! Finds columns by name. Names are compared exactly, and Arrow lets several columns share one.

use arrow_schema::Schema;

use crate::{Result, error::invalid};

/// The position of the one column called `name`.
///
/// # Errors
/// If there is no such column, or more than one.
pub fn position(schema: &Schema, name: &str) -> Result<usize> {
    match positions(schema, name)?[..] {
        [only] => Ok(only),
        ref several => Err(invalid(format!("{} columns are called {name:?}", several.len()))),
    }
}

/// The positions of all the columns that have one of `names`, in the order of the names.
///
/// # Errors
/// If no column has one of the names, or a name is given twice.
pub fn select(schema: &Schema, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    for name in names.iter().map(AsRef::as_ref) {
        let found = positions(schema, name)?;
        if columns.contains(&found[0]) {
            return Err(invalid(format!("the column {name:?} is given twice")));
        }
        columns.extend(found);
    }
    Ok(columns)
}

/// There is at least one.
fn positions(schema: &Schema, name: &str) -> Result<Vec<usize>> {
    let names: Vec<&String> = schema.fields().iter().map(|field| field.name()).collect();
    let found: Vec<usize> = (0..names.len()).filter(|&idx| names[idx] == name).collect();
    if found.is_empty() {
        return Err(invalid(format!("no column {name:?} among {names:?}")));
    }
    Ok(found)
}
