//! Seeded trees in which any encoding can be the child of any other.

use std::ops::Range;

use fastrand::Rng;
use warpfuse_codegen::column::Kernel;
use warpfuse_plan::Result;
use warpfuse_plan::column::schedule::{Schedule, Work};
use warpfuse_plan::column::{CHUNK_ROWS, Type};

use super::{Case, Host, pieces, text};

/// One case for each seed.
pub fn cases(seeds: Range<u64>) -> Vec<Case> {
    seeds.map(|seed| Maker(Rng::with_seed(seed)).case()).collect()
}

/// For each seed, a case that only the interpreter of bytes is needed to store.
pub fn byte_cases(seeds: Range<u64>) -> Vec<Case> {
    let suits = |case: &Case| {
        let (schedule, _) = Schedule::preview(&case.tree).unwrap();
        let last = schedule.jobs().iter().find(|job| job.turn.wave == 0).map(|job| &job.work);
        matches!(last, Some(Work::Decode(plan)) if Kernel::is_all_bytes(&plan.shape()))
    };
    let case = |seed| {
        let mut maker = Maker(Rng::with_seed(seed));
        std::iter::repeat_with(|| maker.case()).find(suits).unwrap()
    };
    seeds.map(case).collect()
}

/// A tree of the given type and length.
pub fn tree(rng: &mut Rng, ty: Type, len: u64) -> Host {
    Maker(rng.fork()).tree(ty, len, rng.u32(..=3))
}

struct Maker(Rng);

impl Maker {
    fn case(&mut self) -> Case {
        let ty = self.pick(Type::ALL);
        let len = match self.0.u8(..3) {
            0 => self.pick(&[0, 1, 3, 127, 129, 1023, 1024, 1025, 4096]),
            _ => self.0.u64(..7000),
        };
        let depth = self.0.u32(1..=4);
        Case {
            tree: self.tree(ty, len, depth),
            buffer_offset: self.pick(&[0, 0, 0, 0, 16, 8, 1]),
            output_offset: ty.size() * self.pick(&[0, 0, 0, 1, 2, 3]),
            has_one_result: true,
        }
    }

    fn tree(&mut self, ty: Type, len: u64, depth: u32) -> Host {
        let node = if depth == 0 { self.leaf(ty, len) } else { self.branch(ty, len, depth - 1) };
        node.and_then(|node| if node.ty() == ty { Ok(node) } else { node.cast(ty) }).unwrap()
    }

    /// This and `branch` may give another type of the same size.
    fn leaf(&mut self, ty: Type, len: u64) -> Result<Host> {
        let (integer, rng) = (self.like(ty), &mut self.0);
        let width = rng.u8(..=ty.bits() as u8);
        match rng.u8(..8) {
            0 => Host::constant(ty, len, rng.u64(..)),
            1 => Host::sequence(integer, len, rng.u64(..), rng.u64(..)),
            2 | 3 => Ok(pieces::loaded(rng, ty, len)),
            4 => Ok(pieces::packed_per_chunk(rng, integer, len, ty.bits())),
            _ => Ok(pieces::packed(rng, integer, len, width)),
        }
    }

    fn branch(&mut self, ty: Type, len: u64, depth: u32) -> Result<Host> {
        let (integer, other, n_chunks) = (self.like(ty), self.integer(), len.div_ceil(CHUNK_ROWS));
        let side = self.0.u32(..=depth);
        match self.0.u8(..14) {
            0 => self.tree(integer, len, depth).offset_by(self.0.u64(..)),
            1 => {
                self.tree(integer, len, depth).offset_per_chunk(self.tree(integer, n_chunks, side))
            }
            2 => self.tree(integer, len, depth).delta(self.tree(integer, n_chunks, side)),
            3 => self.tree(integer, len, depth).zigzag(),
            4 => self.tree(other, len, depth).cast(integer),
            5 => {
                let n_values = self.pick(&[1, 2, 200, 256, 1500, 9000]);
                self.codes(other, len, n_values, depth)?.dict(self.tree(ty, n_values, side))
            }
            6 => {
                let mut ends = self.positions(other, len);
                ends.extend(ends.is_empty().then_some(100));
                let values = self.tree(ty, ends.len() as u64, depth);
                Host::run_end(len, self.exactly(other, &ends), values)
            }
            7 if ty.size() >= 4 => {
                let most = if ty.size() == 4 { 10 } else { 23 };
                self.tree(ty.signed(), len, depth).alp(self.0.u8(..=most), self.0.u8(..=most))
            }
            8 if ty.size() >= 2 => {
                let left_type = self.pick(&[Type::U8, Type::U16]);
                let (left, right) =
                    (self.tree(left_type, len, side), self.tree(integer, len, depth));
                Host::alp_rd(left, right, self.0.u8(..ty.bits() as u8))
            }
            9 | 10 => {
                let anywhere = self.0.u64(..3000);
                let start = self.pick(&[1, 4, 1023, 1024, anywhere, anywhere]);
                let rest = self.pick(&[0, 0, 700]);
                self.tree(ty, start + len + rest, depth).slice(start..start + len)
            }
            11 if self.0.bool() => {
                let left_type = self.pick(&[Type::U8, Type::U16]);
                let (left, right) =
                    (self.tree(left_type, len, side), self.tree(integer, len, depth));
                Host::weighted(left, right, [self.0.u64(..), self.0.u64(..)])
            }
            11 if self.0.bool() => self.tree(integer, len, depth).scale(self.0.u64(..)),
            11 if ty.size() == 8 => self.tree(Type::F32, len, depth).widen(),
            12 if ty.size() >= 4 && len > 0 && self.0.u8(..3) == 0 => {
                Ok(text::offsets(&mut self.0, integer, len - 1))
            }
            12 if ty.size() == 1 && self.0.u8(..3) == 0 => {
                Ok(text::tokens(&mut self.0, len / 4 + 1, Some(len)))
            }
            _ => {
                let indices = self.positions(other, len);
                let values = self.tree(ty, indices.len() as u64, side);
                self.tree(ty, len, depth).patched(self.exactly(other, &indices), values)
            }
        }
    }

    /// Mostly codes that are in range, or just past it.
    fn codes(&mut self, ty: Type, len: u64, n_values: u64, depth: u32) -> Result<Host> {
        let width = (n_values.ilog2() + 1).min(ty.bits()) as u8;
        match self.0.u8(..4) {
            0 => Ok(self.tree(ty, len, depth)),
            1 => self.tree(Type::U8, len, depth).cast(ty),
            _ => Ok(pieces::packed(&mut self.0, ty, len, width)),
        }
    }

    /// Positions that fit `ty`. They may stop short of `len`, or go past it.
    fn positions(&mut self, ty: Type, len: u64) -> Vec<u64> {
        let limit = self.pick(&[len / 2, len + 1, len + 1, len + 1500]).min(ty.mask());
        let mean_gap = self.pick(&[1, 2, 20, 100, 2000]);
        pieces::positions(&mut self.0, limit, mean_gap)
    }

    fn exactly(&mut self, ty: Type, values: &[u64]) -> Host {
        if self.0.bool() { pieces::plain(ty, values) } else { pieces::encoded(ty, values) }
    }

    fn integer(&mut self) -> Type {
        let ty = self.pick(Type::ALL);
        self.like(ty)
    }

    fn like(&mut self, ty: Type) -> Type {
        self.pick(&[ty.signed(), ty.unsigned()])
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }
}
