//! A canonical prefix code for 16 symbols.

use std::{array, cmp::Reverse, ops::Range};

use warpfuse_plan::wide::{MAX_CODE_BITS, N_SYMBOLS};

/// The patterns of as many bits as the longest code word has. A shorter word starts several.
pub(super) const N_PATTERNS: usize = 1 << MAX_CODE_BITS;

/// The bits in each symbol's code word, or 0 if it has none. Each pattern starts with exactly one word.
#[derive(Clone, Copy)]
pub(super) struct PrefixCode(pub [u32; N_SYMBOLS]);

impl PrefixCode {
    /// A code for symbols that occur so often, unless only one does. Each starts with no more patterns than
    /// its share. Then, while any are left, the symbol that gains most for each further pattern doubles its own.
    pub fn for_counts(counts: &[usize; N_SYMBOLS]) -> Option<Self> {
        let total: usize = counts.iter().sum();
        let share = |count: usize| (count * (N_PATTERNS - N_SYMBOLS) / total).max(1);
        let mut code = Self(
            counts.map(|count| if count == 0 { 0 } else { MAX_CODE_BITS - share(count).ilog2() }),
        );
        while let n_left @ 1.. = N_PATTERNS - code.n_used() {
            let can_grow =
                |&symbol: &usize| code.0[symbol] > 1 && code.n_patterns(symbol) <= n_left;
            let gain = |&symbol: &usize| (counts[symbol] << code.0[symbol], Reverse(symbol));
            code.0[(0..N_SYMBOLS).filter(can_grow).max_by_key(gain)?] -= 1;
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

    /// The patterns that start with each symbol's code word. Shorter words come first, and then lower symbols.
    pub fn patterns(&self) -> [Range<usize>; N_SYMBOLS] {
        let mut order: [usize; N_SYMBOLS] = array::from_fn(|symbol| symbol);
        order.sort_by_key(|&symbol| self.0[symbol]);
        let (mut patterns, mut next) = ([const { 0..0 }; N_SYMBOLS], 0);
        for symbol in order {
            patterns[symbol] = next..next + self.n_patterns(symbol);
            next = patterns[symbol].end;
        }
        patterns
    }

    fn n_patterns(&self, symbol: usize) -> usize {
        if self.0[symbol] == 0 { 0 } else { N_PATTERNS >> self.0[symbol] }
    }

    fn n_used(&self) -> usize {
        (0..N_SYMBOLS).map(|symbol| self.n_patterns(symbol)).sum()
    }
}
