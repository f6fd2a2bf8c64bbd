//! One side of a case, and where the reference expects each element in its image.
//!
//! The image of a tile in memory is the tile with a margin on each side. That of a tile in
//! registers is each thread's array, one after another.

use warpfuse_codegen::copy::{
    Cache, Element, MemoryLayout, RegisterLayout, Split, Stride, Swizzle, Tile,
};

/// Images start at a multiple of this, and margins are at least this long.
pub const IMAGE_ALIGN_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub enum Place {
    Global(Memory),
    Shared(Memory),
    /// The cuts of each axis, slowest first.
    Registers(Vec<Vec<Cut>>),
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub strides: Vec<i64>,
    /// The axes whose strides the lowering is not told.
    pub runtime_axes: Vec<usize>,
    pub align_bytes: u32,
    /// Bits, base and shift.
    pub swizzle: Option<[u32; 3]>,
    pub streaming: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub over_threads: bool,
    pub extent: u32,
    pub stride: u32,
}

/// Where a tile lies in its image, in elements.
pub struct Image {
    pub length: usize,
    pub origin: usize,
    /// The place of each element, in row-major order.
    pub places: Vec<usize>,
}

impl Place {
    pub fn memory(&self) -> Option<&Memory> {
        match self {
            Self::Global(memory) | Self::Shared(memory) => Some(memory),
            Self::Registers(_) => None,
        }
    }

    pub fn tile(&self, element: Element, shape: &[u32]) -> Tile {
        let split = |cut: &Cut| match cut.over_threads {
            true => Split::threads(cut.extent, cut.stride),
            false => Split::registers(cut.extent, cut.stride),
        };
        match self {
            Self::Global(memory) => Tile::global(element, shape, memory.layout()),
            Self::Shared(memory) => Tile::shared(element, shape, memory.layout()),
            Self::Registers(axes) => {
                let axes = axes.iter().map(|cuts| cuts.iter().map(split).collect()).collect();
                Tile::registers(element, shape, RegisterLayout::new(axes))
            }
        }
    }

    pub fn image(&self, element: Element, shape: &[u32], n_threads: u32) -> Image {
        match self {
            Self::Global(memory) | Self::Shared(memory) => memory.image(element, shape),
            Self::Registers(axes) => {
                let in_array = axes.iter().flatten().filter(|cut| !cut.over_threads);
                let array_length = in_array.map(|cut| cut.extent).product();
                let places = points(shape).map(|point| array_place(axes, &point, array_length));
                Image {
                    length: (n_threads * array_length) as usize,
                    origin: 0,
                    places: places.collect(),
                }
            }
        }
    }
}

fn array_place(axes: &[Vec<Cut>], point: &[u32], array_length: u32) -> usize {
    let mut place = 0;
    for (cuts, &(mut coordinate)) in axes.iter().zip(point) {
        for cut in cuts.iter().rev() {
            let unit = if cut.over_threads { array_length } else { 1 };
            place += coordinate % cut.extent * cut.stride * unit;
            coordinate /= cut.extent;
        }
    }
    place as usize
}

impl Memory {
    pub fn runtime_strides(&self) -> impl Iterator<Item = i64> {
        self.runtime_axes.iter().map(|&axis| self.strides[axis])
    }

    fn layout(&self) -> MemoryLayout {
        let mut strides: Vec<_> = self.strides.iter().copied().map(Stride::Fixed).collect();
        self.runtime_axes.iter().for_each(|&axis| strides[axis] = Stride::Runtime);
        let cache = if self.streaming { Cache::Streaming } else { Cache::Default };
        let layout = MemoryLayout::strided(&strides).aligned(self.align_bytes).cached(cache);
        match self.swizzle {
            Some([bits, base, shift]) => layout.swizzled(Swizzle::new(bits, base, shift)),
            None => layout,
        }
    }

    /// The tile gets the alignment that it was promised, and no more.
    fn image(&self, element: Element, shape: &[u32]) -> Image {
        let size = element.n_bytes() as usize;
        let byte_offsets: Vec<i64> = points(shape)
            .map(|point| point.iter().zip(&self.strides).map(|(&at, s)| i64::from(at) * s).sum())
            .map(|offset: i64| self.apply_swizzle(offset * size as i64))
            .collect();
        let (before, after) = byte_offsets.iter().fold((0, 0), |(b, a), &o| (b.max(-o), a.max(o)));
        let origin = (before as usize + IMAGE_ALIGN_BYTES).next_multiple_of(IMAGE_ALIGN_BYTES)
            + self.align_bytes as usize;
        Image {
            length: (origin + after as usize + IMAGE_ALIGN_BYTES) / size,
            origin: origin / size,
            places: byte_offsets.iter().map(|&o| (origin as i64 + o) as usize / size).collect(),
        }
    }

    fn apply_swizzle(&self, byte_offset: i64) -> i64 {
        let [bits, base, shift] = self.swizzle.unwrap_or_default();
        (base..base + bits)
            .fold(byte_offset, |o, bit| o ^ (byte_offset >> (bit + shift) & 1) << bit)
    }
}

/// The coordinates of each element, in row-major order.
pub fn points(shape: &[u32]) -> impl Iterator<Item = Vec<u32>> {
    (0..shape.iter().product()).map(move |index: u32| {
        let inner = |axis: usize| shape[axis + 1..].iter().product::<u32>();
        (0..shape.len()).map(|axis| index / inner(axis) % shape[axis]).collect()
    })
}
