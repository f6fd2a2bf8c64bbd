//! The tile copies that move a spec's blocks. `array/tile.cuh` chooses among them at run time.

use warpfuse_plan::WarpFusionSpec;

use super::kernel::WARPS_IN_A_TEAM;
use crate::OLDEST_SM;
use crate::copy::Stride::{Fixed, Runtime};
use crate::copy::{
    Cache, Edge, Element, MemoryLayout, RegisterLayout, Scope, Swizzle, Tile, TileCopy,
};

/// Which way a kernel moves blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Direction {
    /// From the array to bricks.
    Load,
    /// From bricks to the array.
    Store,
}

/// The members of the spec's `Copies` struct.
pub(super) fn members(
    spec: &WarpFusionSpec,
    directions: impl IntoIterator<Item = Direction>,
) -> Vec<String> {
    let to_u32 = |extents: [usize; 3]| extents.map(|extent| extent as u32);
    let (shape, brick) = (to_u32(spec.part_extents()), to_u32(spec.brick_extents()));
    let word = match spec.dtype().size() {
        1 => Element::U8,
        2 => Element::U16,
        4 => Element::U32,
        _ => Element::U64,
    };
    let [bits, base, shift] = swizzle(spec);

    let vector_rows = MemoryLayout::strided(&[Runtime, Runtime, Fixed(1)]).aligned(16);
    let aligned = ("aligned", Tile::global(word, &shape, vector_rows.cached(Cache::Streaming)));
    let clipped = |shape: &[u32; 3]| {
        ("clipped", Tile::global(word, shape, MemoryLayout::strided(&[Runtime; 3])))
    };
    let swizzled = MemoryLayout::row_major().aligned(16).swizzled(Swizzle::new(bits, base, shift));
    let tile = |shape: &[u32; 3]| ("tile", Tile::shared(word, shape, swizzled.clone()));
    let bricks = ("bricks", Tile::registers(word, &shape, RegisterLayout::bricks(&shape, &brick)));
    // Lanes can touch the array themselves only if their vectors lie side by side in it.
    let is_direct = brick[2] as usize * spec.dtype().size() == 16;
    let from_aligned = if is_direct { bricks.clone() } else { tile(&shape) };
    // A cube's rows are short. So it is stored in slabs, and one warp stores the same slab of
    // neighbouring cubes, half a warp for each, which joins their rows.
    let n_slabs = if shape[0] > 1 { WARPS_IN_A_TEAM } else { 1 };
    let slab = [shape[0] / n_slabs, shape[1], shape[2]];
    let slab_scope = if n_slabs > 1 { Scope::Cta(32 / n_slabs) } else { Scope::Warp };

    let mut members = vec![format!(
        "static constexpr bool IS_DIRECT = {is_direct};
static constexpr u32 N_SLABS = {n_slabs};

template <class Bits> WF_DEVICE Bits& in_tile(Bits* tile, u32 idx) {{
  return *tile::swizzle<{bits}, {base}, {shift}>(tile, idx);
}}
"
    )];
    for direction in directions {
        let (part, scope) = match direction {
            Direction::Load => (&shape, Scope::Warp),
            Direction::Store => (&slab, slab_scope),
        };
        let routes = [
            (&aligned, &from_aligned, Scope::Warp, false),
            (&clipped(part), &tile(part), scope, true),
            (&tile(&shape), &bricks, Scope::Warp, false),
        ];
        for (outer, inner, scope, is_clipped) in routes {
            let ((from, src), (to, dst), edge) = match direction {
                Direction::Load => (outer, inner, Edge::ZeroFill),
                Direction::Store => (inner, outer, Edge::Skip),
            };
            let copy = TileCopy::new(scope, src.clone(), dst.clone());
            let copy = if is_clipped { copy.with_runtime_extents(edge) } else { copy };
            // None of these copies gains from a newer architecture.
            let lowered =
                copy.lower(&format!("{from}_to_{to}"), OLDEST_SM).expect("blocks can be copied");
            members.push(lowered.function().to_owned());
        }
    }
    members
}

/// Spreads the 16-byte pieces that eight neighbouring lanes take from their bricks over all banks.
fn swizzle(spec: &WarpFusionSpec) -> [u32; 3] {
    match (spec.predictor().block_shape().rank(), spec.dtype().size()) {
        (1, 1) | (2, 8) => [1, 4, 3],
        (1, 2) => [2, 4, 3],
        (1, 4) => [3, 4, 3],
        (1, 8) => [3, 4, 4],
        (3, 4) => [1, 6, 2],
        (3, 8) => [1, 4, 5],
        _ => [0, 4, 0],
    }
}
