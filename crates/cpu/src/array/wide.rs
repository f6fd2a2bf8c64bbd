//! The codec of lossless bytes and 16-bit floats. A *wide* block of 8 KiB holds the smaller of two
//! things: the entropy code of all its values, or the ordinary blocks that it can be cut into.

mod code;
mod decoder;
mod encoder;
mod entropy_decoder;
mod entropy_encoder;
mod evidence;
mod keys;

use std::array;

use warpfuse_plan::{Block, WarpFusionSpec, wide::Keys};

use self::{decoder::Decoder, encoder::Encoder};
use super::codec::{BlockDecoder, BlockEncoder, Codec};
use crate::bits::Bits;

pub(super) struct Wide<B> {
    keys: Keys,
    /// The extents of a whole block, and of each part.
    whole: [usize; 3],
    part: [usize; 3],
    parts: Box<dyn Codec<B>>,
}

impl<B> Wide<B> {
    pub fn new(spec: &WarpFusionSpec, keys: Keys, parts: Box<dyn Codec<B>>) -> Self {
        Self { keys, whole: spec.block_extents(), part: spec.part_extents(), parts }
    }

    /// The values in a whole block.
    fn len(&self) -> usize {
        self.whole.iter().product()
    }

    fn n_parts(&self) -> usize {
        self.len() / self.part.iter().product::<usize>()
    }

    /// Each part of a block, with the position in it of the part's first value, or `None` if the
    /// part lies past the array's edge.
    fn parts_of(&self, block: &Block) -> impl Iterator<Item = Option<(usize, Block)>> {
        let [_, ny, nx] = array::from_fn(|axis| self.whole[axis] / self.part[axis]);
        (0..self.n_parts()).map(move |idx| {
            let place = [idx / nx / ny, idx / nx % ny, idx % nx];
            let corner: [usize; 3] = array::from_fn(|axis| place[axis] * self.part[axis]);
            let part = Block {
                origin: array::from_fn(|axis| block.origin[axis] + corner[axis]),
                extents: array::from_fn(|axis| {
                    block.extents[axis].saturating_sub(corner[axis]).min(self.part[axis])
                }),
                component: block.component,
            };
            let at = (corner[0] * self.whole[1] + corner[1]) * self.whole[2] + corner[2];
            (part.n_values() > 0).then_some((at, part))
        })
    }
}

impl<B: Bits> Codec<B> for Wide<B> {
    fn encoder(&self) -> Box<dyn BlockEncoder<B> + '_> {
        Box::new(Encoder::new(self))
    }

    fn decoder(&self) -> Box<dyn BlockDecoder<B> + '_> {
        Box::new(Decoder::new(self))
    }
}
