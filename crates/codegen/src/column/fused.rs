//! The CUDA that queries and inlined decoders share, as both hold several columns in registers: the
//! readers of those columns, and the statements that start the kernel.

use warpfuse_plan::column::schedule::{Shape, StageShape};
use warpfuse_plan::column::{Argument, Code};

use super::specialised::reader;

/// A reader for each stage of each shape, numbered in a row.
pub(crate) fn readers(shapes: &[Shape]) -> String {
    let stages = shapes.iter().flat_map(|shape| &shape.stages);
    stages.enumerate().map(|(idx, stage)| reader(idx, stage)).collect()
}

/// The statements that decode the tables of `task`, and declare an `Input` for each shape. They
/// are called `input` and a number from `numbers`.
pub(crate) fn opening(
    shapes: &[Shape],
    numbers: impl Iterator<Item = usize>,
    n_bitmaps: usize,
) -> Vec<String> {
    let mut lines = vec!["const Fused fused(task);".to_owned()];
    let (mut next, mut idx, mut first_slot) = (format!("fused.first_stage({n_bitmaps})"), 0, 0);
    for (shape, number) in shapes.iter().zip(numbers) {
        let Some((last, tables)) = shape.stages.split_last() else { continue };
        for _ in tables {
            let stage = format!("stage{}", idx + 1);
            lines.push(format!("const Stage& {stage} = decode_table<Reader{idx}>(task, {next});"));
            (next, idx) = (stage, idx + 1);
        }
        lines.push(format!("const Input<Reader{idx}, {first_slot}> input{number}{{{next}}};"));
        (next, idx) = (format!("input{number}.next_stage()"), idx + 1);
        first_slot += n_slots(last);
    }
    lines
}

/// The strips that a warp decodes at a time. With more, it works out where a packed field lies less
/// often, but a long or wide stage has no registers for them.
pub(crate) fn n_strips(shapes: &[Shape]) -> u32 {
    let stages = shapes.iter().filter_map(|shape| shape.stages.last());
    let weight = |stage: &StageShape| {
        let n_held = stage.steps.iter().filter(|step| step.code == Code::Hold).count();
        let is_narrow = stage.size < 8 || (stage.steps[0].max_width > 0 && n_held == 0);
        (1 + n_slots(stage) + n_held) * if is_narrow { 1 } else { 2 }
    };
    if stages.map(weight).sum::<usize>() <= 6 { 4 } else { 2 }
}

fn n_slots(stage: &StageShape) -> usize {
    let slots =
        stage.steps.iter().flat_map(|step| [step.code.takes(Argument::Slot), step.is_patched]);
    slots.map(usize::from).sum()
}
