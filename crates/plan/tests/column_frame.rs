//! The stored form of a column, and each of its checks.

use warpfuse_plan::{
    Error, Result,
    column::{Column, Tree, Type},
};

type Host = Tree<Vec<u8>>;

/// A column with every kind of node.
fn every_node() -> Result<Column<Vec<u8>>> {
    let load = |ty: Type, len| Host::load(ty, len, vec![7; len as usize * ty.size()]);
    let deltas = Host::bit_packed(Type::U32, 1500, 1, vec![1; 256])?.zigzag()?.offset_by(5)?;
    let digits = deltas.delta(load(Type::I32, 2)?)?.offset_per_chunk(load(Type::I32, 2)?)?;
    let right = Host::bit_packed_per_chunk(Type::U16, 3, vec![0; 8], vec![])?.cast(Type::U32)?;
    let right = Host::weighted(load(Type::U16, 3)?, right, [86_400, 1])?;
    let patches = Host::alp_rd(load(Type::U8, 3)?, right, 24)?;
    let values = digits.alp(4, 2)?.patched(Host::sequence(Type::U64, 3, 1, 9)?, patches)?;
    let runs = Host::run_end(126, load(Type::U16, 1)?, Host::constant(Type::U8, 1, 0)?)?;
    Column::from(values.slice(499..1500)?).with_validity(runs.dict(load(Type::U8, 1)?)?)
}

fn owned(frame: &[u8]) -> Result<Column<Vec<u8>>> {
    Column::from_frame(frame)?.try_map(&mut |buffer| Ok(buffer.to_vec()))
}

#[test]
fn the_bytes_are_as_specified() {
    let tree = Host::load(Type::I16, 2, vec![1, 2, 3, 4]).unwrap().offset_by(9).unwrap();
    let words = [
        [u64::from_le_bytes(*b"WFCL\x01\x00\x02\x00"), 112, 2, 0],
        [0x0508, 2, 9, 0],
        [0x0500, 2, 4, 0],
    ];
    let words = words.as_flattened().iter().chain(&[0x0403_0201, 0]);
    let expected: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).collect();
    assert_eq!(Column::from(tree).to_frame(), Ok(expected));
}

#[test]
fn every_node_and_type_comes_back_from_any_address() {
    let constants = Type::ALL.iter().map(|&ty| Host::constant(ty, 0, 1).map(Column::from));
    let booleans = Column::booleans(9, Host::constant(Type::U8, 2, 1).unwrap());
    for column in constants.chain([every_node(), booleans]).map(Result::unwrap) {
        let surrounded = [&[0], &column.to_frame().unwrap()[..], b"more"].concat();
        assert_eq!(owned(&surrounded[1..]), Ok(column));
    }
}

#[test]
fn the_head_alone_places_the_buffers() {
    let column = every_node().unwrap();
    let frame = column.to_frame().unwrap();
    let head_len = 32 + 32 * usize::from(frame[6]);
    let (placed, frame_len) = Column::from_head(&frame[..head_len]).unwrap();
    assert_eq!(frame_len, frame.len() as u64);
    let places = placed.trees().flat_map(Tree::buffers);
    for (place, buffer) in places.zip(column.trees().flat_map(Tree::buffers)) {
        assert_eq!(place.start % 16, 0);
        assert_eq!(&frame[place.start as usize..place.end as usize], buffer);
    }
}

#[test]
fn a_cut_is_named_and_a_changed_head_is_never_ignored() {
    let column = every_node().unwrap();
    let frame = column.to_frame().unwrap();
    for len in 0..frame.len() {
        assert!(matches!(owned(&frame[..len]), Err(Error::Truncated { .. })), "{len}");
    }
    for bit in 0..8 * (32 + 32 * usize::from(frame[6])) {
        let mut changed = frame.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert_ne!(owned(&changed).as_ref(), Ok(&column), "bit {bit}");
    }
}

#[test]
fn refusals_say_why() {
    let tree = Host::bit_packed(Type::U8, 1024, 8, vec![0; 1024]).unwrap();
    let frame = Column::from(tree).to_frame().unwrap();
    for (at, byte, expected) in [
        (0, b'X', "does not start with \"WFCL\""),
        (4, 2, "column frame version 2 is unknown"),
        (5, 8, "column flag 0x8 is unknown"),
        (5, 5, "column flag 0x4 is unknown"),
        (5, 4, "column kind 3 is unknown"),
        (5, 1, "too few nodes"),
        (5, 2, "a bitmap of 1024 rows is u8[128], not u8[1024]"),
        (6, 2, "1 of its nodes belong to no tree"),
        (7, 1, "257 nodes, where 255 are allowed"),
        (8, 0x50, "its buffers end at byte 1088, not 1104"),
        (16, 1, "1025 rows, but 1024 values"),
        (32, 99, "column encoding 99 is unknown"),
        (33, 11, "column type 11 is unknown"),
        (34, 1, "a field of a bitpacked node is unknown"),
        (49, 3, "`packed` has 768 bytes, but needs 1024"),
        (56, 9, "the width 9 is over 8"),
        (57, 1, "a field of a bitpacked node is unknown"),
    ] {
        let mut changed = frame.clone();
        changed[at] = byte;
        let message = owned(&changed).unwrap_err().to_string();
        assert!(message.contains(expected), "byte {at}: {message}");
    }
    let mut huge = frame;
    huge[48..56].fill(0xff);
    assert!(owned(&huge).unwrap_err().to_string().contains("a buffer has 18446744073709551615"));
}

#[test]
fn a_frame_holds_255_nodes() {
    let leaf = Host::constant(Type::U8, 1, 0).unwrap();
    let full = (0..7).fold(leaf, |tree, _| tree.clone().dict(tree).unwrap());
    let frame = Column::from(full.clone()).to_frame().unwrap();
    assert_eq!(frame.len(), Column::MAX_HEAD_LEN);
    assert_eq!(owned(&frame).unwrap().values(), &full);
    assert!(Column::from(full.zigzag().unwrap()).to_frame().is_err());
}

#[test]
fn decoding_counts_the_tables_that_a_small_frame_declares() {
    let constant = |len| Host::constant(Type::U32, len, 0).unwrap();
    let bytes = |tree: Result<Host>| Column::from(tree.unwrap()).decoding_bytes();
    assert_eq!(bytes(constant(10).dict(constant(1 << 40))), 40 + (4 << 40));
    assert_eq!(bytes(Host::run_end(10, constant(100), constant(100))), 40 + 1200);
}
