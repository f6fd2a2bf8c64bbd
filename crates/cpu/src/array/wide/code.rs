//! A canonical prefix code for 16 symbols.

use std::{array, iter::zip, mem::replace, ops::Range};

use warpfuse_plan::wide::{MAX_CODE_BITS, N_SYMBOLS};

use crate::simd::vectorised;

/// The patterns of as many bits as the longest code word has. A shorter word starts several.
pub(super) const N_PATTERNS: usize = 1 << MAX_CODE_BITS;

/// The bits in each symbol's code word, or 0 if it has none. Each pattern starts with exactly one
/// word.
#[derive(Clone, Copy)]
pub(super) struct PrefixCode(pub [u32; N_SYMBOLS]);

impl PrefixCode {
    /// A code for symbols with these counts, or `None` if only one symbol occurs.
    ///
    /// Each symbol starts with a word that takes no more than its share of the patterns. Then,
    /// while patterns are left, the word whose shortening saves most bits for each pattern that it
    /// takes is made one bit shorter.
    pub fn for_counts(counts: &[u32; N_SYMBOLS]) -> Option<Self> {
        let total: u32 = counts.iter().sum();
        let share = |count: u32| (count * (N_PATTERNS - N_SYMBOLS) as u32 / total).max(1);
        let mut code = Self(
            counts.map(|count| if count == 0 { 0 } else { MAX_CODE_BITS - share(count).ilog2() }),
        );
        let mut n_left = (N_PATTERNS - code.n_used()) as u32;
        while n_left > 0 {
            // The low four bits of `best` hold the complement of the symbol, so that lower symbols
            // win ties.
            let mut best = 0;
            vectorised!(_ => for (symbol, (count, &n_bits)) in zip(0u32.., zip(counts, &code.0)) {
                let can_grow = (n_bits > 1) & (N_PATTERNS as u32 >> n_bits <= n_left);
                best = best.max(if can_grow { count << n_bits << 4 | (15 - symbol) } else { 0 });
            });
            let symbol = (best != 0).then_some(15 - best as usize % 16)?;
            n_left -= code.n_patterns(symbol) as u32;
            code.0[symbol] -= 1;
        }
        Some(code)
    }

    /// The code with these lengths, four bits each, if there is one.
    pub fn of_lengths(nibbles: u64) -> Option<Self> {
        let code = Self(array::from_fn(|symbol| (nibbles >> (4 * symbol)) as u32 % 16));
        let is_short = code.0.iter().all(|&n_bits| n_bits <= MAX_CODE_BITS);
        (is_short && code.n_used() == N_PATTERNS).then_some(code)
    }

    pub fn lengths(&self) -> u64 {
        self.0.iter().rfold(0, |nibbles, &n_bits| nibbles << 4 | u64::from(n_bits))
    }

    /// The patterns that start with each symbol's code word. Shorter words come first, and then
    /// lower symbols.
    pub fn patterns(&self) -> [Range<usize>; N_SYMBOLS] {
        let mut next = [0; MAX_CODE_BITS as usize + 2];
        (0..N_SYMBOLS)
            .for_each(|symbol| next[self.0[symbol] as usize + 1] += self.n_patterns(symbol));
        (1..next.len()).for_each(|n_bits| next[n_bits] += next[n_bits - 1]);
        array::from_fn(|symbol| {
            let next = &mut next[self.0[symbol] as usize];
            replace(next, *next + self.n_patterns(symbol))..*next
        })
    }

    fn n_patterns(&self, symbol: usize) -> usize {
        if self.0[symbol] == 0 { 0 } else { N_PATTERNS >> self.0[symbol] }
    }

    fn n_used(&self) -> usize {
        (0..N_SYMBOLS).map(|symbol| self.n_patterns(symbol)).sum()
    }
}
