//! Writes a partition as a CUDA function.
//!
//! Whatever depends on the thread is computed once, before the loops. In a loop, `i` counts steps
//! and `j` the elements of a vector. Both are constants once it is unrolled, so offsets fold and
//! register arrays stay out of local memory.

mod access;
mod edge;
mod steps;

use super::check::{Checked, DST, SRC, Side};
use super::index::{Index, SIDE_NAMES};
use super::partition::Partition;
use super::registers::Over;
use super::{Edge, Stride, Variant};

const LINE_WIDTH: usize = 100;

type Lines = Vec<String>;

pub(super) fn function(name: &str, copy: &Checked, variant: Variant, plan: &Partition) -> String {
    let emitter = Emitter { copy, plan };
    let body = [emitter.prologue(), emitter.steps()].concat();
    let lines = [emitter.comment(variant), braces(&emitter.signature(name), body)].concat();
    lines.join("\n") + "\n"
}

struct Emitter<'a> {
    copy: &'a Checked,
    plan: &'a Partition,
}

impl Emitter<'_> {
    fn comment(&self, variant: Variant) -> Lines {
        let Checked { element, shape, scope, edge, .. } = self.copy;
        let [src, dst] = self.copy.spaces();
        let mut lines = vec![
            format!("// One {scope} copies {shape:?} {element} from {src} to {dst}."),
            format!("// Lowered by {variant} as [outer, threads, vec] = {:?}.", self.plan.shape()),
        ];
        lines.extend(edge.map(|edge| match edge {
            Edge::Skip => "// Elements beyond the extents are left untouched.".into(),
            Edge::ZeroFill => "// Elements beyond the extents become zero.".into(),
        }));
        lines
    }

    fn signature(&self, name: &str) -> String {
        let element = self.copy.element.cuda_type();
        let tile = |at: usize, qualifier: &str| match &self.copy.sides[at] {
            Side::Memory(_) => format!("{qualifier}{element}* {}", SIDE_NAMES[at]),
            Side::Registers(layout) => {
                let length = layout.count(Over::Registers);
                format!("{qualifier}{element} (&{})[{length}]", SIDE_NAMES[at])
            }
        };
        let mut parameters = vec![tile(SRC, "const "), tile(DST, ""), "u32 thread".into()];
        for (at, memory) in self.copy.memories() {
            let axes = (0..memory.strides.len()).filter(|&a| memory.strides[a] == Stride::Runtime);
            parameters.extend(axes.map(|axis| format!("i64 {}_stride{axis}", SIDE_NAMES[at])));
        }
        parameters.extend(self.edge_axes().map(|axis| format!("u32 extent{axis}")));

        let mut signature = format!("WF_DEVICE void {name}({}", parameters[0]);
        let margin = " ".repeat(signature.len() - parameters[0].len());
        for parameter in &parameters[1..] {
            let column = signature.lines().last().map_or(0, str::len);
            let fits = column + ", ".len() + parameter.len() + ") {".len() <= LINE_WIDTH;
            signature +=
                &if fits { format!(", {parameter}") } else { format!(",\n{margin}{parameter}") };
        }
        signature + ")"
    }

    fn prologue(&self) -> Lines {
        let mut lines = Lines::new();
        if self.plan.n_threads < self.copy.scope.n_threads() {
            lines.push(format!("if (thread >= {}) return;", self.plan.n_threads));
        }
        lines.extend(self.move_to_thread());
        lines.extend(self.measure_edges());
        lines
    }

    fn outer_variable(&self) -> &'static str {
        if self.plan.threads.is_some() { "i" } else { "access" }
    }

    fn thread_offset(&self, side: usize) -> Index {
        Index::offset("thread", self.plan.threads.as_deref().unwrap_or_default(), side)
    }

    fn outer_offset(&self, side: usize) -> Index {
        Index::offset(self.outer_variable(), &self.plan.outer, side)
    }
}

fn unrolled(counter: &str, n: u32) -> String {
    format!("WF_UNROLL for (u32 {counter} = 0; {counter} < {n}; {counter}++)")
}

/// A loop or condition, on one line if it is short and simple.
fn block(head: &str, body: Lines) -> Lines {
    // The deepest indentation that a short statement gets.
    const MARGIN: usize = 6;
    match &body[..] {
        [only] if MARGIN + head.len() + only.len() < LINE_WIDTH => vec![format!("{head} {only}")],
        _ => braces(head, body),
    }
}

fn braces(head: &str, body: Lines) -> Lines {
    let indented = body.into_iter().map(|line| format!("  {line}"));
    [format!("{head} {{")].into_iter().chain(indented).chain(["}".into()]).collect()
}
