//! "Prediction", and how "The adaptive predictor" is chosen.

use super::{Blocks, EXTERNAL, Grid, indices};

/// Bits 19–25 of the head.
#[derive(Clone, Copy, Default)]
pub struct Choice {
    pub first: usize,
    pub second: usize,
    pub has_origin: bool,
}

/// What costs are worked out from.
pub struct Judge<'a> {
    pub grid: &'a Grid,
    pub blocks: &'a Blocks,
    /// The bricks whose samples count.
    pub counted: Vec<Vec<usize>>,
}

/// Replaces codes with what the coder holds, and returns the choice and the anchor.
pub fn forward(blocks: &Blocks, judge: &Judge, block: &mut [i128]) -> (Choice, i128) {
    let grid = judge.grid;
    let differences = |block: &mut [i128], pairs: Vec<(usize, usize)>| {
        for (at, earlier) in pairs.into_iter().rev() {
            block[at] = grid.wrap(block[at] - block[earlier]);
        }
    };
    let mut choice = Choice::default();
    let mut is_smooth = false;
    if blocks.is_adaptive() {
        let all = blocks.all_axes();
        let of_first = |set: usize| cost(judge, block, set) - 16 * set.count_ones() as i128;
        let costs: Vec<i128> = (0..=all).map(of_first).collect();
        choice.first = cheapest(&costs);

        let mut origins = origins(judge, block);
        if !blocks.is_lossless {
            origins.truncate((blocks.is_pointwise && costs[choice.first] + 256 > costs[0]).into());
        }
        let best = origins.into_iter().enumerate().min_by_key(|&(_, (cost, _))| cost);
        if let Some((origin, (_, anchor))) =
            best.filter(|&(_, (cost, _))| cost < costs[choice.first])
        {
            for c in block {
                *c = match origin {
                    0 => reflect(anchor, *c),
                    1 => unzigzag(anchor - *c),
                    2 => unzigzag(*c - anchor),
                    _ => *c - anchor,
                };
            }
            return (Choice { first: origin, second: 0, has_origin: true }, anchor);
        }
        let dearest = [1, 2, 4].iter().filter_map(|&axis| costs.get(axis)).max().unwrap();
        is_smooth = choice.first == all && (all == 1 || dearest - costs[all] >= 384);
    }
    differences(block, first_sums(blocks, choice));
    let anchor = std::mem::take(&mut block[0]);
    if is_smooth {
        let mut costs: Vec<i128> =
            (0..=blocks.all_axes()).map(|set| cost(judge, block, set)).collect();
        costs[0] -= 32;
        choice.second = cheapest(&costs);
        differences(block, sums(blocks, choice.second, 0));
    }
    (choice, anchor)
}

/// Replaces what the coder holds with codes, which are still to be wrapped.
pub fn inverse(blocks: &Blocks, choice: Choice, anchor: i128, block: &mut [i128]) {
    if choice.has_origin {
        return block.iter_mut().for_each(|r| {
            *r = match choice.first {
                0 => reflect(anchor, *r),
                1 => anchor - zigzag(*r),
                2 => anchor + zigzag(*r),
                _ => anchor + *r,
            }
        });
    }
    for (first, pairs) in
        [(0, sums(blocks, choice.second, 0)), (anchor, first_sums(blocks, choice))]
    {
        block[0] = first;
        pairs.into_iter().for_each(|(at, earlier)| block[at] += block[earlier]);
    }
}

