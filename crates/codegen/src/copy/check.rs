//! Turns a description into a [`Checked`] copy, on which no later step can panic or overflow.
//!
//! The tiles must agree in type and shape. Strides, alignments and swizzles must be in range, fixed
//! strides must give each element of the destination its own place, and a register layout must
//! cover the shape and number its threads and registers without gaps.

use super::registers::Over;
use super::tile::Storage;
use super::{
    Cache, CopyError, Edge, Element, MemoryLayout, RegisterLayout, Scope, Space, Stride, Swizzle,
    Tile, TileCopy,
};

const MAX_RANK: usize = 8;
const MAX_ELEMENTS: u64 = 1 << 20;
const MAX_STRIDE: u64 = 1 << 36;
const MAX_CTA_THREADS: u32 = 1024;
/// More than a thread's registers can hold, even of bytes.
const MAX_ARRAY_LENGTH: u32 = 1024;
/// Swizzled offsets are computed in 32 bits.
const MAX_SWIZZLED_BITS: u32 = 31;

/// A valid copy with its defaults filled in.
pub(super) struct Checked {
    pub element: Element,
    pub shape: Vec<u32>,
    pub scope: Scope,
    /// Indexed by [`SRC`] and [`DST`].
    pub sides: [Side; 2],
    pub edge: Option<Edge>,
    pub max_unroll: Option<u32>,
    pub sm: u32,
}

pub(super) const SRC: usize = 0;
pub(super) const DST: usize = 1;

pub(super) enum Side {
    Memory(Memory),
    Registers(RegisterLayout),
}

pub(super) struct Memory {
    pub space: Space,
    pub strides: Vec<Stride>,
    pub align_bytes: u32,
    pub swizzle: Option<Swizzle>,
    pub cache: Cache,
}

macro_rules! ensure {
    ($condition:expr, $($problem:tt)*) => {
        if !$condition {
            return Err(format!($($problem)*));
        }
    };
}

fn invalid(part: &'static str) -> impl Fn(String) -> CopyError {
    move |problem| CopyError::Invalid { part, problem }
}

impl Checked {
    pub fn new(copy: &TileCopy, sm: u32) -> Result<Self, CopyError> {
        let &TileCopy { scope, ref src, ref dst, edge, max_unroll, .. } = copy;
        if src.element != dst.element {
            return Err(CopyError::ElementMismatch { src: src.element, dst: dst.element });
        }
        if src.shape != dst.shape {
            let (src, dst) = (src.shape.clone(), dst.shape.clone());
            return Err(CopyError::ShapeMismatch { src, dst });
        }
        check_shape(&src.shape).map_err(invalid("shape"))?;
        check_scope(scope).map_err(invalid("scope"))?;
        if max_unroll == Some(0) {
            return Err(invalid("unroll limit")("it must be at least 1 step".into()));
        }
        let sides = [
            Side::new(src, scope).map_err(invalid("source"))?,
            Side::new(dst, scope).map_err(invalid("destination"))?,
        ];
        if let Side::Memory(memory) = &sides[DST] {
            check_no_overlap(&dst.shape, &memory.strides).map_err(invalid("destination"))?;
        }
        let (element, shape) = (src.element, src.shape.clone());
        Ok(Self { element, shape, scope, sides, edge, max_unroll, sm })
    }

    pub fn spaces(&self) -> [Space; 2] {
        self.sides.each_ref().map(|side| side.memory().map_or(Space::Registers, |m| m.space))
    }

    /// The sides that are in memory, each with its index.
    pub fn memories(&self) -> impl Iterator<Item = (usize, &Memory)> {
        self.sides.iter().enumerate().filter_map(|(at, side)| Some((at, side.memory()?)))
    }
}

impl Side {
    fn new(tile: &Tile, scope: Scope) -> Result<Self, String> {
        match &tile.storage {
            Storage::Memory(space, layout) => Memory::new(tile, *space, layout).map(Self::Memory),
            Storage::Registers(layout) => {
                check_registers(layout, &tile.shape, scope)?;
                Ok(Self::Registers(layout.clone()))
            }
        }
    }

    pub fn memory(&self) -> Option<&Memory> {
        match self {
            Self::Memory(memory) => Some(memory),
            Self::Registers(_) => None,
        }
    }
}

