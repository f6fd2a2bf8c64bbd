//! Refuses a footer that would overflow the stack of the `parquet` crate, or fill its memory. That
//! crate recurses into a schema, and gives each leaf a copy of the names of all the groups above
//! it.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use parquet::file::reader::ChunkReader;

use super::footer::TRAILER_LEN;
use super::thrift::{Field, Shape, Shape::*, Thrift};
use crate::table::limits::check_metadata;

/// The most groups above a leaf. Even at two groups for each list, this is deeper than a table can
/// nest.
const MAX_DEPTH: usize = 128;
/// About the memory that a node of a schema or an item of a list takes, without its text.
const ITEM_LEN: u64 = 256;
/// About the memory that a name takes in a leaf's path, beside its bytes.
const NAME_LEN: u64 = 48;
/// How many copies of a schema's paths may be in memory at once.
const N_COPIES: u64 = 3;

const DAMAGED: &str = "its footer is damaged";

const SCHEMA_ID: i16 = 2;
const ROW_GROUPS_ID: i16 = 4;
/// The fields of `FileMetaData` beside the schema, by their ids in `parquet.thrift`.
const FILE: &[(i16, Shape)] = &[
    (1, Integer),
    (3, Integer),
    (ROW_GROUPS_ID, List(&Any)),
    (5, List(&Struct(&[(1, Binary), (2, Binary)]))),
    (6, Binary),
    (7, List(&Struct(&[(1, EMPTY)]))),
];
const EMPTY: Shape = Struct(&[]);
const TIME: Shape = Struct(&[(1, Bool), (2, Struct(&[(1, EMPTY), (2, EMPTY), (3, EMPTY)]))]);
const LOGICAL_TYPE: Shape = Struct(&[
    (1, EMPTY),
    (2, EMPTY),
    (3, EMPTY),
    (4, EMPTY),
    (5, Struct(&[(1, Integer), (2, Integer)])),
    (6, EMPTY),
    (7, TIME),
    (8, TIME),
    (10, Struct(&[(1, Byte), (2, Bool)])),
    (11, EMPTY),
    (12, EMPTY),
    (13, EMPTY),
    (14, EMPTY),
    (15, EMPTY),
    (16, Struct(&[(1, Byte)])),
    (17, Struct(&[(1, Binary)])),
    (18, Struct(&[(1, Binary), (2, Integer)])),
    (19, EMPTY),
]);
/// The fields of `SchemaElement`. Field 4 is the name, and field 5 is the number of children.
const NODE: &[(i16, Shape)] = &[
    (1, Integer),
    (2, Integer),
    (3, Integer),
    (4, Binary),
    (5, Integer),
    (6, Integer),
    (7, Integer),
    (8, Integer),
    (9, Integer),
    (10, LOGICAL_TYPE),
];

/// Checks a file's footer up to the end of its schema. The rest takes memory in proportion to its
/// bytes. A file that has no footer is left for the crate to refuse.
pub(super) fn check_file(source: &impl ChunkReader, max_len: u64) -> Result<()> {
    let Some(end) = source.len().checked_sub(TRAILER_LEN as u64) else { return Ok(()) };
    let trailer = source.get_bytes(end, TRAILER_LEN)?;
    let len = trailer.strip_suffix(b"PAR1").and_then(<[u8]>::first_chunk);
    let start = len.and_then(|len| end.checked_sub(u32::from_le_bytes(*len).into()));
    let Some(start) = start else { return Ok(()) };
    check(source.get_read(start)?.take(end - start), Until::Schema, max_len)
}

/// Checks the whole of a footer that was stored with a table, and so has no row groups.
pub(super) fn check_stored(bytes: &[u8], max_len: u64) -> Result<()> {
    check(bytes, Until::End, max_len)
}

#[derive(PartialEq)]
enum Until {
    Schema,
    End,
}

fn check(footer: impl Read, until: Until, max_len: u64) -> Result<()> {
    let (mut thrift, mut field, mut len) = (Thrift::new(footer), Field::default(), 0u64);
    while let Some(next) = thrift.field_after(field).context(DAMAGED)? {
        field = next;
        if field.id == SCHEMA_ID {
            len = len.saturating_add(schema_len(&mut thrift, field)?);
            if until == Until::Schema {
                break;
            }
            continue;
        }
        let value = thrift.value(field, FILE).context(DAMAGED)? as u64;
        ensure!(field.id != ROW_GROUPS_ID || value == 0, "{DAMAGED}: row groups are out of place");
        if FILE.iter().any(|(id, shape)| *id == field.id && matches!(shape, List(_))) {
            len = len.saturating_add(value * ITEM_LEN);
        }
    }
    check_metadata(len, max_len)
}

/// Reads a schema, whose nodes come parents first, and gives the memory that it would take.
fn schema_len(thrift: &mut Thrift<impl Read>, field: Field) -> Result<u64> {
    // For each group that is open, the children that are still due and the bytes of its path.
    let (mut groups, mut len) = (Vec::<(i32, u64)>::new(), 0u64);
    for _ in 0..thrift.records(field).context(DAMAGED)? {
        let [.., name_len, n_children] = thrift.record::<6>(NODE).context(DAMAGED)?;
        while groups.pop_if(|(n_due, _)| *n_due == 0).is_some() {}
        let path_len = groups.last_mut().map_or(0, |(n_due, above)| {
            *n_due -= 1;
            *above + NAME_LEN + name_len as u64
        });
        len = len.saturating_add(ITEM_LEN + N_COPIES * path_len);
        if n_children as i32 > 0 {
            groups.push((n_children as i32, path_len));
            ensure!(groups.len() <= MAX_DEPTH, "its schema is nested over {MAX_DEPTH} deep");
        }
    }
    Ok(len)
}