/// The cost and the anchor of each origin that a block may have.
fn origins(judge: &Judge, block: &[i128]) -> Vec<(i128, i128)> {
    let Judge { grid, blocks, .. } = *judge;
    let magnitude = |c: i128| if c < 0 { -c - 1 } else { c };
    let peak = block.iter().map(|&c| magnitude(c)).max().unwrap();
    let (least, greatest) = (*block.iter().min().unwrap(), *block.iter().max().unwrap());
    let cost =
        |size: &dyn Fn(i128) -> i128, divisor| cost_of_sizes(judge, &|at| size(block[at]), divisor);
    let mut origins = vec![(cost(&|c| peak - magnitude(c), 1), peak)];
    if greatest - least < 1 << (32 * grid.w() - 2) {
        origins.extend([(cost(&|c| greatest - c, 2), greatest), (cost(&|c| c - least, 2), least)]);
    }
    if greatest - least < 1 << 24 {
        let sampled =
            judge.counted.iter().flat_map(|slots| samples(blocks).map(|slot| block[slots[slot]]));
        let n = 4 * judge.counted.len() as i128;
        let centre = (sampled.sum::<i128>() + n / 2).div_euclid(n);
        origins.push((cost(&|c| (c - centre).abs(), 1) + 64, centre));
    }
    origins
}

fn reflect(anchor: i128, r: i128) -> i128 {
    let s = -i128::from(r < 0);
    (anchor - (r ^ s)) ^ s
}

pub fn zigzag(r: i128) -> i128 {
    if r >= 0 { 2 * r } else { -2 * r - 1 }
}

pub fn unzigzag(z: i128) -> i128 {
    if z % 2 == 0 { z / 2 } else { -(z + 1) / 2 }
}

/// The sums that follow the anchor.
fn first_sums(blocks: &Blocks, choice: Choice) -> Vec<(usize, usize)> {
    let [_, _, nx] = blocks.extents;
    match blocks.predictor {
        // The tests' own predictor: the code two places earlier in the row.
        EXTERNAL => (0..blocks.len()).filter(|i| i % nx >= 2).map(|i| (i, i - 2)).collect(),
        1..=3 => sums(blocks, 7, 0),
        _ if choice.first == 0 => Vec::new(),
        _ => {
            [sums(blocks, 7 & !choice.first, choice.first), sums(blocks, choice.first, 0)].concat()
        }
    }
}

/// Pairs of a position and the one that is added to it, in order, for sums along `set` of the runs at
/// position 0 of the axes `at_zero`.
fn sums(blocks: &Blocks, set: usize, at_zero: usize) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for axis in axes(set) {
        for (i, at) in indices(blocks.extents).enumerate() {
            if at[axis] > 0 && axes(at_zero).all(|axis| at[axis] == 0) {
                pairs.push((i, i - blocks.stride(axis)));
            }
        }
    }
    pairs
}

/// A set's axes in the order x, y, z, as indices of `[z, y, x]`.
fn axes(set: usize) -> impl Iterator<Item = usize> {
    (0..3).filter(move |bit| set >> bit & 1 == 1).map(|bit| 2 - bit)
}

fn cheapest(costs: &[i128]) -> usize {
    costs.iter().position(|cost| Some(cost) == costs.iter().min()).unwrap()
}

fn cost(judge: &Judge, block: &[i128], set: usize) -> i128 {
    let Judge { grid, blocks, .. } = *judge;
    /// The last difference is exact.
    fn difference(grid: &Grid, block: &[i128], at: usize, strides: &[usize]) -> i128 {
        let Some((last, rest)) = strides.split_last() else { return block[at] };
        let wrapped = |at| grid.wrap(difference(grid, block, at, rest));
        wrapped(at) - wrapped(at - last)
    }
    let strides: Vec<usize> = axes(set).map(|axis| blocks.stride(axis)).collect();
    cost_of_sizes(judge, &|at| difference(grid, block, at, &strides).abs(), 1)
}

fn samples(blocks: &Blocks) -> [usize; 4] {
    [[7, 15, 23, 31], [5, 15, 21, 31], [21, 23, 29, 31]][blocks.rank - 1]
}

fn cost_of_sizes(
    Judge { grid, blocks, counted }: &Judge,
    size: &dyn Fn(usize) -> i128,
    divisor: i128,
) -> i128 {
    let of_brick = |slots: &Vec<usize>| {
        let t = samples(blocks).iter().map(|&slot| size(slots[slot])).sum::<i128>()
            % (1 << (32 * grid.w()))
            / divisor;
        i128::from((t as f32 + 1.0).to_bits() >> 20)
    };
    counted.iter().map(of_brick).sum()
}
