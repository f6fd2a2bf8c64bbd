//! Seeded random cases, weighted so that wide accesses and matrix instructions often apply.

use std::ops::Range;

use fastrand::Rng;
use warpfuse_codegen::copy::{Edge, Element, Scope, Variant};

use super::Case;
use super::catalogue::{array, threads};
use super::place::{Cut, Memory, Place};

const MAX_ARRAY_LENGTH: u32 = 48;
const MAX_ELEMENTS: u32 = 2400;
/// Two images must fit in 48 KiB of shared memory.
const MAX_SPAN_BYTES: i64 = 20 << 10;

/// One case for each seed.
pub fn random_cases(seeds: Range<u64>) -> Vec<Case> {
    let case = |seed| {
        let mut dice = Dice(Rng::with_seed(seed));
        let case = std::iter::repeat_with(|| dice.case(seed % 10)).flatten().next();
        Case { name: format!("seed_{seed}"), ..case.expect("the attempts never end") }
    };
    seeds.map(case).collect()
}

struct Dice(Rng);

impl Dice {
    /// An attempt at a case of one of ten kinds. It fails if a tile comes out too large.
    fn case(&mut self, kind: u64) -> Option<Case> {
        let (element, shape, scope, mut places) =
            if kind < 2 { self.fragment_pair()? } else { self.any_pair(kind)? };
        self.0.shuffle(&mut places);
        if let Place::Global(memory) | Place::Shared(memory) = &mut places[0]
            && self.one_in(10)
        {
            memory.strides[self.0.usize(..shape.len())] = 0;
        }
        let edge = self.pick(&[Edge::Skip, Edge::ZeroFill]);
        Some(Case {
            name: String::new(),
            instructions: Vec::new(),
            element,
            shape,
            scope,
            places,
            edge: (kind >= 2 && self.one_in(2)).then_some(edge),
            max_unroll: self.one_in(3).then(|| self.0.u32(1..=5)),
            forced: self.one_in(15).then_some(Variant::Fallback),
        })
    }

    fn any_pair(&mut self, kind: u64) -> Option<(Element, Vec<u32>, Scope, [Place; 2])> {
        let element = self.pick(Element::ALL);
        let lengths = [1, 2, 3, 4, 5, 6, 8, 8, 12, 16, 16, 24, 32, 32, 37, 48, 64, 100, 256];
        let shape: Vec<_> = (0..self.0.u32(1..=3)).map(|_| self.pick(&lengths)).collect();
        if shape.iter().product::<u32>() > MAX_ELEMENTS {
            return None;
        }
        let cta = Scope::Cta(self.0.u32(1..=160));
        let scope = self.pick(&[Scope::Thread, Scope::Warp, Scope::Warp, Scope::Warpgroup, cta]);

        let mut order: Vec<_> = (0..shape.len()).rev().collect();
        let mut memory = |dice: &mut Self| {
            if dice.one_in(5) {
                dice.0.shuffle(&mut order);
            }
            dice.memory(element, &shape, &order)
        };
        let (first, second) = (memory(self)?, memory(self)?);
        let global = Place::Global(Memory { streaming: self.one_in(2), ..first.clone() });
        let places = match (kind, self.0.u32(..3)) {
            (..=5, _) => [global, Place::Shared(second)],
            (6, _) | (7, 0) => [global, Place::Registers(self.registers(&shape, scope)?)],
            (7 | 8, _) => [Place::Shared(first), Place::Registers(self.registers(&shape, scope)?)],
            (_, 0) => [global, Place::Global(second)],
            (_, 1) => [Place::Shared(first), Place::Shared(second)],
            _ => {
                let axes = self.registers(&shape, scope)?;
                let mut reordered = axes.clone();
                self.number(&mut reordered, false);
                [Place::Registers(axes), Place::Registers(reordered)]
            }
        };
        Some((element, shape, scope, places))
    }

