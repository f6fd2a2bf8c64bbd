//! The distinct values of a column, and the code of each.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet, HashSetExt};
use warpfuse_plan::column::Type;

use super::{type_holding, window::min_max};

/// Codes then fit 16 bits. A larger table would seldom pay, and be slow to read on any device.
const MAX_LEN: usize = 1 << 16;

pub(super) struct Dictionary {
    values: Vec<i64>,
    codes: Codes,
}

enum Codes {
    /// By a value's distance from `min`.
    Table {
        min: i64,
        codes: Vec<u16>,
    },
    Map(HashMap<i64, u16>),
}

/// The length of a table that spans these values, if it is short enough to be quicker than a map.
fn table_len(min: i64, max: i64) -> Option<usize> {
    let span = max.abs_diff(min);
    (span < 1 << 17).then(|| span as usize + 1)
}

impl Dictionary {
    /// The distinct values in rising order, unless there are more than `max_len`.
    pub(super) fn of(rows: &[i64], max_len: usize) -> Option<Self> {
        let ((min, max), max_len) = (min_max(rows), max_len.min(MAX_LEN));
        let values: Vec<i64> = if let Some(len) = table_len(min, max) {
            let mut is_present = vec![false; len];
            rows.iter().for_each(|row| is_present[row.wrapping_sub(min) as usize] = true);
            (min..=max).zip(is_present).filter_map(|(value, is)| is.then_some(value)).collect()
        } else {
            let mut seen = HashSet::with_capacity(max_len.min(1 << 14));
            for part in rows.chunks(256) {
                part.iter().for_each(|&row| _ = seen.insert(row));
                if seen.len() > max_len {
                    return None;
                }
            }
            let mut values = Vec::from_iter(seen);
            values.sort_unstable();
            values
        };
        (values.len() <= max_len).then(|| Self::new(values))
    }

    fn new(values: Vec<i64>) -> Self {
        let (min, max) = min_max(&values);
        let pairs = values.iter().copied().zip(0..=u16::MAX);
        let codes = match table_len(min, max) {
            Some(len) => {
                let mut codes = vec![0; len];
                pairs.for_each(|(value, code)| codes[value.abs_diff(min) as usize] = code);
                Codes::Table { min, codes }
            }
            None => Codes::Map(pairs.collect()),
        };
        Self { values, codes }
    }

    /// The same values, with the commonest in `sample` first. The rare ones can then be patches.
    pub(super) fn by_count(&self, sample: &[i64]) -> Self {
        let mut counted: Vec<(i64, u32)> = self.values.iter().map(|&value| (value, 0)).collect();
        self.codes(sample).into_iter().for_each(|code| counted[code as usize].1 += 1);
        counted.sort_by_key(|&(_, count)| Reverse(count));
        Self::new(counted.into_iter().map(|(value, _)| value).collect())
    }

    pub(super) fn values(&self) -> &[i64] {
        &self.values
    }

    pub(super) fn code_type(&self) -> Type {
        type_holding(self.values.len() as u64 - 1)
    }

    /// The codes of rows that are all in the dictionary.
    pub(super) fn codes(&self, rows: &[i64]) -> Vec<i64> {
        match &self.codes {
            Codes::Table { min, codes } => {
                rows.iter().map(|row| codes[row.wrapping_sub(*min) as usize].into()).collect()
            }
            Codes::Map(codes) => rows.iter().map(|row| codes[row].into()).collect(),
        }
    }
}
