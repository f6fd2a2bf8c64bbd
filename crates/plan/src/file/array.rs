//! What a directory says of an array.

use super::{
    FormatError, Result, Segmentation, check_limit, damaged,
    segments::checked_len,
    wire::{Decoder, Encoder},
};
use crate::{Bound, DType, Descriptor, Fills, Guarantee, Header, MAX_RANK};

const FLAG_COLUMN_MAJOR: u64 = 1;
const FLAG_RELATIVE: u64 = 2;
const FLAG_FILL: u64 = 4;
const FLAG_FURTHER_FILLS: u64 = 8;
const FLAG_POINTWISE: u64 = 16;
const KNOWN_FLAGS: u64 =
    FLAG_COLUMN_MAJOR | FLAG_RELATIVE | FLAG_FILL | FLAG_FURTHER_FILLS | FLAG_POINTWISE;
/// The most values that one stored byte can stand for: even an empty block of 4,096 values takes
/// two bytes of its frame's index. The limit is twice this for types of one byte, whose blocks have
/// 8,192 values.
const MAX_VALUES_PER_BYTE: u64 = 2048;

/// The order in which an array's values follow one another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// The last axis is the fastest, as in C.
    #[default]
    RowMajor,
    /// The first axis is the fastest, as in Fortran.
    ColumnMajor,
}

impl Order {
    /// Reorders a shape, or any other list with an item for each axis, so that the slowest axis
    /// comes first.
    pub fn slowest_first<T: Clone>(self, shape: &[T]) -> Vec<T> {
        match self {
            Self::RowMajor => shape.to_vec(),
            Self::ColumnMajor => shape.iter().rev().cloned().collect(),
        }
    }
}

/// An array in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayInfo {
    dtype: DType,
    shape: Vec<usize>,
    order: Order,
    absolute_bound: f64,
    relative_bound: Option<f64>,
    pointwise_bound: Option<f64>,
    fills: Fills,
    segmentation: Segmentation,
}

impl ArrayInfo {
    /// The type that the values are coded as. Bytes may stand for another, which the array's layout
    /// names.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extents, in the order of an element's indices. The parts of complex numbers are one more
    /// axis, the fastest.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The order in which the values were written, and are read back.
    pub fn order(&self) -> Order {
        self.order
    }

    /// The number of values.
    pub fn n_values(&self) -> usize {
        self.shape.iter().product()
    }

    /// The bytes that the values take uncompressed.
    pub fn raw_len(&self) -> u64 {
        (self.n_values() * self.dtype.size()) as u64
    }

    /// How far a decoded value can be from its original, unless a pointwise bound allows it more.
    /// With neither, it is 0 and every bit comes back.
    pub fn absolute_bound(&self) -> f64 {
        self.absolute_bound
    }

    /// The fraction of the array's range that was asked for, if the bound was relative.
    pub fn relative_bound(&self) -> Option<f64> {
        self.relative_bound
    }

    /// The fraction of its own magnitude by which a value may be off, if the bound is pointwise.
    pub fn pointwise_bound(&self) -> Option<f64> {
        self.pointwise_bound
    }

    /// The declared fill values, as the element type holds them.
    pub fn fills(&self) -> Vec<f64> {
        self.fills.values(self.dtype)
    }

    /// Checks that frames of these lengths can be this array's segments.
    pub(super) fn check_segments(
        &self,
        lens: impl ExactSizeIterator<Item = u64> + Clone,
    ) -> Result<()> {
        let (found, expected) = (lens.len(), self.segmentation.n_segments());
        if found != expected {
            return Err(damaged!("an array has {found} segments, not {expected}"));
        }
        let Some(longest) = lens.clone().max() else { return Ok(()) };
        let raw_len = (self.segmentation.max_segment_values() * self.dtype.size()) as u64;
        check_limit("bytes of values in a segment", raw_len, MAX_SEGMENT_LEN as u64)?;
        check_limit("bytes in a frame", longest, 2 * raw_len + 1024)?;
        let (n_values, stored_len) = (self.n_values() as u64, lens.sum::<u64>());
        if stored_len < n_values / MAX_VALUES_PER_BYTE / if self.dtype.size() == 1 { 2 } else { 1 }
        {
            return Err(damaged!("{stored_len} bytes cannot hold an array of {n_values} values"));
        }
        Ok(())
    }

    pub(super) fn encode(&self, out: &mut Encoder) {
        let flag = |is_set: bool, flag: u64| if is_set { flag } else { 0 };
        out.0.push(self.dtype.id());
        out.number(
            flag(self.order == Order::ColumnMajor, FLAG_COLUMN_MAJOR)
                | flag(self.relative_bound.is_some(), FLAG_RELATIVE)
                | flag(!self.fills.is_empty(), FLAG_FILL)
                | flag(self.fills.len() > 1, FLAG_FURTHER_FILLS)
                | flag(self.pointwise_bound.is_some(), FLAG_POINTWISE),
        );
        out.size(self.shape.len());
        self.shape.iter().for_each(|&extent| out.size(extent));
        self.segmentation.encode(out);
        out.fixed(self.absolute_bound.to_bits());
        let fractions = [self.relative_bound, self.pointwise_bound].into_iter().flatten();
        fractions.map(f64::to_bits).chain(self.fills.first().copied()).for_each(|it| out.fixed(it));
        if let [_, further @ ..] = &*self.fills
            && !further.is_empty()
        {
            out.size(further.len());
            further.iter().for_each(|&bits| out.fixed(bits));
        }
    }

