//! Registers ↔ either memory. The register layout says which thread moves what, which leaves only
//! the vector to choose. Registers have no addresses, so its elements may be any in the array.

use super::between;
use crate::copy::check::Checked;
use crate::copy::digit::Digits;
use crate::copy::partition::{Method, Partition, widest_vector};
use crate::copy::{Decline, Space};

pub(super) fn partition(copy: &Checked) -> Result<Partition, Decline> {
    between(copy, Space::Registers, &[Space::Global, Space::Shared])?;
    let Digits { threads, free } = Digits::of(copy)?;
    let (vector, outer) = widest_vector(copy, free, &threads);
    Ok(Partition::even(Method::Direct, outer, threads, vector))
}
