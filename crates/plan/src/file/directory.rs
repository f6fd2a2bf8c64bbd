//! The directory: a file's attributes, its entries, and which entry each segment belongs to.
//!
//! Segments are listed by length in file order, so they cannot overlap or leave a gap, and those of
//! different entries may alternate, as the columns of a table that is written by row group do.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

use super::{
    ArrayInfo, FormatError, Result, SIGNATURE, TableInfo, check_limit, damaged, no_room,
    wire::{Decoder, Encoder},
};
use crate::memory;

const KIND_ARRAY: u8 = 0;
const KIND_TABLE: u8 = 1;
pub(super) const MAX_SEGMENTS: u64 = 1 << 24;

/// Keys and values that a file keeps for its user. Keys that start with `warpfuse.` are reserved.
pub type Attributes = BTreeMap<String, Vec<u8>>;

/// Everything that a file says of itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Directory {
    /// The attributes of the whole file.
    pub attributes: Attributes,
    /// The entries, in the order that they were added.
    pub entries: Vec<Entry>,
}

/// A named part of a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The name, which no other entry of the file has. It may be empty.
    pub name: String,
    /// The attributes of this entry.
    pub attributes: Attributes,
    /// What it holds.
    pub content: Content,
    /// The bytes of the file that each of its segments takes, in rising order.
    pub segments: Vec<Range<u64>>,
}

/// What an entry holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// An array, with one frame in each segment.
    Array(ArrayInfo),
    /// A table, with one column of one row group in each segment.
    Table(TableInfo),
}

/// An entry with no attributes, whose segments are still to come.
pub fn new_entry(name: &str, content: Content) -> Entry {
    Entry { name: name.to_owned(), attributes: Attributes::new(), content, segments: Vec::new() }
}

impl Entry {
    /// The array, if that is what the entry holds.
    pub fn as_array(&self) -> Option<&ArrayInfo> {
        match &self.content {
            Content::Array(array) => Some(array),
            Content::Table(_) => None,
        }
    }

    /// The table, if that is what the entry holds.
    pub fn as_table(&self) -> Option<&TableInfo> {
        match &self.content {
            Content::Table(table) => Some(table),
            Content::Array(_) => None,
        }
    }

    /// The bytes that its segments take.
    pub fn stored_len(&self) -> u64 {
        self.segment_lens().sum()
    }

    fn segment_lens(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        self.segments.iter().map(|segment| segment.end - segment.start)
    }

    fn encode(&self, out: &mut Encoder) {
        out.bytes(self.name.as_bytes());
        encode_attributes(&self.attributes, out);
        match &self.content {
            Content::Array(array) => {
                out.0.push(KIND_ARRAY);
                array.encode(out);
            }
            Content::Table(table) => {
                out.0.push(KIND_TABLE);
                table.encode(out);
            }
        }
    }

    fn decode(fields: &mut Decoder<'_>) -> Result<Self> {
        let name = fields.text()?;
        let attributes = decode_attributes(fields)?;
        let content = match fields.byte()? {
            KIND_ARRAY => Content::Array(ArrayInfo::decode(fields)?),
            KIND_TABLE => Content::Table(TableInfo::decode(fields)?),
            kind => return Err(FormatError::Unsupported(format!("entry kind {kind}"))),
        };
        Ok(Self { attributes, ..new_entry(name, content) })
    }
}

impl Directory {
    /// The directory's bytes. It is [`Directory::parse`] that checks them.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        encode_attributes(&self.attributes, &mut out);
        out.size(self.entries.len());
        let mut segments = Vec::new();
        for (entry_idx, entry) in self.entries.iter().enumerate() {
            entry.encode(&mut out);
            segments.extend(entry.segments.iter().map(|segment| (segment, entry_idx)));
        }
        segments.sort_by_key(|(segment, _)| segment.start);
        out.size(segments.len());
        for (segment, entry_idx) in segments {
            out.size(entry_idx);
            out.number(segment.end - segment.start);
        }
        out.0
    }

    /// Makes room by forgetting the statistics of tables, which a reader can do without.
    pub fn drop_statistics(&mut self) {
        for entry in &mut self.entries {
            if let Content::Table(table) = &mut entry.content {
                table.statistics = Vec::new();
            }
        }
    }

    /// Reads and checks the directory that starts at byte `directory_at` of its file.
    pub fn parse(bytes: &[u8], directory_at: u64) -> Result<Self> {
        let mut fields = Decoder::new(bytes);
        let attributes = decode_attributes(&mut fields)?;
        let mut entries: Vec<Entry> =
            (0..fields.n_records()?).map(|_| Entry::decode(&mut fields)).collect::<Result<_>>()?;

        let n_segments = fields.number()?;
        check_limit("segments", n_segments, MAX_SEGMENTS)?;
        let mut end = SIGNATURE.len() as u64;
        for _ in 0..n_segments {
            let (entry_idx, start) = (fields.size()?, end);
            end = start.saturating_add(fields.number()?);
            match entries.get_mut(entry_idx) {
                Some(entry) => {
                    memory::reserve(&mut entry.segments, 1).map_err(no_room)?;
                    entry.segments.push(start..end);
                }
                None => return Err(damaged!("a segment belongs to a missing entry, {entry_idx}")),
            }
        }
        fields.finish()?;
        if end != directory_at {
            return Err(damaged!("its segments end at byte {end}, not {directory_at}"));
        }

        let mut names = HashSet::new();
        for entry in &entries {
            if !names.insert(&entry.name) {
                return Err(damaged!("two entries are named {:?}", entry.name));
            }
            match &entry.content {
                Content::Array(array) => array.check_segments(entry.segment_lens())?,
                Content::Table(table) => table.check_segments(entry.segments.len())?,
            }
        }
        Ok(Self { attributes, entries })
    }
}

