//! The codec of a store's chunks. It checks a user's options, and adapts them to each chunk.

use warpfuse_plan::with_element;

use super::{Contents, host, stored::seal};
use crate::array::untyped::values_in;
use crate::{
    ArrayView, Bound, Coder, DType, Device, Memory, Options, Result, StoredType, error::invalid,
};

/// How the chunks of one array are coded.
#[derive(Clone, Debug, PartialEq)]
pub struct Codec {
    bound: Bound,
    coder: Coder,
    fills: Vec<f64>,
    writes: Writes,
}

/// What a user promises about the writes to a store. No store tells its codec, so it is not
/// checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// Any part of a chunk may be written any number of times.
    Any,
    /// Each chunk is written whole, in one write, from values that were never compressed with a
    /// bound.
    Once,
}

impl Codec {
    /// The most fills that a codec takes. A frame holds 8, and the others are kept for the store's
    /// own fill and for three usual markers of missing data.
    pub const MAX_FILLS: usize = 4;

    /// Takes the bound, the coder and the fills of `options`.
    ///
    /// # Errors
    /// If the bound is invalid or relative, if there are too many fills, or if the coder is
    /// [`Coder::Max`] under a bound and chunks may be rewritten.
    pub fn new(options: &Options, writes: Writes) -> Result<Self> {
        if matches!(options.bound(), Bound::Relative(_)) {
            return Err(invalid("a relative bound would differ from chunk to chunk".into()));
        }
        // This turns a bound of 0 into no bound.
        let bound = Options::new(options.bound()).tolerance(DType::F64)?.bound();
        let coder = options.coder();
        if coder == Coder::Max && bound != Bound::Lossless && writes == Writes::Any {
            return Err(invalid(
                "with the coder 'max', each write to a part of a chunk can add the bound to the \
                 error of the rest; use 'tight', or set write_once if every chunk is written \
                 whole, in one write, from values that were never compressed with a bound"
                    .into(),
            ));
        }
        let fills = Vec::from_iter(options.fills().iter().copied().filter(|it| it.is_finite()));
        if fills.len() > Self::MAX_FILLS {
            let most = Self::MAX_FILLS;
            return Err(invalid(format!("chunks take up to {most} fills, not {fills:?}")));
        }
        Ok(Self { bound, coder, fills, writes })
    }

    /// The bound, which is [`Bound::Lossless`] if 0 was asked for.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// The coder.
    pub fn coder(&self) -> Coder {
        self.coder
    }

    /// The declared fills, but for NaN and the infinities, which are exact anyway.
    pub fn fills(&self) -> &[f64] {
        &self.fills
    }

    /// What was promised about the writes.
    pub fn writes(&self) -> Writes {
        self.writes
    }

    /// Checks the codec against an array's type, so that a mistake shows before the first write.
    ///
    /// # Errors
    /// If the type does not take the bound, or cannot hold a fill.
    pub fn check(&self, ty: impl Into<StoredType>) -> Result<()> {
        self.options(self.fills.iter().copied()).descriptor(ty, &[]).map(drop)
    }

    /// Codes a chunk that is in host memory.
    ///
    /// `store_fill` is the value that the store gives to what has not been written: one number,
    /// both parts of a complex one, or none. Each counts as a declared fill, unless the whole value
    /// is 0: stores pad with that by default, so it does not say that 0 marks missing data.
    ///
    /// # Errors
    /// As for [`check`](Self::check) and [`Device::compress_view`].
    pub fn encode(
        &self,
        device: &Device,
        values: &ArrayView,
        store_fill: &[f64],
    ) -> Result<Vec<u8>> {
        let ArrayView { ty, geometry, span } = values;
        match span {
            _ if self.bound == Bound::Lossless => {
                self.encode_with(device, values, store_fill, &Contents::default())
            }
            Memory::Host(span) => with_element!(ty.in_frame()?, T => {
                let options_for = |it: &Contents| self.options_for(store_fill, it).for_frame(ty);
                host::encode::<T>(device, values_in(span), &geometry.coded(ty), options_for)
            }),
            Memory::Device(..) => Err(invalid("a chunk on a GPU needs its contents".into())),
        }
    }

    /// The same for a chunk in any memory, whose `contents` the caller has looked up.
    ///
    /// # Errors
    /// As for [`encode`](Self::encode).
    pub fn encode_with(
        &self,
        device: &Device,
        values: &ArrayView,
        store_fill: &[f64],
        contents: &Contents,
    ) -> Result<Vec<u8>> {
        seal(&device.compress_view(values, &self.options_for(store_fill, contents))?)
    }

    fn options_for(&self, store_fill: &[f64], contents: &Contents) -> Options {
        if self.bound == Bound::Lossless {
            return self.options([]);
        }
        let is_zero = store_fill.iter().all(|part| part.to_bits() == 0);
        let declared = if is_zero { &[] } else { store_fill };
        let fills = declared.iter().chain(&self.fills).chain(&contents.usual_markers);
        let options = self.options(fills.copied()).with_exact_extremes();
        let is_padded = is_zero && contents.ends_in_zero;
        if is_padded { options.with_zero_padding() } else { options }
    }

    pub(super) fn options(&self, fills: impl IntoIterator<Item = f64>) -> Options {
        fills.into_iter().fold(Options::new(self.bound).with_coder(self.coder), Options::with_fill)
    }
}
