//! What a GPU reads to encode columns. It holds device addresses, and is never stored.

use super::{
    ENOUGH_PROBES, FEW_PATCHES, INDEX_BITS, MAX_PATCHES, PROBES_FOR_A_BIT, SHORT_STREAM_ROWS,
};
use crate::column::{LAYOUTS, Type, frame};
use crate::shared_struct;

/// The chunks whose counts are summed together, and also the sums that are summed again.
pub const TILE_CHUNKS: u64 = 32;
/// The chunks whose marks or buffers a warp moves at a time.
pub const RUN_CHUNKS: u64 = 8;
/// The size of a frame's header, and of each of its nodes.
pub const NODE_BYTES: u64 = 32;
/// The bytes of parameters in which one launch brings work to the device.
pub const PARCEL_BYTES: usize = 4000;

shared_struct! {
    /// Rows as they lie in device memory.
    pub struct Input {
        /// The address of the values, or of the byte with the first bit of a bitmap.
        pub values: u64,
        /// The address of the byte with the first bit of the validity, or 0.
        pub validity: u64,
        /// The rows, which for a bitmap are its bits.
        pub n_rows: u32,
        /// The bytes from one value to the next, or 0 for a bitmap. Any that are not the value's
        /// own must extend its sign, as the high half of a small 128-bit decimal does.
        pub stride: u16,
        /// The place in its byte of a bitmap's first bit.
        pub first_bit: u8,
        /// The same for the validity.
        pub first_valid_bit: u8,
    }
}

shared_struct! {
    /// What the encoding of a chunk leaves for the kernels after it.
    pub struct Record {
        /// What is added to its packed rows.
        pub reference: u64,
        /// What its deltas start from.
        pub base: u64,
        /// Its lines, its marks and its exceptions, in 21 bits each.
        pub counts: u64,
    }
}

shared_struct! {
    /// What is found out about a stream. It starts as zeros.
    pub struct Summary {
        /// Four pairs: for the widths of its chunks, their references, their bases taken back to
        /// row 0, and the keys of its rows. A pair is the greatest value and the complement of the
        /// least, so that an atomic maximum finds both.
        pub greatest: [u64; 8],
        /// The lines of its chunks.
        pub n_lines: u64,
        /// Its marks.
        pub n_marks: u64,
        /// Its exceptions.
        pub n_exceptions: u64,
        /// For a bitmap, its zeros. Otherwise the values whose further bytes, up to
        /// `Input::stride`, do not extend their sign.
        pub n_odd: u64,
        /// The values of its dictionary.
        pub dictionary_len: u64,
        /// The values that were put in a hashed dictionary, which may be too many.
        pub n_hashed: u64,
        /// Whether it is a further stream of one chunk that turned out to be no smaller packed.
        pub stays_plain: u64,
        /// The bytes that each row takes in the frame, if they are stored as they are.
        pub plain_size: u64,
        /// The address in the frame of each buffer, or 0: its rows as they are, its lines, their
        /// offsets, the references, the bases, and the right parts of floats.
        pub places: [u64; 6],
    }
}

shared_struct! {
    /// A dictionary that is being built. The table of a dense one has a pair of u32 for each 32
    /// values: which of them it has, and how many come before. That of a hashed one has `len + 1`
    /// u64 slots, of which the last is for the value 0, and then as many u32 codes.
    pub struct Lookup {
        /// The address of its table, which starts as zeros, or 0 if there is no dictionary.
        pub table: u64,
        /// The address of the u64 values of a hashed one, in the order that they were found, with
        /// room after them for as many more. It is 0 for a dense one.
        pub found: u64,
        /// The first value of a dense one.
        pub first: u64,
        /// Its span, or the slots of a hashed one.
        pub len: u32,
        /// The distance of its known value, or the most values of a hashed one.
        pub limit: u32,
    }
}

