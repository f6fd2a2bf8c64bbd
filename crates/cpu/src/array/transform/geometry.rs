//! Where a block's values and coefficients lie, and the orders in which its lists take them.
//!
//! Values are in the row-major order of a whole block. Coefficients are *turned*: each frequency
//! along x has a row, with a column for each row of each tile. So every pass works on whole
//! vectors.

use std::{cell::RefCell, rc::Rc};

use warpfuse_plan::transform::{
    BLOCK_LEN, COEFFICIENT_ROUND, QUAD_LEN, RUN_LEN, Transform, VALUE_ROUND,
};

/// The geometry of a block that has some extents.
pub(super) struct Geometry {
    pub shape: Transform,
    pub extents: [usize; 3],
    /// The order of the list of coefficients.
    pub coefficients: Order,
    /// The order of corrections and masks.
    pub values: Order,
}

/// The order in which a list takes a block's values or coefficients. A *position* is an index in
/// the list.
pub(super) struct Order {
    /// For each position, the index of its value or coefficient in the block.
    pub places: Vec<u16>,
    /// For each index in the block, its position. It is unspecified at padding.
    pub positions: Vec<u16>,
    /// How many positions each *group* has: 32 of a whole block's, less those that are padding
    /// here.
    pub group_lens: Vec<u8>,
    /// The most entries in a round of the list.
    pub round_len: usize,
}

impl Geometry {
    pub fn new(shape: Transform, extents: [usize; 3]) -> Self {
        let side = shape.side();
        let is_inside = |place| (0..3).all(|axis| shape.position(place)[axis] < extents[axis]);
        // A short axis spreads its coefficients over the frequencies of a whole one.
        let has_coefficient = |place| {
            let at = shape.position(place);
            let along = |axis: usize| {
                let len = extents[axis].saturating_sub(at[axis] / side * side).min(side);
                let k = (at[axis] % side * len).div_ceil(side);
                k < len && k * side / len == at[axis] % side
            };
            (0..3).all(along)
        };
        let by_frequency = shape.quads().iter().flat_map(|&first| (first.into()..).take(QUAD_LEN));
        let turned = |place: usize| {
            has_coefficient(place).then_some(place % side * (BLOCK_LEN / side) + place / side)
        };
        let by_pencil = (0..BLOCK_LEN).map(|at| match shape {
            Transform::Planes => at / 1024 * 1024 + at % 32 * 32 + at / 32 % 32,
            Transform::Cubes => at % 16 * 256 + at / 16,
        });
        let values = Order::new(
            by_pencil.map(|place| is_inside(place).then(|| row_major(shape, place))),
            VALUE_ROUND,
        );
        Self {
            shape,
            extents,
            coefficients: Order::new(by_frequency.map(turned), COEFFICIENT_ROUND),
            values,
        }
    }

    pub fn n_values(&self) -> usize {
        self.values.places.len()
    }

    /// The extents of a block that no edge of the array clips.
    pub fn whole_extents(&self) -> [usize; 3] {
        self.shape.position(BLOCK_LEN - 1).map(|last| last + 1)
    }

    /// The extents of the tile that has a place.
    #[inline(always)]
    pub fn tile_extents(&self, place: usize) -> [usize; 3] {
        let (at, side) = (self.shape.position(place), self.shape.side());
        std::array::from_fn(|axis| {
            self.extents[axis].saturating_sub(at[axis] / side * side).min(side)
        })
    }

    /// Where each row of the block's values lies.
    pub fn rows(&self) -> impl Iterator<Item = std::ops::Range<usize>> + use<> {
        let ([nz, ny, nx], width) = (self.extents, self.shape.position(BLOCK_LEN - 1)[2] + 1);
        (0..nz)
            .flat_map(move |z| (0..ny).map(move |y| (z * width + y) * width))
            .map(move |at| at..at + nx)
    }
}

/// The index of a place in the row-major order of a whole block.
#[inline(always)]
pub(super) fn row_major(shape: Transform, place: usize) -> usize {
    match shape {
        Transform::Planes => shape.position(place)[1] * 64 + shape.position(place)[2],
        Transform::Cubes => place,
    }
}

impl Order {
    /// Takes each position of a whole block, with `None` for padding.
    fn new(whole: impl Iterator<Item = Option<usize>>, round_len: usize) -> Self {
        let whole = Vec::from_iter(whole);
        let places = Vec::from_iter(whole.iter().flatten().map(|&place| place as u16));
        let mut positions = vec![0; BLOCK_LEN];
        (0..).zip(&places).for_each(|(position, &place)| positions[usize::from(place)] = position);
        let group_lens = whole.chunks(RUN_LEN).map(|group| group.iter().flatten().count() as u8);
        Self { places, positions, group_lens: group_lens.collect(), round_len }
    }
}

/// The geometry of blocks that have these extents. Making one takes longer than coding a block, so
/// each thread keeps its latest.
pub(super) fn geometry_of(shape: Transform, extents: [usize; 3]) -> Rc<Geometry> {
    const MAX_KEPT: usize = 32;
    KEPT.with_borrow_mut(|kept| {
        if let Some(found) =
            kept.iter().find(|known| (known.shape, known.extents) == (shape, extents))
        {
            return Rc::clone(found);
        }
        kept.truncate(MAX_KEPT - 1);
        kept.insert(0, Rc::new(Geometry::new(shape, extents)));
        Rc::clone(&kept[0])
    })
}

thread_local! {
    static KEPT: RefCell<Vec<Rc<Geometry>>> = const { RefCell::new(Vec::new()) };
}
