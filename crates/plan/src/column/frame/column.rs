//! The nodes that describe a column which is more than numbers or booleans. Each is followed by the
//! column's own trees, its inner columns and its validity.

use std::ops::Range;

use super::node::{self, Node, NodeReader};
use crate::column::{Column, Content, MAX_DEPTH};
use crate::{Error, Result, error::corrupt};

const NUMBERS: u8 = 128;
const BOOLEANS: u8 = 129;
const WIDE: u8 = 130;
const TEXT: u8 = 131;
const KEYED: u8 = 132;
const LIST: u8 = 133;
const STRUCT: u8 = 134;

/// Appends the nodes of `column`.
pub(super) fn write(column: &Column<impl AsRef<[u8]>>, nodes: &mut Vec<Node>) {
    let described = describe(column);
    nodes.push(described);
    if described.id != STRUCT {
        column.own_trees.iter().for_each(|tree| node::write(tree, nodes));
    }
    column.children.iter().for_each(|child| write(child, nodes));
    column.validity().into_iter().for_each(|tree| node::write(tree, nodes));
}

/// Reads a column that is nested inside `depth` others.
pub(super) fn read(nodes: &mut NodeReader<'_>, depth: usize) -> Result<Column<Range<u64>>> {
    if depth == MAX_DEPTH {
        return Err(corrupt!("its columns are nested over {MAX_DEPTH} deep"));
    }
    let node = nodes.next()?;
    let mut column = match node.id {
        NUMBERS => nodes.tree()?.into(),
        BOOLEANS => Column::booleans(node.len, nodes.tree()?)?,
        WIDE => Column::wide(nodes.tree()?, nodes.tree()?)?,
        TEXT => Column::text(nodes.tree()?, nodes.tree()?)?,
        KEYED => Column::keyed(nodes.tree()?)?,
        LIST => Column::list(nodes.tree()?, read(nodes, depth + 1)?)?,
        STRUCT => {
            let fields = (0..node.fields[0]).map(|_| read(nodes, depth + 1));
            Column::structure(node.len, fields.collect::<Result<_>>()?)?
        }
        id => return Err(Error::Unsupported(format!("column kind {id}"))),
    };
    if node.fields[1] == 1 {
        column = column.with_validity(nodes.tree()?)?;
    }
    if describe(&column) != node {
        return Err(corrupt!("a column is not as its node describes it"));
    }
    Ok(column)
}

fn describe<B>(column: &Column<B>) -> Node {
    let id = match column.content() {
        Content::Numbers(_) => NUMBERS,
        Content::Booleans(_) => BOOLEANS,
        Content::Wide { .. } => WIDE,
        Content::Text { .. } => TEXT,
        Content::Keyed { .. } => KEYED,
        Content::List { .. } => LIST,
        Content::Struct(_) => STRUCT,
    };
    let fields = [column.children.len() as u64, column.validity().is_some().into()];
    Node { id, ty: 0, reserved: [0; 6], len: column.len(), fields }
}