shared_struct! {
    /// A stream, its steps and its scratch. A field for another stream holds its address, or 0.
    pub struct Stream {
        /// Its rows. If it has `n_rows_at`, they are as many as that says.
        pub input: Input,
        /// The address of the u64 number of its rows, or 0 if it is a column's own.
        pub n_rows_at: u64,
        /// The address of its `Summary`.
        pub summary: u64,
        /// The address of each chunk's `Record`.
        pub records: u64,
        /// The addresses of the sums of the counts for each tile, and for each tile of tiles.
        /// They start as zeros.
        pub sums: [u64; 2],
        /// The address of room for each chunk's lines, or for the values of its runs.
        pub lines: u64,
        /// The address of room for the values of the most patches, for each chunk.
        pub patches: u64,
        /// The addresses of room for each chunk to list, as u16, the rows of the most marks and of
        /// the most exceptions.
        pub lists: [u64; 2],
        /// The streams of the positions and the values of its marks.
        pub marks: [u64; 2],
        /// The same for its exceptions.
        pub exceptions: [u64; 2],
        /// The stream of the values of its dictionary.
        pub dictionary: u64,
        /// That dictionary.
        pub lookup: Lookup,
        /// The bits of 10^e, 10^-f, 10^f and 10^-e.
        pub powers: [u64; 4],
        /// The divisor of its factor, or 0.
        pub divisor: u64,
        /// The remainder.
        pub remainder: u64,
        /// What `Factor::constants` gives.
        pub division: [u64; 4],
        /// The first key of the usual window.
        pub usual_first: u64,
        /// What is flipped to make a key.
        pub sign: u64,
        /// What a chunk of holes holds.
        pub filler: u64,
        /// The width of the usual window.
        pub usual_width: u8,
        /// 0 for no usual window, 1 for that one, and 2 for the one over the codes.
        pub usual: u8,
        /// The width above which patches are tried.
        pub patch_above: u8,
        /// 0 for rows, 1 for their differences, and 2 for those in zigzag form.
        pub delta: u8,
        /// The id of the node that makes floats of its integers, or 0.
        pub float_node: u8,
        /// That node's scalars.
        pub scalars: [u8; 2],
        /// Whether its marks are runs.
        pub has_runs: u8,
        /// The ids of its types: of its rows, its floats, its integers, its codes, what is packed,
        /// and its integers once shortened.
        pub types: [u8; 8],
    }
}

shared_struct! {
    /// What a frame turned out to hold.
    pub struct Outcome {
        /// Its length.
        pub frame_len: u64,
        /// Its nulls.
        pub null_count: u64,
        /// The values' `Summary::n_odd`.
        pub n_odd: u64,
        /// The greatest key of its rows and the complement of the least, if they were asked for.
        pub greatest: [u64; 2],
    }
}

shared_struct! {
    /// A column, and where its frame goes.
    pub struct Frame {
        /// The address of the frame.
        pub output: u64,
        /// The address of its `Outcome`.
        pub outcome: u64,
        /// The streams of its values, and of its validity or 0.
        pub streams: [u64; 2],
        /// The first of all its streams. They follow each other, up to the later of those two.
        pub first_stream: u64,
    }
}

shared_struct! {
    /// A chunk of a sample. It is copied as 1,024 values or as 128 bytes of a bitmap, and then
    /// 128 bytes of validity.
    pub struct Sampled {
        /// The column.
        pub input: Input,
        /// The address of the copy.
        pub output: u64,
        /// The chunk.
        pub chunk: u32,
        /// The bytes in each value.
        pub size: u32,
    }
}

/// The definitions of this module as the kernels see them.
pub fn definitions() -> String {
    let constants = [
        ("TILE_CHUNKS", TILE_CHUNKS),
        ("RUN_CHUNKS", RUN_CHUNKS),
        ("NODE_BYTES", NODE_BYTES),
        ("PARCEL_BYTES", PARCEL_BYTES as u64),
        ("SHORT_STREAM_ROWS", SHORT_STREAM_ROWS),
        ("MAX_PATCHES", MAX_PATCHES.into()),
        ("FEW_PATCHES", FEW_PATCHES.into()),
        ("ENOUGH_PROBES", ENOUGH_PROBES as u64),
        ("PROBES_FOR_A_BIT", PROBES_FOR_A_BIT as u64),
        ("INDEX_BITS", INDEX_BITS.into()),
        ("FRAME_MAGIC", u32::from_le_bytes(frame::MAGIC).into()),
        ("FRAME_VERSION", frame::VERSION.into()),
        ("FRAME_FLAG_VALIDITY", frame::FLAG_VALIDITY.into()),
        ("FRAME_FLAG_BOOLEAN", frame::FLAG_BOOLEAN.into()),
        ("FRAME_ALIGNMENT", frame::ALIGNMENT),
    ];
    let constants = constants.map(|(name, value)| (name.to_owned(), value)).into_iter();
    let define = |(name, value)| format!("constexpr u32 {name} = {value};\n");
    let constants = String::from_iter(constants.chain(ids()).map(define));
    let structs = [Input::cuda(), Record::cuda(), Summary::cuda(), Lookup::cuda(), Stream::cuda()];
    [&[constants][..], &structs, &[Outcome::cuda(), Frame::cuda(), Sampled::cuda()]]
        .concat()
        .join("\n")
}

/// The name and the value of each id in a frame, such as `TYPE_U16` and `NODE_FOR`. Where two
/// layouts share a name, the second has a width or a reference for each chunk.
fn ids() -> impl Iterator<Item = (String, u64)> {
    let types = Type::ALL.iter().map(|ty| (format!("type_{ty}"), ty.id()));
    let nodes = LAYOUTS.iter().map(|layout| {
        let is_second = LAYOUTS[..layout.id.into()].iter().any(|other| other.name == layout.name);
        (format!("node_{}{}", layout.name, if is_second { "_per_chunk" } else { "" }), layout.id)
    });
    types.chain(nodes).map(|(name, id)| (name.to_uppercase(), id.into()))
}
