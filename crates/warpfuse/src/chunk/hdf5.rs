//! The HDF5 filter's id and parameters, as `docs/hdf5-format.md` defines them.
//!
//! ```
//! use warpfuse::chunk::{Codec, Writes, hdf5::Parameters};
//! use warpfuse::{Bound, Options};
//!
//! let codec = Codec::new(&Options::new(Bound::Absolute(0.5)), Writes::Any)?;
//! assert_eq!(Parameters::new(codec)?.to_words(), [1, 0, 0x3fe0_0000, 0, 0]);
//! # Ok::<(), warpfuse::Error>(())
//! ```

use warpfuse_plan::Fills;

use super::{Codec, Writes};
use crate::{Bound, Coder, DType, Options, Result, StoredType, error::invalid};

/// The filter's id. It is from the range for private use, until one is registered.
pub const FILTER_ID: u16 = 47_117;

const VERSION: u8 = 1;
/// The most words of parameters. Some versions of h5py have room for no more.
const MAX_WORDS: usize = 16;
/// The most fills that a user can give. This many leave words for three extents of a chunk.
const MAX_FILLS: usize = 3;

// A coder's id is its place in the first list. A type's is its place in the second, counted from 1.
const CODERS: [Coder; 3] = [Coder::Fast, Coder::Tight, Coder::Max];
const TYPES: [Stored; 15] = [
    Stored::Bytes,
    Stored::Real(DType::F16),
    Stored::Real(DType::BF16),
    Stored::Real(DType::F32),
    Stored::Real(DType::F64),
    Stored::Real(DType::I8),
    Stored::Real(DType::I16),
    Stored::Real(DType::I32),
    Stored::Real(DType::I64),
    Stored::Real(DType::U8),
    Stored::Real(DType::U16),
    Stored::Real(DType::U32),
    Stored::Real(DType::U64),
    Stored::Complex(DType::F32),
    Stored::Complex(DType::F64),
];

// The third byte of the first word has these flags, and the number of fills in its upper half.
const WRITE_ONCE: u8 = 1;
const BIG_ENDIAN: u8 = 2;
const HAS_DATASET_FILL: u8 = 4;

/// What HDF5 keeps for the filter beside each dataset, as `cd_values`.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    codec: Codec,
    dataset: Option<Dataset>,
}

/// What the filter adds to a user's parameters when a dataset is created.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    /// What the values are.
    pub stored: Stored,
    /// The order of the bytes of each number.
    pub is_big_endian: bool,
    /// A chunk's extents, slowest first.
    pub extents: Vec<u32>,
    /// The dataset's fill value, if it was given one.
    pub fill: Option<f64>,
}

/// What the values of a dataset are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// Floats or integers.
    Real(DType),
    /// Pairs of floats.
    Complex(DType),
    /// Anything else. The last extent counts the bytes of a value.
    Bytes,
}

impl Parameters {
    /// The parameters that a user gives, before any dataset has been created with them.
    ///
    /// # Errors
    /// If the codec has more than 3 fills.
    pub fn new(codec: Codec) -> Result<Self> {
        if codec.fills().len() > MAX_FILLS {
            let fills = codec.fills();
            return Err(invalid(format!(
                "the filter takes up to {MAX_FILLS} fills, not {fills:?}"
            )));
        }
        Ok(Self { codec, dataset: None })
    }

