//! How much of an array is decoded by trees, and how much by Vortex.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use vortex_array::ArrayRef;
use vortex_buffer::ByteBuffer;

/// Where the encoded bytes of some rows go. Add those of several with `+=`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The bytes of the file's buffers that trees read as they are.
    pub mapped_bytes: u64,
    /// The bytes of those that only Vortex decodes, on the CPU.
    pub unmapped_bytes: u64,
    /// What Vortex decodes: an encoding such as `vortex.pco`, or the likes of `nulls of vortex.dict`
    /// for a bitmap that the file does not store.
    pub unmapped: BTreeSet<String>,
}

impl Coverage {
    /// The part of the bytes that is mapped, from 0 to 1. It is 1 if there are none.
    pub fn share(&self) -> f64 {
        match self.unmapped_bytes {
            0 => 1.0,
            unmapped => self.mapped_bytes as f64 / (self.mapped_bytes + unmapped) as f64,
        }
    }
}

impl AddAssign<&Self> for Coverage {
    fn add_assign(&mut self, other: &Self) {
        self.mapped_bytes += other.mapped_bytes;
        self.unmapped_bytes += other.unmapped_bytes;
        self.unmapped.extend(other.unmapped.iter().cloned());
    }
}

/// One step of a mapping.
pub(crate) enum Use {
    /// A tree reads this buffer.
    Mapped(ByteBuffer),
    /// Vortex decodes this array, which is described so.
    Unmapped(ArrayRef, String),
}

/// A buffer that both read counts as mapped: Vortex then derives only a bitmap from it.
pub(crate) fn sum_up(uses: &[Use]) -> Coverage {
    let (mut coverage, mut places) = (Coverage::default(), Vec::new());
    for used in uses {
        if let Use::Mapped(buffer) = used {
            coverage.mapped_bytes += buffer.len() as u64;
            places.push(buffer.as_slice().as_ptr_range());
        }
    }
    let is_mapped = |buffer: &ByteBuffer| {
        let place = buffer.as_slice().as_ptr_range();
        places.iter().any(|other| other.start < place.end && place.start < other.end)
    };
    let mut counted = Vec::new();
    for used in uses {
        let Use::Unmapped(array, what) = used else { continue };
        coverage.unmapped.insert(what.clone());
        for buffer in array.depth_first_traversal().flat_map(|node| node.buffers()) {
            let is_same = |other: &ByteBuffer| std::ptr::eq(other.as_slice(), buffer.as_slice());
            if !is_mapped(&buffer) && !counted.iter().any(is_same) {
                coverage.unmapped_bytes += buffer.len() as u64;
                counted.push(buffer);
            }
        }
    }
    coverage
}
