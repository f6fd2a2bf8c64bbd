//! The algebra that the variants share.
//!
//! A tile's elements are numbered by a mixed-radix counter. Each [`Digit`] of the counter moves by
//! a constant amount through the source, the destination and one coordinate, so a variant only has
//! to cut, reorder and merge digits. Lists of digits go fastest first.

use super::check::{Checked, Side};
use super::registers::Over;
use super::{Decline, Split, Stride};

/// `factor` elements, or `factor` times the run-time stride of an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Step {
    pub factor: i64,
    pub runtime_axis: Option<usize>,
}

impl Step {
    pub fn fixed(factor: impl Into<i64>) -> Self {
        Self { factor: factor.into(), runtime_axis: None }
    }

    pub fn times(self, n: u32) -> Self {
        Self { factor: self.factor * i64::from(n), ..self }
    }

    /// Whether the step keeps an address aligned to `n_elements`. A run-time stride does whenever
    /// the tile's own address is so aligned, since the layout makes one promise for both.
    pub fn is_multiple_of(self, n_elements: u32) -> bool {
        self.runtime_axis.is_some() || self.factor % i64::from(n_elements) == 0
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Digit {
    pub extent: u32,
    /// What one count adds to the offset in memory, or the index in the array, on each side.
    pub steps: [Step; 2],
    /// The axis that it moves along and how far. Only run-time extents need coordinates; without
    /// them this is `None`, which lets digits of different axes merge.
    pub along: Option<(usize, u32)>,
}

impl Digit {
    /// Cuts off the fastest `extent` counts and leaves the rest, rounded up, in `self`.
    pub fn take(&mut self, extent: u32) -> Self {
        let taken = Self { extent, ..*self };
        *self = Self { extent: self.extent.div_ceil(extent), ..taken.successor() };
        taken
    }

    /// The digit that would carry on where this one ends.
    fn successor(self) -> Self {
        Self {
            extent: 1,
            steps: self.steps.map(|step| step.times(self.extent)),
            along: self.along.map(|(axis, distance)| (axis, distance * self.extent)),
        }
    }
}

/// The number of values that the digits count through.
pub(super) fn count(digits: &[Digit]) -> u32 {
    digits.iter().map(|digit| digit.extent).product()
}

/// Drops digits with one value and joins neighbours that count as one.
pub(super) fn merge(digits: impl IntoIterator<Item = Digit>) -> Vec<Digit> {
    let mut merged: Vec<Digit> = Vec::new();
    for digit in digits.into_iter().filter(|digit| digit.extent > 1) {
        let next = merged.last().map(|last| last.successor()).map(|next| (next.steps, next.along));
        match merged.last_mut() {
            Some(last) if next == Some((digit.steps, digit.along)) => last.extent *= digit.extent,
            _ => merged.push(digit),
        }
    }
    merged
}

/// The digits of a whole tile.
pub(super) struct Digits {
    /// Those that a register layout gives to threads, in the order of the thread's index.
    pub threads: Vec<Digit>,
    /// The others, in the order of the register array if there is one, or else row-major.
    pub free: Vec<Digit>,
}

impl Digits {
    /// Cuts each axis wherever either side does. Only two register layouts can disagree.
    pub fn of(copy: &Checked) -> Result<Self, Decline> {
        let (mut threads, mut free) = (Vec::new(), Vec::new());
        for (axis, &length) in copy.shape.iter().enumerate().rev() {
            let mut distance = 1;
            while distance < length {
                let places = copy.sides.each_ref().map(|side| Place::of(side, axis, distance));
                let extents = || places.iter().filter_map(|place| place.split).map(|s| s.extent);
                let extent = extents().min().unwrap_or(length);
                let owners = places.map(Place::thread_stride);
                let both_in_registers = extents().count() == 2;
                if extents().any(|n| n % extent != 0) || both_in_registers && owners[0] != owners[1]
                {
                    return Err(Decline::DifferentOwners);
                }
                let along = copy.edge.map(|_| (axis, distance));
                let digit = Digit { extent, steps: places.map(|place| place.step), along };
                let rank = places.iter().find_map(|place| place.split).map(|split| split.stride);
                let list = if owners == [None; 2] { &mut free } else { &mut threads };
                list.push((rank, digit));
                distance *= extent;
            }
        }
        let [threads, free] = [threads, free].map(|mut ranked| {
            ranked.sort_by_key(|&(rank, _)| rank);
            ranked.into_iter().map(|(_, digit)| digit).collect()
        });
        Ok(Self { threads, free })
    }
}

/// What moving `distance` along an axis does on one side.
#[derive(Clone, Copy)]
struct Place {
    step: Step,
    /// In registers: what is left, from that distance on, of the split that the move falls in.
    split: Option<Split>,
}

impl Place {
    fn of(side: &Side, axis: usize, distance: u32) -> Self {
        match side {
            Side::Memory(memory) => {
                let unit = match memory.strides[axis] {
                    Stride::Fixed(stride) => Step::fixed(stride),
                    Stride::Runtime => Step { factor: 1, runtime_axis: Some(axis) },
                };
                Self { step: unit.times(distance), split: None }
            }
            Side::Registers(layout) => {
                let split = split_from(&layout.axes[axis], distance);
                let stride = if split.over == Over::Registers { split.stride } else { 0 };
                Self { step: Step::fixed(stride), split: Some(split) }
            }
        }
    }

    fn thread_stride(self) -> Option<u32> {
        self.split.filter(|split| split.over == Over::Threads).map(|split| split.stride)
    }
}

/// The longest even run of threads or registers that starts with a move of `distance`.
fn split_from(splits: &[Split], mut distance: u32) -> Split {
    let mut runs: Vec<Split> = Vec::new();
    for &split in splits.iter().rev().filter(|split| split.extent > 1) {
        match runs.last_mut() {
            Some(run) if (run.over, run.stride * run.extent) == (split.over, split.stride) => {
                run.extent *= split.extent;
            }
            _ => runs.push(split),
        }
    }
    for run in runs {
        if distance < run.extent {
            return Split { extent: run.extent / distance, stride: run.stride * distance, ..run };
        }
        distance /= run.extent;
    }
    unreachable!("a checked layout covers its axis")
}