    /// The same with one more of the user's fills, unless they have it already or have no bound.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_fill(self, fill: f64) -> Result<Self> {
        if self.codec.bound() == Bound::Lossless || self.codec.fills().contains(&fill) {
            return Ok(self);
        }
        Ok(Self { dataset: self.dataset, ..Self::new(adding(&self.codec, Some(fill))?)? })
    }

    /// The parameters for a new dataset. `self` may already describe another dataset, as it does
    /// when one is copied. If the copy has no fill value, it keeps the original's, as long as its
    /// type holds that.
    ///
    /// # Errors
    /// If the dataset's type does not suit the codec, if its chunks are too large, or if a copy
    /// would add to the error.
    pub fn for_dataset(self, dataset: Dataset) -> Result<Self> {
        let has_bound = self.codec.bound() != Bound::Lossless;
        if self.dataset.is_some() && has_bound && self.codec.coder() == Coder::Max {
            return Err(invalid(
                "these parameters are copied from a dataset that has the coder 'max', and coding \
                 its values again could add to their error; copy it without the filter, or give \
                 the parameters anew to accept that"
                    .into(),
            ));
        }
        if has_bound && dataset.stored == Stored::Bytes {
            return Err(invalid(
                "the dataset's type is not a plain float, complex number or integer, so it takes \
                 no error bound"
                    .into(),
            ));
        }
        if !TYPES.contains(&dataset.stored) {
            return Err(invalid(format!("the filter has no id for {:?}", dataset.stored)));
        }
        // nccopy gives its copy no fill value, though the values that marked missing data still do.
        let is_held = |&fill: &f64| match dataset.stored {
            Stored::Real(dtype) | Stored::Complex(dtype) => Fills::accept(dtype, fill),
            Stored::Bytes => false,
        };
        let fill = dataset.fill.or_else(|| self.dataset()?.fill.filter(is_held));
        let n_numbers = 2 + self.codec.fills().len() + usize::from(fill.is_some());
        let extents = folded(&dataset.extents, MAX_WORDS - 1 - 2 * n_numbers)?;
        let parameters = Self { dataset: Some(Dataset { extents, fill, ..dataset }), ..self };
        parameters.codec()?.check(dataset.stored.in_frame())?;
        Ok(parameters)
    }

    /// What is known of the dataset, unless these are still a user's.
    pub fn dataset(&self) -> Option<&Dataset> {
        self.dataset.as_ref()
    }

    /// The codec of the chunks. HDF5 knows whether a dataset was given a fill value, so here that
    /// is a declared fill even if it is 0.
    ///
    /// # Errors
    /// As for [`Codec::new`].
    pub fn codec(&self) -> Result<Codec> {
        adding(&self.codec, self.dataset().and_then(|it| it.fill))
    }

    /// The words, of which there are 5 to 16.
    pub fn to_words(&self) -> Vec<u32> {
        let (codec, dataset) = (&self.codec, self.dataset());
        let fill = dataset.and_then(|it| it.fill);
        let flags = (u8::from(codec.writes() == Writes::Once) * WRITE_ONCE)
            | (u8::from(dataset.is_some_and(|it| it.is_big_endian)) * BIG_ENDIAN)
            | (u8::from(fill.is_some()) * HAS_DATASET_FILL)
            | (codec.fills().len() as u8) << 4;
        let type_id = dataset.map_or(0, |it| 1 + place_of(it.stored, &TYPES));
        let head = [VERSION, place_of(codec.coder(), &CODERS), flags, type_id];

        let amounts = [codec.bound().resolve(None), codec.bound().pointwise()];
        let numbers = amounts.iter().chain(codec.fills()).chain(&fill).map(|it| it.to_bits());
        let mut words = vec![u32::from_le_bytes(head)];
        words.extend(numbers.flat_map(|bits| [bits as u32, (bits >> 32) as u32]));
        words.extend(dataset.iter().flat_map(|it| &it.extents));
        words
    }

    /// Reads a user's words, or a dataset's.
    ///
    /// # Errors
    /// If they are malformed, from a newer version, or do not make a [`Codec`].
    pub fn from_words(words: &[u32]) -> Result<Self> {
        let unknown = || {
            invalid(format!(
                "the filter's parameters {words:?} are malformed, or of a newer version"
            ))
        };
        let (head, rest) = words.split_first().ok_or_else(unknown)?;
        let [version, coder_id, flags, type_id] = head.to_le_bytes();
        let (n_fills, has_fill) = (usize::from(flags >> 4), flags & HAS_DATASET_FILL != 0);
        let known_flags = WRITE_ONCE | if type_id == 0 { 0 } else { BIG_ENDIAN | HAS_DATASET_FILL };
        if version != VERSION || words.len() > MAX_WORDS || flags & 0xf & !known_flags != 0 {
            return Err(unknown());
        }
        let n_numbers = 2 + n_fills + usize::from(has_fill);
        let (numbers, extents) = rest.split_at_checked(2 * n_numbers).ok_or_else(unknown)?;
        let number =
            |&[low, high]: &[u32; 2]| f64::from_bits(u64::from(high) << 32 | u64::from(low));
        let numbers = Vec::from_iter(numbers.as_chunks().0.iter().map(number));

        let dataset = match (type_id, extents) {
            (0, []) => None,
            (1.., [_, ..]) if !extents.contains(&0) => Some(Dataset {
                stored: *TYPES.get(usize::from(type_id) - 1).ok_or_else(unknown)?,
                is_big_endian: flags & BIG_ENDIAN != 0,
                extents: extents.to_vec(),
                fill: has_fill.then(|| numbers[n_numbers - 1]),
            }),
            _ => return Err(unknown()),
        };
        let coder = *CODERS.get(usize::from(coder_id)).ok_or_else(unknown)?;
        let options =
            Options::new(Bound::new(Some(numbers[0]), None, Some(numbers[1]))?).with_coder(coder);
        let options = numbers[2..][..n_fills].iter().copied().fold(options, Options::with_fill);
        let writes = if flags & WRITE_ONCE == 0 { Writes::Any } else { Writes::Once };
        Ok(Self { dataset, ..Self::new(Codec::new(&options, writes)?)? })
    }
}

impl Stored {
    /// The type that a chunk's frame has.
    pub fn in_frame(self) -> StoredType {
        match self {
            Self::Real(dtype) => dtype.into(),
            Self::Complex(dtype) => StoredType::named(&format!("c{}", 16 * dtype.size())),
            Self::Bytes => DType::U8.into(),
        }
    }
}

fn adding(codec: &Codec, fill: Option<f64>) -> Result<Codec> {
    Codec::new(&codec.options(codec.fills().iter().copied().chain(fill)), codec.writes())
}

/// Reshapes a chunk to at most `most` axes. It drops every axis of extent 1 except the last axis,
/// and then merges the leading axes, as a frame's tiling does.
fn folded(extents: &[u32], most: usize) -> Result<Vec<u32>> {
    let unfit = || invalid(format!("chunks of the shape {extents:?} are too large, or empty"));
    let (&last, others) =
        extents.split_last().filter(|_| !extents.contains(&0)).ok_or_else(unfit)?;
    let mut kept = Vec::from_iter(others.iter().copied().filter(|&it| it != 1).chain([last]));
    while kept.len() > most {
        let first = kept.remove(0);
        kept[0] = kept[0].checked_mul(first).ok_or_else(unfit)?;
    }
    Ok(kept)
}

fn place_of<T: PartialEq>(item: T, list: &[T]) -> u8 {
    list.iter().position(|it| *it == item).expect("each coder and each checked type is listed")
        as u8
}