    /// Fragments in any register order, with a shared tile that often suits them.
    fn fragment_pair(&mut self) -> Option<(Element, Vec<u32>, Scope, [Place; 2])> {
        let [n_warps, down, across] = [3, 4, 3].map(|most| self.0.u32(1..=most));
        let mut axes = vec![
            vec![threads(n_warps, 32), array(down, 0)],
            vec![array(across, 0), threads(4, 1), array(2, 0)],
        ];
        self.0.shuffle(&mut axes[0]);
        axes[0].push(threads(8, 4));
        self.number(&mut axes, false);
        let shape = vec![n_warps * down * 8, across * 8];
        let order = self.pick(&[[0, 1], [1, 0]]);
        let shared = Place::Shared(self.memory(Element::F16, &shape, &order)?);
        let scope = Scope::Cta(32 * n_warps + self.pick(&[0, 0, 32, 7]));
        Some((Element::F16, shape, scope, [shared, Place::Registers(axes)]))
    }

    /// `order` lists the axes from the fastest.
    fn memory(&mut self, element: Element, shape: &[u32], order: &[usize]) -> Option<Memory> {
        let size = element.n_bytes();
        let align_bytes = self.pick(&[1, 4, 8, 16, 16, 16, 16, 16, 16, 32]).max(size);
        let base = self.pick(&[2, 3, 4, 4, 4, 5]).max(size.ilog2());
        let bits = self.0.u32(1..=3);
        let swizzle = self.one_in(3).then(|| [bits, base, bits + self.0.u32(..3)]);

        let mut memory = Memory { align_bytes, swizzle, ..Memory::default() };
        memory.strides.resize(shape.len(), 0);
        let mut stride: u32 = if self.one_in(12) { 3 } else { 1 };
        for &axis in order {
            let is_reversed = swizzle.is_none() && self.one_in(12);
            memory.strides[axis] = i64::from(stride) * if is_reversed { -1 } else { 1 };
            if swizzle.is_none() && (stride * size).is_multiple_of(align_bytes) && self.one_in(2) {
                memory.runtime_axes.push(axis);
            }
            stride *= shape[axis];
            stride = match self.0.u32(..8) {
                0 => stride + self.0.u32(1..=4),
                1..=3 => (stride + self.0.u32(..2)).next_multiple_of(16 / size),
                _ => stride,
            };
        }
        memory.runtime_axes.sort_unstable();
        (i64::from(stride * size) <= MAX_SPAN_BYTES).then_some(memory)
    }

    fn registers(&mut self, shape: &[u32], scope: Scope) -> Option<Vec<Vec<Cut>>> {
        let mut spare_threads = scope.n_threads();
        let mut axes = vec![Vec::new(); shape.len()];
        for (cuts, &(mut length)) in axes.iter_mut().zip(shape) {
            while length > 1 {
                let divisors: Vec<_> = (2..=length).filter(|&d| length.is_multiple_of(d)).collect();
                let extent = self.pick(&divisors);
                length /= extent;
                // An axis's last cut is seldom over threads, which would rule out a vector.
                let chance = if length > 1 { 0.75 } else { 0.25 };
                let over_threads = extent <= spare_threads && self.0.f32() < chance;
                spare_threads /= if over_threads { extent } else { 1 };
                cuts.push(Cut { over_threads, extent, stride: 0 });
            }
        }
        self.number(&mut axes, true);
        (self.number(&mut axes, false) <= MAX_ARRAY_LENGTH).then_some(axes)
    }

    /// Gives strides to the cuts of one kind, row-major or in a random order. Returns their count.
    fn number(&mut self, axes: &mut [Vec<Cut>], over_threads: bool) -> u32 {
        let cuts = axes.iter_mut().flatten().rev();
        let mut cuts: Vec<_> = cuts.filter(|cut| cut.over_threads == over_threads).collect();
        if self.one_in(2) {
            self.0.shuffle(&mut cuts);
        }
        cuts.into_iter().fold(1, |count, cut| {
            cut.stride = count;
            count * cut.extent
        })
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.0.u32(..n) == 0
    }
}
