//! How much of an array is decoded by trees, and how much by Vortex.

use vortex_array::ArrayRef;
use vortex_buffer::ByteBuffer;
use warpfuse::table::Coverage;

/// One step of a mapping.
pub(crate) enum Use {
    /// A tree reads this buffer.
    Mapped(ByteBuffer),
    /// Vortex decodes this array. The text names its encoding, for the report.
    Unmapped(ArrayRef, String),
}

/// Adds up the bytes of each kind of use. A buffer that both a tree and Vortex read counts as
/// mapped, since Vortex then only derives a bitmap from it.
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
