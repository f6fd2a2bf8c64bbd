//! The frame header. `docs/format.md` gives its layout.

use crate::{
    BlockShape, Coder, DType, Descriptor, Error, ExternalPredictor, Fills, Guarantee, MAX_RANK,
    Meaning, Predictor, Quantiser, Result, Tiling, WarpFusionSpec, error::corrupt, index,
};

const MAGIC: [u8; 4] = *b"WFAR";
const VERSION: u8 = 1;
/// The bit of the type's byte that says that a meaning follows the extents.
const HAS_MEANING: u8 = 0x80;
/// The number of components, less 1, shares a byte with the block shape, and starts at this bit.
const COMPONENTS_SHIFT: u32 = 4;

/// The flag that says the field of the first fill is in use.
pub const FLAG_FILL: u32 = 1;
/// The flag that says the extremes follow the fixed part.
pub const FLAG_EXTREMES: u32 = 2;
/// The lowest of the three flag bits that count the further fills.
pub const FURTHER_FILLS_SHIFT: u32 = 2;
/// The flags that have a meaning.
pub const KNOWN_FLAGS: u32 = FLAG_FILL | FLAG_EXTREMES | 7 << FURTHER_FILLS_SHIFT;
/// The byte offset of the flags. From here to [`SHAPE_AT`], a header depends on the call and the
/// data; the other bytes of its fixed part follow from the descriptor.
pub const FLAGS_AT: usize = 12;
/// The byte offset of the frame's length.
pub const FRAME_LEN_AT: usize = 16;
/// The byte offset of the absolute bound.
pub const BOUND_AT: usize = 24;
/// The byte offset of the extents.
pub const SHAPE_AT: usize = 40;
/// The most bytes that follow the fixed part: two extremes, all fills but the first, and a
/// fraction.
pub const MAX_OPTIONAL_LEN: usize = 8 * (2 + Fills::MAX_LEN);
/// The most bytes that a header takes.
pub const MAX_LEN: usize =
    SHAPE_AT + 8 * MAX_RANK + 16 + ExternalPredictor::MAX_NAME_LEN + MAX_OPTIONAL_LEN;

/// Bytes in the part of the header that every frame of `descriptor` has.
pub fn fixed_len(descriptor: &Descriptor) -> usize {
    let len = SHAPE_AT + 8 * (descriptor.shape().len() + descriptor.meaning().iter().len());
    let Predictor::External(external) = descriptor.spec().predictor() else { return len };
    len + 8 + external.name().len().next_multiple_of(4)
}

/// What a frame says of itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The spec and the shape.
    pub descriptor: Descriptor,
    /// The bytes in the frame, this header included.
    pub frame_len: usize,
    /// How the values come back.
    pub guarantee: Guarantee,
}

impl Header {
    /// The header of a frame whose blocks take `payload_len` bytes.
    pub fn new(descriptor: Descriptor, guarantee: Guarantee, payload_len: usize) -> Self {
        let mut header = Self { descriptor, frame_len: 0, guarantee };
        header.frame_len = header.payload_at() + payload_len;
        header
    }

    /// The byte offset of the index, which is the header's length.
    pub fn index_at(&self) -> usize {
        fixed_len(&self.descriptor) + 8 * self.optional_fields().count()
    }

    /// The byte offset of the first block, which follows the header and the index.
    pub fn payload_at(&self) -> usize {
        self.index_at() + index::len(Tiling::of(&self.descriptor).n_blocks())
    }

    /// Writes the header and the index of blocks with these sizes.
    ///
    /// # Panics
    /// If `frame` is shorter than [`Header::payload_at`].
    pub fn write_with_index(&self, block_words: &[u16], frame: &mut [u8]) {
        let (header, index) = frame[..self.payload_at()].split_at_mut(self.index_at());
        header.copy_from_slice(&self.to_bytes());
        index::write(block_words, index);
    }

