//! The loops over a thread's steps.

use super::{Emitter, Lines, block, unrolled};
use crate::copy::check::{DST, SRC};
use crate::copy::partition::{Method, Partition};
use crate::copy::{Edge, Space};

/// A staged copy holds no more accesses than this in a thread at once...
const MAX_BATCH_ACCESSES: u32 = 32;
/// ...in no more registers than this...
const MAX_BATCH_REGISTERS: u32 = 64;
/// ...and no more than half of the 65,536 that a CTA can have.
const MAX_SCOPE_REGISTERS: u32 = 32_768;
/// Longer loops over batches are left rolled, to keep the code small.
const MAX_UNROLLED_BATCHES: u32 = 4;

impl Emitter<'_> {
    pub(super) fn steps(&self) -> Lines {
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
            let rolled = if self.copy.max_unroll.is_some() { "WF_NO_UNROLL " } else { "" };
            block(&format!("{rolled}for (u32 i = 0; i < {n_steps}; i++)"), body)
        }
    }

    /// Reads a batch of accesses into `held`, then writes them all.
    fn staged_steps(&self) -> Lines {
        let n_steps = self.plan.n_steps();
        let n_batches = n_steps.div_ceil(self.max_batch());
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
        let tests = |are_needed| if are_needed { self.test_edges() } else { Lines::new() };
        let read_tests = tests(self.read_is_predicated());
        let write_tests = tests(self.copy.edge == Some(Edge::Skip));
        let lines = [
            vec![format!("{} held[{batch}];", self.value_type())],
            pass([read_tests, self.name_address(SRC), self.read_into(&held)].concat()),
            pass([write_tests, self.name_address(DST), self.write(&held)].concat()),
        ]
        .concat();
        if n_batches == 1 {
            return lines;
        }
        let is_rolled = self.copy.max_unroll.is_some() || n_batches > MAX_UNROLLED_BATCHES;
        let pragma = if is_rolled { "WF_NO_UNROLL" } else { "WF_UNROLL" };
        block(&format!("{pragma} for (u32 first = 0; first < {n_steps}; first += {batch})"), lines)
    }

    fn max_batch(&self) -> u32 {
        let n_registers = (self.plan.width() * self.copy.element.n_bytes()).div_ceil(4);
        let budget = MAX_BATCH_REGISTERS.min(MAX_SCOPE_REGISTERS / self.copy.scope.n_threads());
        MAX_BATCH_ACCESSES.min(budget / n_registers).min(self.copy.max_unroll.unwrap_or(u32::MAX))
    }

    fn read_into(&self, held: &str) -> Lines {
        let read = format!("{held} = {};", self.read());
        let needs_skipping = self.plan.width() == 1 && self.read_is_predicated();
        if needs_skipping { self.or_skip("inside", read) } else { vec![read] }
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
}
