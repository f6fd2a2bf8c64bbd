//! Writes a partition as a CUDA function.
//!
//! Whatever depends on the thread is computed once, before the loops. In a loop, `i` counts steps
//! and `j` the elements of a vector. Both are constants once it is unrolled, so offsets fold and
//! register arrays stay out of local memory.

mod access;
mod edge;

use super::check::{Checked, DST, SRC, Side};
use super::index::{Index, SIDE_NAMES};
use super::partition::{Method, Partition};
use super::registers::Over;
use super::{Edge, Space, Stride, Variant};

/// A staged copy holds no more accesses than this in a thread at once...
const MAX_BATCH_ACCESSES: u32 = 32;
/// ...in no more registers than this...
const MAX_BATCH_REGISTERS: u32 = 64;
/// ...and no more than half of the 65,536 that a CTA can have.
const MAX_SCOPE_REGISTERS: u32 = 32_768;
/// Longer loops over batches are left rolled, to keep the code small.
const MAX_UNROLLED_BATCHES: u32 = 4;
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

    fn steps(&self) -> Lines {
        let n_steps = self.plan.n_steps();
        if self.plan.method == Method::Staged && n_steps > 1 {
            return self.staged_steps();
        }
        let addresses = [SRC, DST].map(|side| self.name_address(side)).concat();
        let body = [self.test_edges(), addresses, self.transfer()].concat();
        if n_steps == 1 {
            body
        } else if self.copy.spaces().contains(&Space::Registers) {
            block(&unrolled("i", n_steps), body)
        } else {
            block(&format!("for (u32 i = 0; i < {n_steps}; i++)"), body)
        }
    }

    /// Reads a batch of accesses into `held`, then writes them all.
    fn staged_steps(&self) -> Lines {
        let n_steps = self.plan.n_steps();
        let n_registers = (self.plan.width() * self.copy.element.n_bytes()).div_ceil(4);
        let budget = MAX_BATCH_REGISTERS.min(MAX_SCOPE_REGISTERS / self.copy.scope.n_threads());
        let n_batches = n_steps.div_ceil(MAX_BATCH_ACCESSES.min(budget / n_registers));
        let batch = n_steps.div_ceil(n_batches);

        let counter = if n_batches == 1 { "i" } else { "k" };
        let pass = |body: Lines| {
            let mut lines = Lines::new();
            if n_batches > 1 {
                lines.push("const u32 i = first + k;".into());
            }
            lines.extend(self.guard(n_batches * batch, body));
            block(&unrolled(counter, batch), lines)
        };
        let held = format!("held[{counter}]");
        let read = vec![format!("{held} = {};", self.read())];
        let tests_again =
            if self.copy.edge == Some(Edge::Skip) { self.test_edges() } else { Lines::new() };
        let lines = [
            vec![format!("{} held[{batch}];", self.value_type())],
            pass([self.test_edges(), self.name_address(SRC), read].concat()),
            pass([tests_again, self.name_address(DST), self.write(&held)].concat()),
        ]
        .concat();
        if n_batches == 1 {
            return lines;
        }
        let unroll = if n_batches <= MAX_UNROLLED_BATCHES { "WF_UNROLL " } else { "" };
        block(&format!("{unroll}for (u32 first = 0; first < {n_steps}; first += {batch})"), lines)
    }

    /// Keeps `body` from running past the last access when `i` counts up to `n_counts`.
    fn guard(&self, n_counts: u32, body: Lines) -> Lines {
        let &Partition { n_threads, n_accesses, .. } = self.plan;
        let n_full = n_accesses / n_threads;
        let mut lines = Lines::new();
        if self.plan.threads.is_none() {
            lines.push(format!("const u32 access = i * {n_threads} + thread;"));
        }
        lines.extend(match n_accesses % n_threads {
            0 if n_counts == n_full => body,
            0 => block(&format!("if (i < {n_full})"), body),
            rest => {
                block(&format!("if (i < {n_full} || (i == {n_full} && thread < {rest}))"), body)
            }
        });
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