impl Memory {
    fn new(tile: &Tile, space: Space, layout: &MemoryLayout) -> Result<Self, String> {
        let &MemoryLayout { swizzle, cache, .. } = layout;
        let (rank, element_bytes) = (tile.shape.len(), tile.element.n_bytes());
        let dense = |axis: usize| tile.shape[axis + 1..].iter().map(|&n| i64::from(n)).product();
        let strides = (layout.strides.clone())
            .unwrap_or_else(|| (0..rank).map(|axis| Stride::Fixed(dense(axis))).collect());
        ensure!(strides.len() == rank, "{} strides for {rank} axes", strides.len());
        for &stride in &strides {
            if let Stride::Fixed(stride) = stride {
                ensure!(stride.unsigned_abs() <= MAX_STRIDE, "stride {stride} is beyond ±2^36");
            }
        }
        let align_bytes = layout.align_bytes.unwrap_or(element_bytes);
        ensure!(
            align_bytes.is_power_of_two() && align_bytes >= element_bytes,
            "alignment {align_bytes} is not a power of two of at least {element_bytes} bytes"
        );
        ensure!(space == Space::Global || cache == Cache::Default, "{space} has no cache policy");
        if let Some(swizzle) = swizzle {
            check_swizzle(swizzle, tile, &strides)?;
        }
        let swizzle = swizzle.filter(|swizzle| swizzle.bits > 0);
        Ok(Self { space, strides, align_bytes, swizzle, cache })
    }
}

/// The name is the only text of the caller's that reaches the source.
pub(super) fn function_name(name: &str) -> Result<(), CopyError> {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_identifier.then_some(()).ok_or_else(|| {
        invalid("function name")(format!(
            "{name:?} is not a letter followed by letters, digits and underscores"
        ))
    })
}

/// Saturates, so that the product of any lengths can be compared with a limit.
fn product(lengths: impl Iterator<Item = u32>) -> u64 {
    lengths.fold(1, |product, length| product.saturating_mul(length.into()))
}

fn check_shape(shape: &[u32]) -> Result<(), String> {
    ensure!((1..=MAX_RANK).contains(&shape.len()), "{shape:?} must have 1 to {MAX_RANK} axes");
    ensure!(
        (1..=MAX_ELEMENTS).contains(&product(shape.iter().copied())),
        "{shape:?} must have 1 to {MAX_ELEMENTS} elements"
    );
    Ok(())
}

fn check_scope(scope: Scope) -> Result<(), String> {
    let n_threads = scope.n_threads();
    ensure!(
        (1..=MAX_CTA_THREADS).contains(&n_threads),
        "a CTA has 1 to {MAX_CTA_THREADS} threads, not {n_threads}"
    );
    Ok(())
}

fn check_swizzle(swizzle: Swizzle, tile: &Tile, strides: &[Stride]) -> Result<(), String> {
    let Swizzle { bits, base, shift } = swizzle;
    let element_bytes = tile.element.n_bytes();
    ensure!(shift >= bits, "the swizzle's shift, {shift}, is less than its {bits} bits");
    ensure!(
        swizzle.reach() <= MAX_SWIZZLED_BITS,
        "the swizzle's bits, base and shift add up to more than {MAX_SWIZZLED_BITS}"
    );
    ensure!(
        swizzle.chunk_bytes() >= element_bytes,
        "a swizzle with base {base} cuts up {element_bytes}-byte elements"
    );
    let mut last_offset = 0;
    for (&stride, &length) in strides.iter().zip(&tile.shape) {
        let Stride::Fixed(stride @ 0..) = stride else {
            return Err("a swizzle needs strides that are fixed and not negative".into());
        };
        last_offset += stride * i64::from(length - 1);
    }
    ensure!(
        last_offset * i64::from(element_bytes) < 1 << MAX_SWIZZLED_BITS,
        "a swizzled tile must span less than 2 GiB"
    );
    Ok(())
}

/// Each fixed stride must step over everything that the smaller ones reach.
fn check_no_overlap(shape: &[u32], strides: &[Stride]) -> Result<(), String> {
    let mut axes: Vec<_> = (0..shape.len())
        .filter_map(|axis| match strides[axis] {
            Stride::Fixed(stride) if shape[axis] > 1 => Some((stride.abs(), axis)),
            _ => None,
        })
        .collect();
    axes.sort_unstable();
    let mut span = 1;
    for (stride, axis) in axes {
        ensure!(stride >= span, "elements overlap: axis {axis} steps by {stride}, under {span}");
        span += stride * i64::from(shape[axis] - 1);
    }
    Ok(())
}

fn check_registers(layout: &RegisterLayout, shape: &[u32], scope: Scope) -> Result<(), String> {
    let covered: Vec<_> =
        layout.axes.iter().map(|splits| product(splits.iter().map(|s| s.extent))).collect();
    ensure!(
        covered.iter().copied().eq(shape.iter().map(|&length| u64::from(length))),
        "the register layout covers {covered:?}, not {shape:?}"
    );
    for (over, noun, limit) in [
        (Over::Threads, "threads", scope.n_threads()),
        (Over::Registers, "registers", MAX_ARRAY_LENGTH),
    ] {
        let mut splits: Vec<_> = layout.splits(over).collect();
        splits.sort_by_key(|split| split.stride);
        let mut count = 1;
        for split in splits {
            ensure!(
                split.stride == count,
                "the layout repeats or skips {noun}: it has stride {} where {count} comes next",
                split.stride
            );
            count *= split.extent;
        }
        ensure!(count <= limit, "the layout uses {count} {noun}, but there are only {limit}");
    }
    Ok(())
}