fn encode_attributes(attributes: &Attributes, out: &mut Encoder) {
    out.size(attributes.len());
    for (key, value) in attributes {
        out.bytes(key.as_bytes());
        out.bytes(value);
    }
}

fn decode_attributes(fields: &mut Decoder<'_>) -> Result<Attributes> {
    let mut attributes = Attributes::new();
    for _ in 0..fields.n_records()? {
        let key = fields.text()?;
        if attributes.insert(key.to_owned(), fields.bytes()?.to_vec()).is_some() {
            return Err(damaged!("the attribute {key:?} appears twice"));
        }
    }
    Ok(attributes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Bound, DType, Descriptor, Tolerance, file::Order};

    const END: u64 = 608;

    /// Two arrays of two segments each, which alternate.
    fn sample() -> Directory {
        let descriptor = Descriptor::auto(DType::F32, &[2, 1000]).unwrap();
        let tolerance = Tolerance::new(DType::F32, Bound::Absolute(0.5), &[-1.0, 7.0]).unwrap();
        let array = crate::file::describe_array(
            &descriptor,
            Order::ColumnMajor,
            Bound::Relative(0.5),
            &tolerance.guarantee(),
            4096,
        );
        let entry = |name, segments| Entry {
            segments,
            attributes: [("units".into(), b"K".to_vec())].into(),
            ..new_entry(name, Content::Array(array.clone()))
        };
        Directory {
            attributes: Attributes::new(),
            entries: vec![entry("a", vec![8..108, 308..408]), entry("b", vec![108..308, 408..END])],
        }
    }

    fn refusal(bytes: &[u8]) -> String {
        Directory::parse(bytes, END).unwrap_err().to_string()
    }

    #[test]
    fn round_trips() {
        assert_eq!(Directory::parse(&sample().to_bytes(), END), Ok(sample()));
    }

    #[test]
    fn names_what_it_does_not_know() {
        const KIND_AT: usize = 13;
        for (at, expected) in [(0, "entry kind 64"), (1, "type 64"), (2, "flag 0x40")] {
            let mut bytes = sample().to_bytes();
            bytes[KIND_AT + at] |= 64;
            assert!(refusal(&bytes).starts_with(&format!("{expected} is unknown")));
        }
    }

    #[test]
    fn refuses_contradictions() {
        let check = |change: fn(&mut [Entry]), expected: &str| {
            let mut directory = sample();
            change(&mut directory.entries);
            let message = refusal(&directory.to_bytes());
            assert!(message.contains(expected), "{message}");
        };
        check(|entries| entries[1].name = "a".into(), "two entries are named \"a\"");
        check(|entries| entries[1].segments[1].end += 4, "end at byte 612, not 608");
        check(|entries| entries[0].segments.push(END..END), "3 segments, not 2");
        assert!(refusal(&[0x81, 0x80, 0x40]).contains("1048577 entries and attributes"));
        assert!(refusal(&[0x80, 0x80, 0x40]).contains("ends inside a field"));
    }

    /// Checksums hide such damage from the parser, unless a faulty writer made it.
    #[test]
    fn survives_any_cut_or_changed_byte() {
        let bytes = sample().to_bytes();
        for at in 0..bytes.len() {
            assert!(Directory::parse(&bytes[..at], END).is_err());
            for byte in 0..=u8::MAX {
                let mut changed = bytes.clone();
                changed[at] = byte;
                if let Ok(directory) = Directory::parse(&changed, END) {
                    assert_eq!(directory == sample(), byte == bytes[at]);
                }
            }
        }
    }
}
