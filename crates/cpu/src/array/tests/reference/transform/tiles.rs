//! "Blocks and tiles", "The transform", and the two orders of "Lists".
//!
//! A block's values and its coefficients are both held in 4,096 places, with 0 in those that have none.

use super::{super::indices, basis::basis};

/// The tiles of one block.
pub struct Tiles {
    /// S.
    pub side: usize,
    /// A whole tile's extents.
    whole: [usize; 3],
    /// Each tile's L along z, y and x.
    pub lengths: Vec<[usize; 3]>,
    /// The place of each of the block's values, in row-major order.
    pub places: Vec<usize>,
}

/// The places of the positions in each group.
pub type Order = Vec<Vec<usize>>;

impl Tiles {
    /// `extents` leaves out the block's padding.
    pub fn new(is_cube: bool, extents: [usize; 3]) -> Self {
        let (whole, counts) = if is_cube { ([16; 3], [1; 3]) } else { ([1, 32, 32], [1, 2, 2]) };
        let lengths = |tile: [usize; 3]| {
            [0, 1, 2].map(|a| extents[a].saturating_sub(tile[a] * whole[a]).min(whole[a]))
        };
        let lengths = indices(counts).map(lengths).collect();
        let mut tiles = Self { side: whole[2], whole, lengths, places: Vec::new() };
        let place = |at: [usize; 3]| {
            let tile = at[1] / whole[1] * 2 + at[2] / whole[2];
            tiles.place(tile, [0, 1, 2].map(|a| at[a] % whole[a]))
        };
        tiles.places = indices(extents).map(place).collect();
        tiles
    }

    pub fn place(&self, tile: usize, [z, y, x]: [usize; 3]) -> usize {
        ((tile * self.whole[0] + z) * self.whole[1] + y) * self.whole[2] + x
    }

    /// The tile of a place, and where it is in that tile.
    fn locate(&self, place: usize) -> (usize, [usize; 3]) {
        let [nz, ny, nx] = self.whole;
        (place / nx / ny / nz, [place / nx / ny % nz, place / nx % ny, place % nx])
    }

    /// The place of a tile's coefficient `k`.
    fn place_of_coefficient(&self, tile: usize, k: [usize; 3]) -> usize {
        self.place(tile, [0, 1, 2].map(|a| k[a] * self.side / self.lengths[tile][a]))
    }

    pub fn order_of_coefficients(&self) -> Order {
        let mut quads = Vec::from_iter((0..4096).step_by(4));
        quads.sort_by_cached_key(|&place| {
            let (_, [z, y, x]) = self.locate(place);
            ((2 * z + 1).pow(2) + (2 * y + 1).pow(2) + (2 * x + 4).pow(2), place)
        });
        let kept = self.all_indices().map(|(tile, k)| self.place_of_coefficient(tile, k));
        groups(quads.iter().flat_map(|&first| first..first + 4).collect(), kept)
    }

    pub fn order_of_values(&self) -> Order {
        let place = |[a, b, i]: [usize; 3]| match self.side {
            16 => self.place(0, [i, a, b]),
            _ => self.place(a, [0, i, b]),
        };
        let pencils = if self.side == 16 { [16, 16, 16] } else { [4, 32, 32] };
        groups(indices(pencils).map(place).collect(), self.places.iter().copied())
    }

    /// Each tile with each index below its lengths.
    fn all_indices(&self) -> impl Iterator<Item = (usize, [usize; 3])> {
        let of_tile = |tile: usize| indices(self.lengths[tile]).map(move |at| (tile, at));
        (0..self.lengths.len()).flat_map(of_tile)
    }

    pub fn forward(&self, values: &[f32]) -> Vec<f32> {
        let mut packed = values.to_vec();
        self.axes().for_each(|axis| self.along(axis, &mut packed, forward));
        let mut coefficients = vec![0.0; 4096];
        for (tile, k) in self.all_indices() {
            coefficients[self.place_of_coefficient(tile, k)] = packed[self.place(tile, k)];
        }
        coefficients
    }

    pub fn inverse(&self, coefficients: &[i32]) -> Vec<f32> {
        let mut values = vec![0.0; 4096];
        for (tile, k) in self.all_indices() {
            values[self.place(tile, k)] = coefficients[self.place_of_coefficient(tile, k)] as f32;
        }
        self.axes().rev().for_each(|axis| self.along(axis, &mut values, inverse));
        values
    }

    fn axes(&self) -> std::ops::Range<usize> {
        if self.side == 16 { 0..3 } else { 1..3 }
    }

    /// Applies `transform` to each line of each tile along `axis`.
    fn along(&self, axis: usize, block: &mut [f32], transform: fn(&[f32], usize) -> Vec<f32>) {
        let stride: usize = self.whole[axis + 1..].iter().product();
        for (tile, &lengths) in self.lengths.iter().enumerate() {
            let mut starts = lengths;
            starts[axis] = starts[axis].min(1);
            for start in indices(starts).map(|at| self.place(tile, at)) {
                let line = Vec::from_iter((0..lengths[axis]).map(|i| block[start + i * stride]));
                for (i, result) in transform(&line, self.side).into_iter().enumerate() {
                    block[start + i * stride] = result;
                }
            }
        }
    }
}

fn groups(places: Vec<usize>, kept: impl Iterator<Item = usize>) -> Order {
    let mut is_kept = [false; 4096];
    kept.for_each(|place| is_kept[place] = true);
    places.chunks(32).map(|all| all.iter().copied().filter(|&at| is_kept[at]).collect()).collect()
}

/// Σ, of the products of the pairs.
pub fn sum(pairs: impl Iterator<Item = (f32, f32)>) -> f32 {
    pairs.fold(0.0, |sum, (a, b)| a.mul_add(b, sum))
}

fn forward(v: &[f32], side: usize) -> Vec<f32> {
    let (len, b) = (v.len(), basis(v.len()));
    let coefficient = |k: usize| match (len == side, k % 2) {
        (true, 0) => sum((0..side / 2).map(|i| (b[k][i], v[i] + v[side - 1 - i]))),
        (true, _) => sum((0..side / 2).map(|i| (b[k][i], v[i] - v[side - 1 - i]))),
        (false, _) => sum((0..len).map(|i| (b[k][i], v[i]))),
    };
    (0..len).map(coefficient).collect()
}

fn inverse(c: &[f32], side: usize) -> Vec<f32> {
    let (len, b) = (c.len(), basis(c.len()));
    if len < side {
        return (0..len).map(|i| sum((0..len).map(|k| (b[k][i], c[k])))).collect();
    }
    let mut v = vec![0.0; side];
    for i in 0..side / 2 {
        let [e, o] = [0, 1].map(|first| sum((first..side).step_by(2).map(|k| (b[k][i], c[k]))));
        (v[i], v[side - 1 - i]) = (e + o, e - o);
    }
    v
}
