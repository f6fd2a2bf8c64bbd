//! `docs/format.md`, `docs/lossless.md` and `docs/transform.md` put into code as plainly as
//! possible, a value and a bit at a time.
//!
//! It shares no arithmetic and no constants with the twin, so the two agree only if both follow
//! those pages. Integers are `i128`, and wrap only where [`Grid::wrap`] says so.

mod coders;
mod decode;
mod encode;
mod extremes;
mod grid;
mod lossless;
mod pointwise;
mod predictor;
mod steps;
pub mod transform;
mod wide;

pub use decode::decode;
pub use encode::{encode, transform_choices};
pub use extremes::valid_range;
pub use grid::Grid;
pub use steps::Steps;
use transform::Tiles;
use warpfuse_plan::DType::{self, *};

const EXTERNAL: u8 = 255;
/// The types, by their ids.
const TYPES: [DType; 21] = [
    F32,
    F64,
    F16,
    BF16,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    Bool,
    F8E4M3,
    F8E4M3Fnuz,
    F8E5M2,
    F8E5M2Fnuz,
    F8E8M0,
    F8E4M3Ieee,
    F8E4M3B11Fnuz,
    F8E3M4,
];

/// Every index below `extents`, in row-major order.
fn indices([nz, ny, nx]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..nz * ny * nx).map(move |i| [i / nx / ny, i / nx % ny, i % nx])
}

/// How an array is cut up, predicted and coded.
struct Blocks {
    is_lossless: bool,
    is_pointwise: bool,
    predictor: u8,
    coder: u8,
    rank: usize,
    extents: [usize; 3],
    /// For each block and each position in it, the index in the array, or `None` at padding.
    places: Vec<Vec<Option<usize>>>,
    /// For each brick and each slot, the position in the block.
    bricks: Vec<Vec<usize>>,
    /// If the blocks are wide, their extents, and for each part and each position in it, the position in
    /// the wide block. Then `places` are those of wide blocks, and all else here describes a part.
    wide: Option<([usize; 3], Vec<Vec<usize>>)>,
}

impl Blocks {
    /// Takes bytes 5 to 10 of the header.
    fn new([dtype, quantiser, predictor, coder, block_shape, e]: [u8; 6], shape: &[usize]) -> Self {
        let n_components = 1 + usize::from(block_shape >> 4);
        let (rank, block, brick) = match block_shape & 15 {
            0 => (1, [1, 1, 32 * usize::from(e)], [1, 1, 32]),
            1 => (2, [1, 32, 32], [1, 8, 4]),
            2 => (3, [8, 8, 16], [2, 4, 4]),
            3 => (2, [1, 64, 64], [1, 64, 64]),
            _ => (3, [16, 16, 16], [16, 16, 16]),
        };
        let mut axes: Vec<usize> = shape.iter().copied().filter(|&n| n != 1).collect();
        let mut n_dropped = 1;
        while n_dropped < n_components {
            n_dropped *= axes.pop().unwrap();
        }
        while axes.len() > rank {
            let first = axes.remove(0);
            axes[0] *= first;
        }
        while axes.len() < 3 {
            axes.insert(0, 1);
        }
        let cut = |whole: [usize; 3], part: [usize; 3]| -> Vec<Vec<Option<usize>>> {
            let place = |outer: [usize; 3], inner: [usize; 3]| {
                let [z, y, x] = [0, 1, 2].map(|axis| outer[axis] * part[axis] + inner[axis]);
                let is_inside = z < whole[0] && y < whole[1] && x < whole[2];
                is_inside.then_some((z * whole[1] + y) * whole[2] + x)
            };
            indices([0, 1, 2].map(|axis| whole[axis].div_ceil(part[axis])))
                .map(|outer| indices(part).map(|inner| place(outer, inner)).collect())
                .collect()
        };
        let cut_evenly = |whole, part| -> Vec<Vec<usize>> {
            cut(whole, part).into_iter().map(|part| part.into_iter().flatten().collect()).collect()
        };
        let (dtype, is_lossless) = (TYPES[usize::from(dtype)], quantiser == 1);
        let wide = match dtype {
            _ if !is_lossless || e != 32 => None,
            F16 | BF16 => Some([[1, 1, 4096], [1, 64, 64], [8, 8, 64]][rank - 1]),
            _ => (dtype.size() == 1).then(|| [[1, 1, 8192], [1, 128, 64], [8, 16, 64]][rank - 1]),
        };
        let places = cut([axes[0], axes[1], axes[2]], wide.unwrap_or(block));
        let of_each_component = |points: Vec<Option<usize>>| {
            let place = move |point: &Option<usize>, component| {
                point.map(|it| it * n_components + component)
            };
            (0..n_components)
                .map(move |component| points.iter().map(|point| place(point, component)).collect())
        };
        let places = places.into_iter().flat_map(of_each_component).collect();
        let (bricks, wide) = (cut_evenly(block, brick), wide.map(|it| (it, cut_evenly(it, block))));
        Self {
            is_lossless,
            is_pointwise: quantiser == 2,
            predictor,
            coder,
            rank,
            extents: block,
            places,
            bricks,
            wide,
        }
    }

    fn len(&self) -> usize {
        self.extents.iter().product()
    }

    fn stride(&self, axis: usize) -> usize {
        self.extents[axis + 1..].iter().product()
    }

    /// The tiles of the block of `max` that has these places.
    fn tiles(&self, places: &[Option<usize>]) -> Tiles {
        let extent = |axis: usize| {
            (0..self.extents[axis]).filter(|i| places[i * self.stride(axis)].is_some()).count()
        };
        Tiles::new(self.rank == 3, [0, 1, 2].map(extent))
    }

    fn all_axes(&self) -> usize {
        (1 << self.rank) - 1
    }

    fn is_adaptive(&self) -> bool {
        (4..=6).contains(&self.predictor)
    }
}

fn word(bits: impl IntoIterator<Item = bool>) -> u32 {
    bits.into_iter().enumerate().map(|(i, bit)| u32::from(bit) << i).sum()
}

fn put(bytes: &mut Vec<u8>, len: usize, number: u64) {
    bytes.extend(&number.to_le_bytes()[..len]);
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn number(&mut self, len: usize) -> Option<u64> {
        Some(self.take(len)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    fn size(&mut self, len: usize) -> Option<usize> {
        self.number(len)?.try_into().ok()
    }

    /// The set bits of a word, which must be below `limit`.
    fn set(&mut self, limit: usize) -> Option<Vec<usize>> {
        let word = self.number(4)?;
        (word >> limit == 0).then(|| (0..limit).filter(|i| word >> i & 1 == 1).collect())
    }
}
