//! "Markers and extremes", and the clamp of "The grid".

use warpfuse_plan::DType;

use super::Grid;

/// The least and the greatest valid value among the finite `values` that are not fills.
pub fn valid_range(dtype: DType, mut values: Vec<f64>, is_relative: bool) -> Option<(f64, f64)> {
    values.sort_by(f64::total_cmp);
    values.dedup();
    let customary = [99, 999, 9999, 99999, 999999, 9999999, 9984, 10000, 32767, 32768, 65535];
    let is_customary = |x: &f64| customary.contains(&(x.abs() as u32));
    let mut tries = Vec::from_iter((0..16).map(|i| (i / 4, i % 4)));
    tries.sort_by_key(|(n_low, n_high)| n_low + n_high);
    let mut best = None;
    for (n_low, n_high) in tries {
        if n_low + n_high >= values.len() {
            continue;
        }
        let (low, rest) = values.split_at(n_low);
        let (rest, high) = rest.split_at(rest.len() - n_high);
        let (least, greatest) = (rest[0], rest[rest.len() - 1]);
        let are_markers = |markers: &[f64], nearest: Option<&f64>, end: f64| {
            nearest.is_none_or(|nearest| {
                let (span, gap) = (greatest - least, (nearest - end).abs());
                let is_likely = match (is_relative, markers.iter().any(is_customary)) {
                    (false, true) => gap > span || gap >= 99.0,
                    (true, false) if span == 0.0 => nearest.abs() >= 1e9,
                    (true, false) => gap > span && *nearest == 0.0,
                    _ => gap > span,
                };
                span > 0.0 && gap > 19.0 * span
                    || is_likely && (nearest.abs() >= 99.0 || gap >= 99.0)
            })
        };
        if are_markers(low, low.last(), least) && are_markers(high, high.first(), greatest) {
            best = Some((least + 0.0, greatest + 0.0));
        }
    }
    let is_rounded =
        |end: f64| !dtype.is_float() && end.abs() >= 2f64.powi(53) && dtype.size() == 8;
    let inward = |(least, greatest): (f64, f64)| {
        let least = if is_rounded(least) { least.next_up() } else { least };
        (least, if is_rounded(greatest) { greatest.next_down() } else { greatest })
    };
    best.map(inward).filter(|(least, greatest)| least <= greatest)
}

/// A grid with a frame's extremes.
pub struct Clamped {
    pub grid: Grid,
    extremes: Option<[u64; 2]>,
}

impl Clamped {
    pub fn new(grid: Grid, extremes: Option<[u64; 2]>) -> Self {
        Self { extremes: extremes.filter(|_| !grid.is_exact), grid }
    }

    pub fn is_outside(&self, x: u64) -> bool {
        self.extremes
            .is_some_and(|[least, greatest]| self.is_less(x, least) || self.is_less(greatest, x))
    }

    /// The code of a value that is not outside the extremes.
    pub fn code(&self, x: u64) -> i128 {
        let (grid, code) = (&self.grid, self.grid.code(x));
        match self.extremes {
            Some([least, _]) if !self.is_less(least, x) => {
                match self.is_less(x, grid.value(code)) {
                    true => grid.code(grid.value(code - 1)),
                    false => code,
                }
            }
            Some([_, greatest])
                if !self.is_less(x, greatest) && self.is_less(grid.value(code), x) =>
            {
                grid.code(grid.value(code + 1))
            }
            _ => code,
        }
    }

    pub fn value(&self, code: i128) -> u64 {
        match (self.grid.value(code), self.extremes) {
            (x, Some([least, _])) if self.is_less(x, least) => least,
            (x, Some([_, greatest])) if self.is_less(greatest, x) => greatest,
            (x, _) => x,
        }
    }

    fn is_less(&self, a: u64, b: u64) -> bool {
        self.grid.is_less(a, b)
    }
}
