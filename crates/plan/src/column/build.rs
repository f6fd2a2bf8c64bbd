//! Constructors that work out a node's type and length from its children.

use std::ops::Range;

use super::{Buffer, Encoding, Reference, Tree, Type, Widths};
use crate::{Result, error::invalid};

/// Each of these makes the [`Encoding`] that it names, and fails as [`Tree::new`] does. Scalars
/// are cut to the node's size, so a negative one can be passed `as u64`.
impl<B: Buffer> Tree<B> {
    /// `len` values as they are.
    pub fn load(ty: Type, len: u64, values: B) -> Result<Self> {
        Self::new(ty, len, Encoding::Load { values })
    }

    /// `len` copies of the value with these bits.
    pub fn constant(ty: Type, len: u64, value: u64) -> Result<Self> {
        Self::new(ty, len, Encoding::Constant { value: value & ty.mask() })
    }

    /// `start`, `start + step`, and so on.
    pub fn sequence(ty: Type, len: u64, start: u64, step: u64) -> Result<Self> {
        Self::new(ty, len, Encoding::Sequence { start: start & ty.mask(), step: step & ty.mask() })
    }

    /// `len` values of `width` bits, in the layout of the `fastlanes` crate.
    pub fn bit_packed(ty: Type, len: u64, width: u8, packed: B) -> Result<Self> {
        Self::new(ty, len, Encoding::BitPacked { packed, widths: Widths::Fixed(width) })
    }

    /// Bit-packed values whose chunks start at the lines of 128 bytes that the `u32` `offsets`
    /// give.
    pub fn bit_packed_per_chunk(ty: Type, len: u64, offsets: B, packed: B) -> Result<Self> {
        Self::new(ty, len, Encoding::BitPacked { packed, widths: Widths::PerChunk(offsets) })
    }

    /// `len` rows in runs, each of which stops before its end.
    pub fn run_end(len: u64, ends: Self, values: Self) -> Result<Self> {
        Self::new(values.ty(), len, Encoding::RunEnd { ends: ends.into(), values: values.into() })
    }

    /// The running sums of these rows, from one base for each chunk. It has the type of `bases`.
    pub fn delta(self, bases: Self) -> Result<Self> {
        let (ty, len) = (bases.ty(), self.len());
        Self::new(ty, len, Encoding::Delta { deltas: self.into(), bases: bases.into() })
    }

    /// Floats whose bits are `left << right_bits | right`.
    pub fn alp_rd(left: Self, right: Self, right_bits: u8) -> Result<Self> {
        let (ty, len) = (float_like(right.ty()), right.len());
        Self::new(ty, len, Encoding::AlpRd { left: left.into(), right: right.into(), right_bits })
    }

    /// `left` times the first weight, plus `right` times the second. It has the type of `right`.
    pub fn weighted(left: Self, right: Self, weights: [u64; 2]) -> Result<Self> {
        let (ty, len) = (right.ty(), right.len());
        let weights = weights.map(|weight| weight & ty.mask());
        Self::new(ty, len, Encoding::Weighted { left: left.into(), right: right.into(), weights })
    }

    /// These rows plus `reference`.
    pub fn offset_by(self, reference: u64) -> Result<Self> {
        let reference = Reference::Fixed(reference & self.ty().mask());
        Self::new(self.ty(), self.len(), Encoding::For { child: self.into(), reference })
    }

    /// These rows plus one reference for each chunk. It has the type of `references`.
    pub fn offset_per_chunk(self, references: Self) -> Result<Self> {
        let (ty, len) = (references.ty(), self.len());
        let reference = Reference::PerChunk(references.into());
        Self::new(ty, len, Encoding::For { child: self.into(), reference })
    }

    /// The signed integers that these rows hold in zigzag form.
    pub fn zigzag(self) -> Result<Self> {
        Self::new(self.ty().signed(), self.len(), Encoding::ZigZag { child: self.into() })
    }

    /// The `values` that these rows are the codes of.
    pub fn dict(self, values: Self) -> Result<Self> {
        let (ty, len) = (values.ty(), self.len());
        Self::new(ty, len, Encoding::Dict { codes: self.into(), values: values.into() })
    }

    /// These rows as floats, times `10^f`, times `10^-e`.
    pub fn alp(self, e: u8, f: u8) -> Result<Self> {
        Self::new(float_like(self.ty()), self.len(), Encoding::Alp { child: self.into(), e, f })
    }

    /// These `f32` as `f64`.
    pub fn widen(self) -> Result<Self> {
        Self::new(Type::F64, self.len(), Encoding::Widen { child: self.into() })
    }

    /// These rows times `factor`.
    pub fn scale(self, factor: u64) -> Result<Self> {
        let factor = factor & self.ty().mask();
        Self::new(self.ty(), self.len(), Encoding::Scale { child: self.into(), factor })
    }

    /// These rows as integers of another size, or their bits as another type of the same size.
    pub fn cast(self, ty: Type) -> Result<Self> {
        Self::new(ty, self.len(), Encoding::Cast { child: self.into() })
    }

    /// These rows, but with `values` at the strictly increasing `indices`.
    pub fn patched(self, indices: Self, values: Self) -> Result<Self> {
        let (ty, len) = (self.ty(), self.len());
        let (child, indices, values) = (self.into(), indices.into(), values.into());
        Self::new(ty, len, Encoding::Patched { child, indices, values })
    }

    /// Some of these rows.
    pub fn slice(self, rows: Range<u64>) -> Result<Self> {
        let len = rows.end.checked_sub(rows.start);
        let len = len.ok_or_else(|| invalid!("the slice {rows:?} ends before it starts"))?;
        Self::new(self.ty(), len, Encoding::Slice { child: self.into(), start: rows.start })
    }

    /// Where the pieces of these lengths start and end, given the sum of each chunk and of all.
    pub fn offsets(self, ty: Type, sizes: Self, total: u64) -> Result<Self> {
        let (len, lengths, sizes) = (self.len() + 1, self.into(), sizes.into());
        Self::new(ty, len, Encoding::Offsets { lengths, sizes, total })
    }

    /// The `len` bytes of the tokens that these rows are the codes of, given the bytes of each
    /// chunk of codes, the offsets and the bytes of the tokens, and the length of the longest.
    pub fn tokens(self, len: u64, sizes: Self, table: [Self; 2], longest: u32) -> Result<Self> {
        let ([offsets, bytes], codes, sizes) = (table.map(Box::new), self.into(), sizes.into());
        let longest = longest.into();
        Self::new(Type::U8, len, Encoding::Tokens { codes, sizes, offsets, bytes, longest })
    }
}

/// The float of an integer's size. No float has one byte, which the node's check then reports.
fn float_like(ty: Type) -> Type {
    match ty.size() {
        8 => Type::F64,
        4 => Type::F32,
        _ => Type::F16,
    }
}
