//! The `fast` coder: bit planes without their zero words.

use super::{Coded, planes::Planes};
use crate::{
    Code,
    array::{
        bricks::geometry::{Geometry, mask_where},
        words::{Fault, Reader, Writer},
    },
    code::bit_width,
    simd::vectorised,
};

pub(super) fn code<C: Code>(planes: &mut Planes, geometry: &Geometry, residuals: &[C]) -> Coded {
    planes.split(geometry, residuals);
    let n_stored = vectorised!(simd => {
        let mut n_stored = 0;
        for (mask, plane) in planes.iter_mut() {
            *mask = !mask_where(simd, plane, 0);
            n_stored += mask.count_ones() as usize;
        }
        n_stored
    });
    let masks = &planes.masks[..planes.n_planes];
    let n_dense = masks.iter().take_while(|&&mask| mask == geometry.all_bricks()).count();
    Coded { head: (masks.len() | n_dense << 8) as u32, n_words: masks.len() - n_dense + n_stored }
}

/// The number of words that [`code`] would give, without making the planes. `used_bits` has, for
/// each brick, the bitwise or of its zigzagged residuals.
pub(super) fn n_words(used_bits: &[u64]) -> usize {
    vectorised!(_ => {
        let (in_any, in_all) = used_bits.iter().fold((0, !0), |(any, all), used| (any | used, all & used));
        let n_stored: u32 = used_bits.iter().map(|used| used.count_ones()).sum();
        bit_width::<u64>(in_any) - u64::trailing_ones(in_all) as usize + n_stored as usize
    })
}

pub(super) fn write(planes: &mut Planes, head: u32, writer: &mut Writer) {
    let (n_planes, n_dense) = fields(head);
    planes.masks[n_dense..n_planes].iter().for_each(|&mask| writer.write(mask));
    planes.write(writer);
}

pub(super) fn read(
    planes: &mut Planes,
    geometry: &Geometry,
    head: u32,
    max_bits: u32,
    reader: &mut Reader,
) -> Result<usize, Fault> {
    let ((n_planes, n_dense), limit) = (fields(head), max_bits as usize);
    if n_planes > limit || n_dense > n_planes {
        return Err(Fault::Planes { n_planes, n_dense, limit });
    }
    planes.n_planes = n_planes;
    let (dense, others) = planes.masks[..n_planes].split_at_mut(n_dense);
    dense.fill(geometry.all_bricks());
    for mask in others {
        *mask = reader.read("masks")?;
        if *mask & !geometry.all_bricks() != 0 {
            return Err(Fault::NoSuchBrick("masks"));
        }
    }
    planes.read(reader)?;
    Ok(n_planes)
}

/// The numbers of planes and of dense planes.
fn fields(head: u32) -> (usize, usize) {
    let [n_planes, n_dense, ..] = head.to_le_bytes();
    (n_planes.into(), n_dense.into())
}
