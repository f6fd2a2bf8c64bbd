//! "Lists", and what the encoder chooses for them.

use std::iter::zip;

use super::{super::require, tiles::Order};

/// A list's entries.
#[derive(Clone, Default)]
pub struct List {
    pub runs: Vec<Run>,
}

/// Up to 32 entries. Only a sparse run has gaps, and a `g`.
#[derive(Clone)]
pub struct Run {
    pub m: u32,
    pub g: Option<u32>,
    pub gaps: Vec<u32>,
    pub codes: Vec<u32>,
}

impl Run {
    fn n_low_bits(&self) -> u32 {
        if self.g.is_some() { self.m.max(1) } else { self.m }
    }

    fn has_code_quotients(&self) -> bool {
        self.g.is_none() || self.m > 0
    }

    fn quotients(&self) -> impl Iterator<Item = u32> {
        zip(&self.gaps, &self.codes).flat_map(|(gap, code)| {
            let of_code = self.has_code_quotients().then_some(code >> self.m);
            self.g.map(|g| gap >> g).into_iter().chain(of_code)
        })
    }
}

impl List {
    /// The encoder's list for the integers at a block's places.
    pub fn of(integers: &[i32], order: &Order) -> Self {
        let n_set = |group: &Vec<usize>| group.iter().filter(|&&at| integers[at] != 0).count();
        let full = order.iter().filter(|group| 32 * n_set(group) >= 22 * group.len());
        let n_dense = full.map(Vec::len).sum::<usize>() / 32 * 32;
        let zigzags = order.iter().flatten().map(|&at| zigzag(integers[at].into()) as u32);
        let zigzags = Vec::from_iter(zigzags);
        let (dense, rest) = zigzags.split_at(n_dense);

        let (mut gaps, mut codes, mut gap) = (Vec::new(), Vec::new(), 0);
        for &z in rest {
            if z == 0 {
                gap += 1;
            } else {
                gaps.push(std::mem::take(&mut gap));
                codes.push(z - 1);
            }
        }
        let k = |x: &[u32]| {
            let n = x.len() as u64;
            log(x.iter().copied().map(u64::from).sum::<u64>() + n / 2, n)
        };
        let dense = dense.chunks(32).map(|codes| Run {
            m: k(codes).min(24),
            g: None,
            gaps: vec![0; 32],
            codes: codes.into(),
        });
        let sparse = zip(gaps.chunks(32), codes.chunks(32)).map(|(gaps, codes)| Run {
            m: if codes.iter().all(|&code| code < 2) { 0 } else { k(codes).clamp(1, 24) },
            g: Some(k(gaps).min(7)),
            gaps: gaps.into(),
            codes: codes.into(),
        });
        Self { runs: dense.chain(sparse).collect() }
    }

    /// The integer at each of a block's places, or `None` if an entry lies past the last position.
    pub fn integers(&self, order: &Order) -> Option<Vec<i32>> {
        let (mut integers, mut positions) = (vec![0; 4096], order.iter().flatten());
        for run in &self.runs {
            for (&gap, code) in zip(&run.gaps, &run.codes) {
                let z = code.wrapping_add(run.g.is_some().into());
                integers[*positions.nth(gap as usize)?] = unzigzag(z.into()) as i32;
            }
        }
        Some(integers)
    }

    /// Writes rounds of `round_len` entries, however long their quotients are.
    pub fn write(&self, round_len: usize, bits: &mut Sink) {
        let (dense, sparse): (Vec<_>, Vec<_>) = self.runs.iter().partition(|run| run.g.is_none());
        bits.number(4, dense.len() as u64);
        bits.number(4, sparse.iter().map(|run| run.codes.len() as u64).sum());
        for round in self.runs.chunks(round_len / 32) {
            for run in round {
                bits.field(5, run.m.into());
                run.g.iter().for_each(|&g| bits.field(3, g.into()));
            }
            for run in round {
                for (&gap, &code) in zip(&run.gaps, &run.codes) {
                    bits.field(run.g.unwrap_or(0), gap.into());
                    bits.field(run.n_low_bits(), code.into());
                }
            }
            for q in round.iter().flat_map(Run::quotients) {
                bits.0.extend((0..=q).map(|i| i == q));
            }
        }
    }

    pub fn read(round_len: usize, bits: &mut Source) -> Option<Self> {
        let (n_dense, n_sparse) = (32 * bits.number(4)? as usize, bits.number(4)? as usize);
        let (n_entries, mut runs) = (n_dense + n_sparse, Vec::new());
        for round_start in (0..n_entries).step_by(round_len) {
            let mut round = Vec::new();
            for start in (round_start..n_entries.min(round_start + round_len)).step_by(32) {
                let (m, len) = (bits.field(5)? as u32, (n_entries - start).min(32));
                require(m <= 24)?;
                let g = if start < n_dense { None } else { Some(bits.field(3)? as u32) };
                round.push(Run { m, g, gaps: vec![0; len], codes: vec![0; len] });
            }
            for run in &mut round {
                for i in 0..run.codes.len() {
                    run.gaps[i] = bits.field(run.g.unwrap_or(0))? as u32;
                    run.codes[i] = bits.field(run.n_low_bits())? as u32;
                }
            }
            let quotients_at = bits.at;
            for run in &mut round {
                for i in 0..run.codes.len() {
                    if let Some(g) = run.g {
                        run.gaps[i] |= bits.quotient()? << g;
                    }
                    if run.has_code_quotients() {
                        run.codes[i] |= bits.quotient()? << run.m;
                    }
                }
            }
            require(bits.at - quotients_at <= 8 * round_len)?;
            runs.extend(round);
        }
        Some(Self { runs })
    }
}

/// The greatest k for which b × 2^k ≤ a, or else 0.
pub fn log(a: u64, b: u64) -> u32 {
    (1..).take_while(|k| b << k <= a).last().unwrap_or(0)
}

pub fn zigzag(n: i128) -> u64 {
    (if n < 0 { -2 * n - 1 } else { 2 * n }) as u64
}

pub fn unzigzag(z: i128) -> i64 {
    (if z % 2 == 0 { z / 2 } else { -(z + 1) / 2 }) as i64
}

/// Bits that are being written.
#[derive(Default)]
pub struct Sink(pub Vec<bool>);

impl Sink {
    pub fn field(&mut self, len: u32, value: u64) {
        self.0.extend((0..len).map(|i| value >> i & 1 == 1));
    }

    pub fn number(&mut self, n: u32, value: u64) {
        let width = 64 - value.leading_zeros();
        self.field(n, width.into());
        self.field(width.saturating_sub(1), value);
    }
}

/// Bits that are being read.
pub struct Source<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl Source<'_> {
    pub fn bit(&mut self) -> Option<bool> {
        let bit = self.bytes.get(self.at / 8)? >> (self.at % 8) & 1;
        self.at += 1;
        Some(bit == 1)
    }

    pub fn field(&mut self, len: u32) -> Option<u64> {
        (0..len).map(|i| Some(u64::from(self.bit()?) << i)).sum()
    }

    pub fn number(&mut self, n: u32) -> Option<u64> {
        match self.field(n)? as u32 {
            0 => Some(0),
            width => Some(1 << (width - 1) | self.field(width - 1)?),
        }
    }

    fn quotient(&mut self) -> Option<u32> {
        let mut q = 0;
        while !self.bit()? {
            q += 1;
        }
        Some(q)
    }
}
