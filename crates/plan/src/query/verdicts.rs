//! The jobs that test text on a GPU. Each gives a tree of verdicts, which a query's kernel reads as
//! it does any other.

use std::ops::Range;

use super::{Comparison, Set};
use crate::Result;
use crate::column::schedule::{DeviceTree, LAST_TURN, Pass, Schedule, Turn, Work};
use crate::column::strings::{retyped, text_trees};
use crate::column::wire::{Strings, TextTest};
use crate::column::{Column, Content, Tree, Type};

type Text = Column<Range<u64>>;

/// Each set that has been uploaded, paired with where its strings lie on the device.
pub(super) type Uploaded<'a> = Vec<(&'a Set<Vec<u8>>, Strings)>;

/// Whether `set` has each row. Keyed text has only its dictionary tested, and that only once.
pub(super) fn in_set<'a>(
    schedule: &mut Schedule,
    text: &Text,
    set: &'a Set<Vec<u8>>,
    uploaded: &mut Uploaded<'a>,
) -> Result<DeviceTree> {
    let edges = match uploaded.iter().find(|(known, _)| std::ptr::eq(*known, set)) {
        Some(&(_, edges)) => edges,
        None => uploaded.push_mut((set, upload(schedule, set.edges())?)).1,
    };
    let Content::Keyed { keys, offsets, bytes } = text.content() else {
        let turn = LAST_TURN.before(Pass::Decode);
        let strings = decode(schedule, text_trees(text, Type::U64)?, turn)?;
        return test(schedule, strings, edges, 0, turn);
    };
    let turn = LAST_TURN.before(Pass::Bind);
    let values = decode(schedule, [retyped(offsets, Type::U64)?, bytes.clone()], turn)?;
    keys.clone().dict(test(schedule, values, edges, 0, turn)?)
}

/// Whether the comparison holds between each row of `left` and that row of `right`.
pub(super) fn against(
    schedule: &mut Schedule,
    left: &Text,
    how: Comparison,
    right: &Text,
) -> Result<DeviceTree> {
    use std::cmp::Ordering::*;
    let turn = LAST_TURN.before(Pass::Decode);
    let left = decode(schedule, text_trees(left, Type::U64)?, turn)?;
    let right = decode(schedule, text_trees(right, Type::U64)?, turn)?;
    let bits = [Greater, Equal, Less].into_iter().map(|order| u64::from(how.holds(order)));
    test(schedule, left, right, bits.fold(0, |higher, bit| higher << 1 | bit), turn)
}

fn decode(
    schedule: &mut Schedule,
    [offsets, bytes]: [DeviceTree; 2],
    turn: Turn,
) -> Result<Strings> {
    Ok(Strings {
        offsets: schedule.plain(&offsets, 0..offsets.len(), turn)?,
        bytes: schedule.plain(&bytes, 0..bytes.len(), turn)?,
        len: offsets.len() - 1,
    })
}

fn upload(schedule: &mut Schedule, strings: &[Vec<u8>]) -> Result<Strings> {
    let ends = strings.iter().scan(0, |end, text| {
        *end += text.len() as u64;
        Some(*end)
    });
    Ok(Strings {
        offsets: schedule
            .upload([0].into_iter().chain(ends).flat_map(u64::to_le_bytes).collect())?,
        bytes: schedule.upload(strings.concat())?,
        len: strings.len() as u64,
    })
}

fn test(
    schedule: &mut Schedule,
    strings: Strings,
    others: Strings,
    outcomes: u64,
    turn: Turn,
) -> Result<DeviceTree> {
    let verdicts = schedule.reserve(strings.len)?;
    let test = TextTest { strings, others, verdicts: verdicts.start, outcomes };
    schedule.push(turn, Work::TestText(test));
    Tree::load(Type::U8, strings.len, verdicts)
}
