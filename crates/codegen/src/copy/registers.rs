//! Which thread holds each element of a tile, and where in its register array.

/// Deals a tile out to threads by cutting each axis into [`Split`]s.
///
/// The splits of an axis are the digits of its coordinate, slowest first. Together, the thread
/// splits must number the threads `0..n` once each, where `n` may be less than the size of the
/// scope. The register splits must do the same for the entries of each thread's array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterLayout {
    pub(super) axes: Vec<Vec<Split>>,
}

impl RegisterLayout {
    /// A layout from the splits of each axis.
    pub fn new(axes: Vec<Vec<Split>>) -> Self {
        Self { axes }
    }

    /// Cuts a tile of `shape` into bricks, one for each thread. Threads are row-major over the
    /// bricks, and each array is row-major over its brick.
    pub fn bricks(shape: &[u32], brick: &[u32]) -> Self {
        let (mut n_threads, mut n_registers) = (1u32, 1u32);
        let mut axes = vec![Vec::new(); brick.len()];
        for ((splits, &length), &side) in axes.iter_mut().zip(shape).zip(brick).rev() {
            let n_bricks = length.checked_div(side).unwrap_or(0);
            splits.push(Split::threads(n_bricks, n_threads));
            splits.push(Split::registers(side, n_registers));
            n_threads = n_threads.saturating_mul(n_bricks);
            n_registers = n_registers.saturating_mul(side);
        }
        Self { axes }
    }

    /// The m8n8 fragments of a warp's `mma` operand; both sides must be multiples of 8.
    ///
    /// In each 8 × 8 matrix, lane `l` holds columns `2 * (l % 4)` and the next of row `l / 4`. The
    /// matrices fill the array down the tile and then across. For `mma.m16n8k16`, that makes
    /// `fragments(16, 16)` the A operand and `fragments(8, 16)` the B operand, as `[n, k]`.
    pub fn fragments(n_rows: u32, n_columns: u32) -> Self {
        let (down, across) = (n_rows / 8, n_columns / 8);
        Self::new(vec![
            vec![Split::registers(down, 2), Split::threads(8, 4)],
            vec![Split::registers(across, 2 * down), Split::threads(4, 1), Split::registers(2, 1)],
        ])
    }

    /// The number of threads that hold elements, or of elements that each one holds.
    pub(super) fn count(&self, over: Over) -> u32 {
        self.splits(over).map(|split| split.extent).product()
    }

    /// The splits of one kind that have more than one value.
    pub(super) fn splits(&self, over: Over) -> impl Iterator<Item = Split> {
        self.axes.iter().flatten().copied().filter(move |s| s.over == over && s.extent > 1)
    }
}

/// One digit of a coordinate, which picks either a thread or an entry of the register array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    pub(super) over: Over,
    pub(super) extent: u32,
    pub(super) stride: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Over {
    Threads,
    Registers,
}

impl Split {
    /// A digit with `extent` values, each step of which adds `stride` to the thread's index.
    pub const fn threads(extent: u32, stride: u32) -> Self {
        Self { over: Over::Threads, extent, stride }
    }

    /// A digit with `extent` values, each step of which adds `stride` to the index in the array.
    pub const fn registers(extent: u32, stride: u32) -> Self {
        Self { over: Over::Registers, extent, stride }
    }
}
