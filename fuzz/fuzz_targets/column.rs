//! Column frames and the text form of trees, through the scheduler and the CPU decoder.

#![no_main]

use std::ops::Range;

use arrow_schema::{DataType, Field};
use warpfuse::Device;
use warpfuse::column::{Buffer, Column, Content, Tree, Type, to_arrow};
use warpfuse_codegen::column::{Call, Executor, Geometry};
use warpfuse_cpu::column::Plain;
use warpfuse_cpu::column::derive::slice;
use warpfuse_fuzz::{MAX_LEN, seeds};
use warpfuse_plan::column::schedule::Schedule;

/// A tree is scheduled only once it has an output on a device. This is enough to be split.
const MAX_SCHEDULED_LEN: u64 = 1 << 36;

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::column();
    },
    |input: &[u8]| {
        if let Ok(column) = Column::from_frame(input) {
            assert_eq!(Column::from_frame(&column.to_frame().unwrap()).unwrap(), column);
            column.trees().for_each(plan);
            decode(&column);
            assemble(&column);
        } else if let Ok((column, _)) = Column::from_head(input) {
            column.trees().for_each(plan);
        } else if let Ok(Ok(tree)) = str::from_utf8(input).map(str::parse::<Tree<Range<u64>>>) {
            plan(&tree);
            decode_over(&tree, input);
        }
    }
);

/// All that the host does for a GPU, short of compiling.
fn plan(tree: &Tree<impl Buffer>) {
    let text = tree.to_string();
    assert_eq!(text.parse::<Tree<Range<u64>>>().unwrap().to_string(), text);
    if tree.decoded_bytes() > MAX_SCHEDULED_LEN {
        return;
    }
    let Ok((schedule, _)) = Schedule::preview(tree) else { return };
    assert_eq!(schedule.to_string().is_empty(), schedule.jobs().is_empty());
    if let Ok(call) = Call::new(&schedule, Executor::Specialised, Geometry::default()) {
        for launch in call.all_launches() {
            assert!(launch.n_ctas > 0 && launch.kernel.source().text.contains("__global__"));
        }
    }
}

/// Decodes a tree that has no contents, over buffers that repeat `filler`.
fn decode_over(tree: &Tree<Range<u64>>, filler: &[u8]) {
    if tree.buffer_bytes() <= MAX_LEN {
        let bytes = filler.repeat((tree.buffer_bytes() as usize).div_ceil(filler.len()));
        let tree = tree.try_map(&mut |place| warpfuse::Result::Ok(&bytes[..place.end as usize]));
        decode(&tree.unwrap().into());
    }
}

/// Each tree decodes, and a slice of it decodes to the same rows.
fn decode(column: &Column<&[u8]>) {
    for tree in column.trees().filter(|_| column.decoding_bytes() <= MAX_LEN) {
        let (rows, start) = (rows_of(tree), tree.len() / 3);
        if let Ok(slice) = tree.clone().slice(start..tree.len()) {
            assert!(rows_of(&slice) == rows[start as usize * tree.ty().size()..], "{tree}");
        }
        if rows.len() as u64 <= MAX_LEN / 32 {
            encode(tree.ty(), &rows, start as usize);
        }
    }
}

/// A recipe that is chosen for the first `n_seen` rows keeps all of them, whether or not it suits them.
fn encode(ty: Type, rows: &[u8], n_seen: usize) {
    let plain = |rows| Plain::numbers(ty, rows, None).unwrap();
    let recipe = plain(&rows[..n_seen * ty.size()]).sample().recipe();
    let frame = plain(rows).encode_by(&recipe).unwrap().to_frame().unwrap();
    let column = Column::from_frame(&frame).unwrap();
    assert!(rows_of(column.trees().next().unwrap()) == rows, "{recipe}");
}

fn rows_of(tree: &Tree<&[u8]>) -> Vec<u8> {
    let mut rows = vec![0; tree.decoded_bytes() as usize];
    Device::cpu().decode_trees(&mut [(tree, &mut rows)]).unwrap();
    rows
}

/// Whatever Arrow array a column or its slice gives is valid.
fn assemble(column: &Column<&[u8]>) {
    let column = column.try_map(&mut |buffer| warpfuse::Result::Ok(buffer.to_vec())).unwrap();
    // Views and wide decimals take more than their trees.
    if column.decoding_bytes() > MAX_LEN / 32 {
        return;
    }
    let part = slice(&column, column.len() / 3..column.len());
    for column in part.into_iter().chain([column]) {
        for text in [DataType::Utf8, DataType::LargeBinary, DataType::Utf8View] {
            if let Ok(array) = to_arrow(&column, &type_of(&column, &text)) {
                array.to_data().validate_full().unwrap();
            }
        }
    }
}

/// An Arrow type for a column, in which any text is `text`.
fn type_of(column: &Column<Vec<u8>>, text: &DataType) -> DataType {
    match column.content() {
        // Arrow spells these types as trees do, but in full.
        Content::Numbers(tree) => {
            let name = tree.ty().to_string().replace('u', "UInt").replace('i', "Int");
            name.replace('f', "Float").parse().unwrap()
        }
        Content::Booleans(_) => DataType::Boolean,
        Content::Wide { .. } => DataType::Decimal128(38, 0),
        Content::Text { .. } | Content::Keyed { .. } => text.clone(),
        Content::List { items, .. } => DataType::new_list(type_of(items, text), true),
        Content::Struct(fields) => DataType::Struct(
            fields.iter().map(|it| Field::new("", type_of(it, text), true)).collect(),
        ),
    }
}
