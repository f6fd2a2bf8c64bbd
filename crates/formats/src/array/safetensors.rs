//! The header of a `.safetensors` file: its length as a `u64`, then a JSON object of tensors.
//!
//! Each item of its metadata becomes an attribute. If writing the header anew would not give the
//! same bytes, its text is kept as an attribute too, so a lossless round trip gives the same file.

use std::{collections::BTreeMap, fmt, io::Read};

use anyhow::{Context, Result, ensure};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, Visitor},
};
use warpfuse::file::{ArrayLayout, Order};
use warpfuse::{Meaning, StoredType};

use super::{Contents, NamedArray, RESERVED_PREFIX};

const MAX_HEADER_LEN: u64 = 32 << 20;
const ALIGNMENT: usize = 8;
const METADATA_KEY: &str = "__metadata__";
const ORIGINAL_HEADER_KEY: &str = "warpfuse.safetensors_header";
/// What an array with no name is called.
const DEFAULT_NAME: &str = "array";

#[derive(Deserialize, Serialize)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// A header, parsed straight into these types. A tree of generic JSON values could take 30 times
/// the bytes of the text.
#[derive(Default)]
struct Members {
    metadata: Option<BTreeMap<String, String>>,
    tensors: BTreeMap<String, Tensor>,
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(name) = object.next_key::<String>()? {
            let blame = |error| de::Error::custom(format_args!("{name:?}: {error}"));
            if name == METADATA_KEY {
                self.metadata = object.next_value().map_err(blame)?;
            } else {
                let tensor = object.next_value().map_err(blame)?;
                self.tensors.insert(name, tensor);
            }
        }
        Ok(self)
    }
}

/// Reads a header, and leaves `file` at the first value.
pub fn read_header(file: &mut impl Read) -> Result<Contents> {
    const CUT_SHORT: &str = "the file ends inside its .safetensors header";
    let (mut len, mut text) = ([0; 8], Vec::new());
    file.read_exact(&mut len).context(CUT_SHORT)?;
    let len = u64::from_le_bytes(len);
    ensure!(len <= MAX_HEADER_LEN, "not a .safetensors file, or its header is over 32 MiB");
    ensure!(file.take(len).read_to_end(&mut text)? as u64 == len, CUT_SHORT);

    let mut contents = parse(&text).context("the .safetensors header is malformed")?;
    if plain_text(&contents).ok().as_ref() != Some(&text) {
        contents.attributes.insert(ORIGINAL_HEADER_KEY.to_owned(), text);
    }
    Ok(contents)
}

/// The header to put before the values of `contents`.
pub fn header(contents: &Contents) -> Result<Vec<u8>> {
    let fits = |(ours, old): (&NamedArray, &NamedArray)| {
        ours.name == old.name && ours.layout.stores(&old.layout)
    };
    let still_fits = |text: &&Vec<u8>| {
        let (ours, old) = (&contents.arrays, parse(text).map(|it| it.arrays));
        old.is_ok_and(|old| old.len() == ours.len() && ours.iter().zip(&old).all(fits))
    };
    let text = match contents.attributes.get(ORIGINAL_HEADER_KEY).filter(still_fits) {
        Some(original) => original.clone(),
        None => plain_text(contents)?,
    };
    Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
}

/// Whether this is one of our types that `.safetensors` has no name for. The format spells every
/// other type as we do, but in capitals.
pub(super) fn is_lacking(ty: &StoredType) -> bool {
    let lacking = ["f8_e4m3ieee", "f8_e4m3b11fnuz", "f8_e3m4", "i4x1", "u4x1", "f4x1"];
    lacking.contains(&&*ty.to_string()) || ty.meaning().is_some_and(|it| it != Meaning::Complex64)
}

fn parse(text: &[u8]) -> Result<Contents> {
    let mut json = serde_json::Deserializer::from_slice(text);
    let Members { metadata, tensors } = json.deserialize_map(Members::default())?;
    json.end()?;
    let attributes = (metadata.into_iter().flatten())
        .filter(|(key, _)| !key.starts_with(RESERVED_PREFIX))
        .map(|(key, value)| (key, value.into_bytes()));

    let mut tensors = Vec::from_iter(tensors);
    tensors.sort_by_key(|(_, tensor)| tensor.data_offsets);
    let (mut arrays, mut next) = (Vec::new(), 0);
    for (name, tensor) in tensors {
        let [start, end] = tensor.data_offsets;
        ensure!(start == next, "{name:?} starts at byte {start}, not {next}");
        ensure!(start <= end, "{name:?} ends before it starts");
        let layout = layout_of(tensor, end - start).with_context(|| format!("{name:?}"))?;
        arrays.push(NamedArray { name, layout });
        next = end;
    }
    Ok(Contents { arrays, attributes: attributes.collect() })
}

fn layout_of(tensor: Tensor, len: u64) -> Result<ArrayLayout> {
    let layout = ArrayLayout::new(StoredType::named(&tensor.dtype), tensor.shape, Order::RowMajor);
    let needed = layout.raw_len()?;
    if layout.ty.is_packed() {
        // A packed tensor is stored as a flat row of bytes. Its real shape stays only in the text
        // of the original header.
        return Ok(layout.reshaped(vec![usize::try_from(len)?]));
    }
    ensure!(needed == len, "{layout} takes {needed} bytes, but its offsets span {len}");
    Ok(layout)
}

/// The metadata, then the tensors in the order of their values, with no spaces but the padding.
fn plain_text(contents: &Contents) -> Result<Vec<u8>> {
    let metadata: BTreeMap<&String, &str> = (contents.attributes.iter())
        .filter(|(key, _)| !key.starts_with(RESERVED_PREFIX))
        .filter_map(|(key, value)| Some((key, str::from_utf8(value).ok()?)))
        .collect();
    let mut members = Vec::new();
    if !metadata.is_empty() {
        members.push(member(METADATA_KEY, &metadata)?);
    }
    let mut end = 0u64;
    for array @ NamedArray { name, layout } in &contents.arrays {
        let (prefix, mut dtype) = (array.prefix(), layout.ty.to_string());
        ensure!(layout.order == Order::RowMajor, "{prefix}.safetensors has no Fortran order");
        ensure!(name != METADATA_KEY, "{prefix}.safetensors reserves that name");
        ensure!(
            !layout.ty.is_packed(),
            "{prefix}{dtype} is kept as bytes; write the whole file, or this tensor to a raw one"
        );
        ensure!(
            !is_lacking(&layout.ty),
            "{prefix}.safetensors has no type for {dtype}; write this tensor to a raw file"
        );
        let start = end;
        end = start.saturating_add(layout.raw_len()?);
        let mut shape = layout.shape.clone();
        if dtype == "f4x2" {
            // The format counts the values of each pair.
            let n_pairs = shape.pop().unwrap_or(1);
            shape.push(n_pairs.saturating_mul(2));
            dtype = "f4".into();
        }
        let tensor = Tensor { dtype: dtype.to_uppercase(), shape, data_offsets: [start, end] };
        let is_nameless = name.is_empty() && contents.arrays.len() == 1;
        members.push(member(if is_nameless { DEFAULT_NAME } else { name }, &tensor)?);
    }
    let mut text = format!("{{{}}}", members.join(",")).into_bytes();
    text.resize(text.len().next_multiple_of(ALIGNMENT), b' ');
    Ok(text)
}

fn member(key: &str, value: &impl Serialize) -> Result<String> {
    Ok(format!("{}:{}", serde_json::to_string(key)?, serde_json::to_string(value)?))
}
