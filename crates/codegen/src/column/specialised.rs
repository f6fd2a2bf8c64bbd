//! A shape's CUDA: for each stage, a reader that calls the ops of `warpfuse-kernels` in a row.

use warpfuse_plan::column::schedule::{Shape, StageShape};
use warpfuse_plan::column::{Argument, Code, wire::Sink};

use super::cuda::{indented, word};
use super::ops::Site;

/// The readers of a shape's stages, in a namespace of their own.
pub(super) fn readers(shape: &Shape) -> String {
    let readers = shape.stages.iter().enumerate().map(|(idx, stage)| reader(idx, stage));
    let (name, readers) = (namespace(shape), readers.collect::<String>());
    format!("namespace {name} {{\n{readers}\n}}  // namespace {name}\n")
}

/// The statements of the kernel that runs those readers and stores the last one's rows.
pub(super) fn body(shape: &Shape) -> String {
    let mut lines = vec![
        "using namespace column;".to_owned(),
        format!("using namespace {};", namespace(shape)),
        "const Task task(work, n_jobs);".to_owned(),
        "const Stage& stage0 = task.first_stage();".to_owned(),
    ];
    for (idx, stage) in shape.stages.iter().enumerate() {
        let next = idx + 1;
        lines.push(if next < shape.stages.len() {
            format!("const Stage& stage{next} = decode_table<Reader{idx}>(task, stage{idx});")
        } else if shape.sink != Sink::Store {
            // The lengths of a chunk can add up to more than 32 bits only if each has over 16.
            let (sum, sink) = (word(if stage.size < 4 { 4 } else { 8 }), shape.sink);
            let n = if matches!(sink, Sink::Offsets32) { n_strips(stage) } else { 2 };
            let arguments = format!("Sink::{sink:?}, task, stage{idx}, Reader{idx}{{stage{idx}}}");
            format!("spread_output<{sum}, {n}>({arguments});")
        } else {
            format!("decode_output<Reader{idx}, {}>(task, stage{idx});", n_strips(stage))
        });
    }
    indented(&lines, 2)
}

fn namespace(shape: &Shape) -> String {
    format!("column::shape_{:08x}", shape.id())
}

/// The CTAs of eight warps that registers must leave room for. Four allow a thread 64 registers,
/// in which wide or long plans would spill; two allow 128, of which they take about 80.
pub(super) fn resident_ctas(shape: &Shape) -> u32 {
    let is_light = |stage: &StageShape| {
        let n_patched = stage.steps.iter().filter(|step| step.is_patched).count();
        !is_wide(stage) && stage.steps.len() + n_patched <= 4
    };
    if shape.stages.iter().all(is_light) && shape.sink < Sink::Tokens32 { 4 } else { 2 }
}

/// The strips that a warp decodes at a time: as many as leave room for their loads in registers.
fn n_strips(stage: &StageShape) -> u32 {
    if is_wide(stage) { 2 } else { 4 }
}

/// Whether a row takes more than one register at some step.
fn is_wide(stage: &StageShape) -> bool {
    stage.size == 8 || stage.steps.iter().any(|step| step.size == 8 || step.code == Code::Hold)
}

pub(super) fn reader(idx: usize, stage: &StageShape) -> String {
    let (mut begin, mut read) = (Vec::new(), Vec::new());
    if stage.steps.iter().any(|step| step.code == Code::Hold) {
        read.push("Held<N> held;".to_owned());
    }
    let mut slots = (0..).map(|slot| format!("chunk.slots[{slot}]"));
    let mut next_slot = |is_needed: bool| is_needed.then(|| slots.next()).flatten();
    for (at, shape) in stage.steps.iter().enumerate() {
        let step = match at.checked_sub(1) {
            None => "stage.source".to_owned(),
            Some(at) => format!("ops_of(stage)[{at}]"),
        };
        let (word, op) = (&word(shape.size), &format!("{step}.op"));
        let slot = &next_slot(shape.code.takes(Argument::Slot)).unwrap_or_default();
        let memory = if shape.reads_shared { "shared" } else { "global" };
        let site = Site { word, op, bits: &shape.cast_bits.to_string(), memory, slot };
        let (before, call) = site.calls(shape.code);
        begin.extend(before);
        read.push(match shape.max_width {
            0 => call,
            _ if shape.code == Code::Scale => format!("scale<u32>({op}, rows);"),
            most => format!("unpack_narrow<{word}, {most}>({op}, chunk, rows);"),
        });
        if let Some(slot) = next_slot(shape.is_patched) {
            begin.push(format!("begin_patches<{word}>({step}.patches, {slot}, chunk);"));
            read.push(format!("patch<{word}>({step}.patches, {slot}, rows);"));
        }
    }
    let (word, n_ops) = (word(stage.size), stage.steps.len() - 1);
    let begin = match begin.is_empty() {
        true => "begin(const Chunk&) const {}".to_owned(),
        false => format!("begin(const Chunk& chunk) const {{\n{}  }}", indented(&begin, 4)),
    };
    format!(
        "
struct Reader{idx} {{
  using Word = {word};
  static constexpr u32 N_OPS = {n_ops};
  const Stage& stage;

  WF_DEVICE void {begin}

  template <u32 N> WF_DEVICE void read(const Chunk& chunk, Rows<N>& rows) const {{
{}  }}
}};
",
        indented(&read, 4)
    )
}
