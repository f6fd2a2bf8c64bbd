//! Any pair of spaces, one element at a time. Thread 0 does all the work, except that an element in
//! registers can only be reached by the thread that owns it.

use crate::copy::Decline;
use crate::copy::check::Checked;
use crate::copy::digit::Digits;
use crate::copy::partition::{Method, Partition};

pub(super) fn partition(copy: &Checked) -> Result<Partition, Decline> {
    let Digits { threads, free } = Digits::of(copy)?;
    Ok(Partition::even(Method::Direct, free, threads, Vec::new()))
}