    pub(super) fn decode(fields: &mut Decoder<'_>) -> Result<Self> {
        let id = fields.byte()?;
        let dtype =
            DType::from_id(id).map_err(|_| FormatError::Unsupported(format!("type {id}")))?;
        let flags = fields.number()?;
        if flags & !KNOWN_FLAGS != 0 {
            return Err(FormatError::Unsupported(format!("flag {:#x}", flags & !KNOWN_FLAGS)));
        }
        let has = |flag| flags & flag != 0;
        let rank = fields.number()?;
        check_limit("axes", rank, MAX_RANK as u64)?;
        let shape = (0..rank).map(|_| fields.size()).collect::<Result<Vec<_>>>()?;
        let n_values = checked_len(&shape)
            .filter(|n_values| n_values.checked_mul(dtype.size()).is_some())
            .ok_or_else(|| damaged!("the shape {shape:?} is too large to address"))?;
        Ok(Self {
            dtype,
            shape,
            order: if has(FLAG_COLUMN_MAJOR) { Order::ColumnMajor } else { Order::RowMajor },
            segmentation: Segmentation::decode(fields, n_values)?,
            absolute_bound: decode_bound(fields)?,
            relative_bound: has(FLAG_RELATIVE).then(|| decode_bound(fields)).transpose()?,
            pointwise_bound: has(FLAG_POINTWISE).then(|| decode_bound(fields)).transpose()?,
            fills: decode_fills(fields, flags)?,
        })
    }
}

/// The most bytes that a segment's values may take, which bounds a reader's memory.
pub const MAX_SEGMENT_LEN: usize = 256 << 20;

/// Describes an array whose frames keep the bound and the fills of `guarantee`, cut into segments
/// of about `segment_len` raw bytes. The descriptor's shape is slowest axis first in any order.
pub fn describe_array(
    descriptor: &Descriptor,
    order: Order,
    asked: Bound,
    guarantee: &Guarantee,
    segment_len: usize,
) -> ArrayInfo {
    let dtype = descriptor.spec().dtype();
    ArrayInfo {
        dtype,
        shape: order.slowest_first(descriptor.shape()),
        order,
        absolute_bound: guarantee.bound,
        relative_bound: match asked {
            Bound::Relative(fraction) if dtype.is_float() || fraction != 0.0 => {
                Some(fraction.abs())
            }
            Bound::Relative(_) | Bound::Absolute(_) | Bound::Pointwise { .. } | Bound::Lossless => {
                None
            }
        },
        pointwise_bound: Some(guarantee.pointwise).filter(|&fraction| fraction > 0.0),
        fills: guarantee.fills,
        segmentation: Segmentation::cut(
            descriptor,
            segment_len.min(MAX_SEGMENT_LEN) / dtype.size(),
        ),
    }
}

/// How an array is cut into segments.
pub fn segmentation_of(array: &ArrayInfo) -> Segmentation {
    array.segmentation
}

/// Checks that a frame holds `n_values` of `array`, and keeps the promise made for it.
pub fn check_frame(array: &ArrayInfo, header: &Header, n_values: usize, len: usize) -> Result<()> {
    let descriptor = &header.descriptor;
    let found = (descriptor.spec().dtype(), descriptor.n_values(), header.frame_len);
    let expected = (array.dtype, n_values, len);
    if found != expected {
        return Err(damaged!("a frame's type, values and bytes are {found:?}, not {expected:?}"));
    }
    let Guarantee { bound, pointwise, fills, .. } = header.guarantee;
    let promised = (array.absolute_bound, array.pointwise_bound.unwrap_or(0.0), array.fills);
    if (bound, pointwise, fills) != promised {
        return Err(damaged!("a frame's bound or fill values are not its array's"));
    }
    Ok(())
}

fn decode_fills(fields: &mut Decoder<'_>, flags: u64) -> Result<Fills> {
    let mut bits = Vec::from_iter((flags & FLAG_FILL != 0).then(|| fields.fixed()).transpose()?);
    if flags & FLAG_FURTHER_FILLS != 0 {
        let n_further = fields.number()?;
        check_limit("further fill values", n_further, Fills::MAX_LEN as u64 - 1)?;
        (0..n_further).try_for_each(|_| fields.fixed().map(|fill| bits.push(fill)))?;
    }
    Ok(Fills::from_bits(&bits))
}

fn decode_bound(fields: &mut Decoder<'_>) -> Result<f64> {
    match f64::from_bits(fields.fixed()?) {
        bound if bound.is_finite() && bound.is_sign_positive() => Ok(bound),
        bound => Err(damaged!("an array's bound is {bound}")),
    }
}