    /// The header alone.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (spec, shape) = (self.descriptor.spec(), self.descriptor.shape());
        let (Guarantee { bound, fills, extremes, .. }, meaning) =
            (self.guarantee, self.descriptor.meaning());
        let flags = fills.first().map_or(0, |_| FLAG_FILL)
            | extremes.map_or(0, |_| FLAG_EXTREMES)
            | (fills.len().saturating_sub(1) as u32) << FURTHER_FILLS_SHIFT;
        let mut bytes = Vec::with_capacity(self.index_at());
        bytes.extend(MAGIC);
        bytes.extend([
            VERSION,
            spec.dtype().id() | meaning.map_or(0, |_| HAS_MEANING),
            spec.quantiser.id(),
            spec.predictor().id(),
            spec.coder().id(),
            spec.predictor().block_shape().id()
                | (spec.n_components() as u8 - 1) << COMPONENTS_SHIFT,
            spec.elems_per_lane() as u8,
            shape.len() as u8,
        ]);
        bytes.extend(flags.to_le_bytes());
        bytes.extend((self.frame_len as u64).to_le_bytes());
        bytes.extend(bound.to_le_bytes());
        bytes.extend(fills.first().unwrap_or(&0).to_le_bytes());
        bytes.extend(shape.iter().flat_map(|&extent| (extent as u64).to_le_bytes()));
        bytes.extend(meaning.into_iter().flat_map(|it| it.to_bits().to_le_bytes()));
        if let Predictor::External(external) = spec.predictor() {
            bytes.extend(external.version().to_le_bytes());
            bytes.extend((external.name().len() as u32).to_le_bytes());
            bytes.extend(external.name().bytes());
        }
        bytes.resize(fixed_len(&self.descriptor), 0);
        bytes.extend(self.optional_fields().flat_map(u64::to_le_bytes));
        bytes
    }

    fn optional_fields(&self) -> impl Iterator<Item = u64> {
        let Guarantee { fills, extremes, pointwise, .. } = &self.guarantee;
        let fraction = self.descriptor.spec().is_pointwise().then_some(pointwise.to_bits());
        extremes.iter().flatten().chain(fills.iter().skip(1)).copied().chain(fraction)
    }

    /// Reads and checks the header at the start of `bytes`, of which [`MAX_LEN`] are enough.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader { bytes, at: 0 };
        if reader.array()? != MAGIC {
            return Err(corrupt!("it does not start with \"WFAR\""));
        }
        let [version, dtype, quantiser, predictor, coder, block_shape, elems_per_lane, rank] =
            reader.array()?;
        if version != VERSION {
            return Err(Error::Unsupported(format!("frame version {version}")));
        }
        let (has_meaning, dtype) =
            (dtype & HAS_MEANING != 0, DType::from_id(dtype & !HAS_MEANING)?);
        let (n_components, block_shape) =
            (1 + (block_shape >> COMPONENTS_SHIFT), block_shape % (1 << COMPONENTS_SHIFT));
        let quantiser = Quantiser::from_id(quantiser)?;
        let (coder, block_shape) = (Coder::from_id(coder)?, BlockShape::from_id(block_shape)?);
        let flags = u32::from_le_bytes(reader.array()?);
        if flags & !KNOWN_FLAGS != 0 {
            return Err(Error::Unsupported(format!("flag {:#x}", flags & !KNOWN_FLAGS)));
        }
        let frame_len = reader.size()?;
        let bound = f64::from_le_bytes(reader.array()?);
        let first_fill = reader.bits()?;
        if usize::from(rank) > MAX_RANK {
            return Err(corrupt!("it has {rank} axes; the limit is {MAX_RANK}"));
        }
        let shape = (0..rank).map(|_| reader.size()).collect::<Result<Vec<_>>>()?;
        let meaning = has_meaning.then(|| Meaning::from_bits(reader.bits()?)).transpose()?;
        let predictor = match predictor {
            Predictor::EXTERNAL_ID => Predictor::External(reader.external(block_shape)?),
            id => Predictor::from_id(id)?,
        };
        if predictor.block_shape() != block_shape {
            return Err(corrupt!("predictor {predictor} does not use {block_shape:?} blocks"));
        }
        let spec = WarpFusionSpec::new(dtype, predictor.clone()).with_coder(coder);
        if (spec.predictor(), spec.coder()) != (&predictor, coder) {
            return Err(corrupt!("predictor {predictor} does not go with {dtype} and {coder}"));
        }
        let spec = spec
            .with_quantiser(quantiser)
            .ok_or_else(|| corrupt!("predictor {predictor} has no {quantiser} form for {dtype}"))?;
        let descriptor = spec
            .with_elems_per_lane(elems_per_lane.into())
            .and_then(|spec| Descriptor::new(spec.with_components(n_components.into())?, &shape))
            .and_then(|descriptor| descriptor.with_meaning(meaning))
            .map_err(|error| corrupt!("{error}"))?;
        let has_extremes = flags & FLAG_EXTREMES != 0;
        let extremes = if has_extremes { Some([reader.bits()?, reader.bits()?]) } else { None };
        let fills = reader.fills(flags, first_fill)?;
        let pointwise =
            f64::from_bits(if quantiser == Quantiser::Pointwise { reader.bits()? } else { 0 });
        let guarantee = Guarantee { bound, pointwise, fills, extremes };
        Self { descriptor, frame_len, guarantee }.checked()
    }

    fn checked(self) -> Result<Self> {
        let (Guarantee { bound, pointwise, extremes, .. }, spec) =
            (self.guarantee, self.descriptor.spec());
        if !(bound.is_finite() && bound.is_sign_positive()) {
            return Err(corrupt!("its bound is {bound}"));
        }
        if spec.is_pointwise() && !(pointwise > 0.0 && pointwise < 1.0) {
            return Err(corrupt!("its pointwise bound is {pointwise}"));
        }
        if spec.is_lossless() && (bound != 0.0 || extremes.is_some()) {
            return Err(corrupt!("it is lossless, but has a bound or extremes"));
        }
        if let Some(bits) = extremes {
            let dtype = spec.dtype();
            let [least, greatest] = bits.map(|bits| dtype.value_of(bits));
            let is_rising = match dtype.is_integer() {
                true => dtype.integer_of(bits[0]) <= dtype.integer_of(bits[1]),
                false => least.is_finite() && greatest.is_finite() && least <= greatest,
            };
            if !(spec.may_have_extremes() && is_rising) {
                return Err(corrupt!(
                    "its {dtype} values are said to lie from {least} to {greatest}"
                ));
            }
        }
        let possible = self.payload_at()..=self.payload_at() + self.descriptor.max_payload_len();
        if !possible.contains(&self.frame_len) || !self.frame_len.is_multiple_of(4) {
            let len = self.frame_len;
            return Err(corrupt!("its length is {len}, not a multiple of 4 in {possible:?}"));
        }
        Ok(self)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let field = self.bytes.get(self.at..self.at + len).ok_or(Error::Truncated {
            needed: (self.at + len) as u64,
            available: self.bytes.len() as u64,
        })?;
        self.at += len;
        Ok(field)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|field| std::array::from_fn(|i| field[i]))
    }

    fn bits(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// The fills that `flags` announce, of which all but the `first` are read from here.
    fn fills(&mut self, flags: u32, first: u64) -> Result<Fills> {
        match (flags & FLAG_FILL != 0, flags >> FURTHER_FILLS_SHIFT) {
            (false, 0) => Ok(Fills::default()),
            (false, _) => Err(corrupt!("it has further fill values, but no first")),
            (true, n_further) => {
                let bits = std::iter::once(Ok(first)).chain((0..n_further).map(|_| self.bits()));
                Ok(Fills::from_bits(&bits.collect::<Result<Vec<_>>>()?))
            }
        }
    }

    fn size(&mut self) -> Result<usize> {
        let size = self.bits()?;
        usize::try_from(size).map_err(|_| corrupt!("the size {size} cannot be addressed"))
    }

    fn external(&mut self, block_shape: BlockShape) -> Result<ExternalPredictor> {
        let version = u32::from_le_bytes(self.array()?);
        let name_len = u32::from_le_bytes(self.array()?) as usize;
        if name_len > ExternalPredictor::MAX_NAME_LEN {
            return Err(corrupt!("its predictor's name has {name_len} bytes"));
        }
        let name = String::from_utf8_lossy(&self.take(name_len.next_multiple_of(4))?[..name_len]);
        ExternalPredictor::new(&name, version, block_shape).map_err(|error| corrupt!("{error}"))
    }
}
