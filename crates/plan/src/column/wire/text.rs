//! What a GPU reads to decode offsets and tokens, and to test strings.

use super::MAX_WARPS;
use crate::shared_struct;

/// What takes the rows of a plan's last stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sink {
    /// They are stored as they are.
    Store,
    /// They are lengths, whose offsets are stored in 32 bits.
    Offsets32,
    /// The same in 64 bits.
    Offsets64,
    /// They are the codes of tokens that are padded to 8 bytes.
    Tokens8,
    /// The same for 16 bytes.
    Tokens16,
    /// The same for 32 bytes.
    Tokens32,
    /// They are the codes of tokens of any length.
    LongTokens,
}

impl Sink {
    /// Every sink, in the order of their numbers.
    pub const ALL: [Self; 7] = [
        Self::Store,
        Self::Offsets32,
        Self::Offsets64,
        Self::Tokens8,
        Self::Tokens16,
        Self::Tokens32,
        Self::LongTokens,
    ];

    /// The bytes that each token is padded to, or 0.
    pub fn padded_len(self) -> u8 {
        match self {
            Self::Tokens8 => 8,
            Self::Tokens16 => 16,
            Self::Tokens32 => 32,
            Self::Store | Self::Offsets32 | Self::Offsets64 | Self::LongTokens => 0,
        }
    }

    /// The slots that it takes after those of the stage: room for the bytes of 128 padded tokens
    /// and a little more, or for the places of 128 long ones.
    pub fn n_slots(self) -> u8 {
        match self {
            Self::Store | Self::Offsets32 | Self::Offsets64 => 0,
            Self::Tokens8 | Self::Tokens16 | Self::Tokens32 => self.padded_len() / 2 + 1,
            Self::LongTokens => 8,
        }
    }

    /// The most warps in a CTA, for whose slots there is room.
    pub fn max_warps(self) -> u32 {
        if self == Self::Store { MAX_WARPS as u32 } else { 4 }
    }
}

shared_struct! {
    /// The sizes of the spans of some chunks, to be summed.
    pub struct Spans {
        /// The address of the result: a u64 for the start of each span, and then `total`.
        pub starts: u64,
        /// The address of the sizes.
        pub sizes: u64,
        /// Where the last span ends, and none starts later.
        pub total: u64,
        /// The number of sizes.
        pub n_chunks: u32,
        /// The bytes in each size.
        pub size_size: u32,
    }
}

shared_struct! {
    /// The tokens of a node. Their padded form has one more token, which is empty:
    /// ```text
    ///   u8 bytes[n_tokens + 1][padded_len]   each token, and zeros after it
    ///   u8 lengths[n_tokens + 1]
    /// ```
    pub struct TokenTable {
        /// The address of the padded form, if they have one.
        pub padded: u64,
        /// The address of their offsets.
        pub offsets: u64,
        /// The address of their bytes.
        pub bytes: u64,
        /// The number of those.
        pub n_bytes: u64,
        /// The number of tokens.
        pub n_tokens: u32,
        /// The length that they are cut to.
        pub longest: u32,
        /// The bytes in each offset.
        pub offset_size: u32,
        /// The bytes that each is padded to.
        pub padded_len: u32,
    }
}

shared_struct! {
    /// What a sink needs to spread each chunk of a stage over its span.
    pub struct Spread {
        /// The tokens, unless the sink makes offsets.
        pub tokens: TokenTable,
        /// The address of the starts of the spans.
        pub starts: u64,
        /// The first of the node's rows that is wanted. It goes to the start of the output.
        pub first: u64,
        /// The end of those rows.
        pub end: u64,
        /// The sink.
        pub sink: u64,
    }
}

shared_struct! {
    /// Strings as offsets, which are u64 and never fall, and bytes.
    pub struct Strings {
        /// The address of the offsets.
        pub offsets: u64,
        /// The address of the bytes.
        pub bytes: u64,
        /// The number of strings.
        pub len: u64,
    }
}

shared_struct! {
    /// Strings that each get a verdict, which is a byte that is 0 or 1.
    pub struct TextTest {
        /// The strings.
        pub strings: Strings,
        /// Either a string to compare each with, or the sorted edges of a set.
        pub others: Strings,
        /// The address of the verdicts.
        pub verdicts: u64,
        /// Bits 0 to 2 are the verdicts for less, equal and greater. If all are 0, then a string
        /// passes if an odd number of the others are at most it.
        pub outcomes: u64,
    }
}

const _: () = assert!(size_of::<Spread>().is_multiple_of(16));

impl Spread {
    /// The sink that reads it.
    pub fn sink(&self) -> Sink {
        Sink::ALL[self.sink as usize]
    }
}

pub(super) fn definitions() -> [String; 6] {
    let sinks: String = Sink::ALL.iter().map(|sink| format!("  {sink:?},\n")).collect();
    let sinks = format!("enum class Sink : u8 {{\n{sinks}}};\n");
    [sinks, Spans::cuda(), TokenTable::cuda(), Spread::cuda(), Strings::cuda(), TextTest::cuda()]
}
