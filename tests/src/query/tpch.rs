//! Queries 6 and 12 of TPC-H, and the columns of `lineitem` that they and the benchmarks read.

use rayon::prelude::*;
use tpchgen::distribution::Distributions;
use tpchgen::generators::LineItemGenerator;
use tpchgen::text::TextPool;
use warpfuse::column;
use warpfuse::query::{Aggregate, Comparison, Expr, Query};

use super::Group;

/// Row groups for each unit of scale, which gives each about a million rows.
const GROUPS_PER_SCALE: f64 = 6.0;

/// The source of the kernels that the benchmarks measure the queries against.
pub const BASELINES: &str = include_str!("baselines.cu");

/// A row group as it is. Dates are days since 1970, and decimals are hundredths.
#[derive(Default)]
pub struct LineItems {
    /// `l_shipdate`, which is column 0.
    pub ship_dates: Vec<i32>,
    /// `l_discount`, `l_quantity` and `l_extendedprice`.
    pub decimals: [Vec<i64>; 3],
}

/// The revenue, in ten-thousandths, from rows shipped in 1994 with a discount of 0.05 to 0.07 and a
/// quantity under 24.
pub fn q6() -> Query {
    Query::new()
        .filter(0, Comparison::Ge, 8766)
        .filter(0, Comparison::Lt, 9131)
        .between(1, 5, 7)
        .filter(2, Comparison::Lt, 2400)
        .aggregate(Aggregate::SumOfProducts(3, 1))
}

/// DuckDB's answer at some scales.
pub fn known_revenue(scale: f64) -> Option<i128> {
    let known = [(0.01, 11_930_532_253), (1.0, 1_231_410_782_283), (10.0, 12_301_136_360_101)];
    known.into_iter().find(|&(at, _)| at == scale).map(|(_, revenue)| revenue)
}

/// Generates the table on all cores.
pub fn generate(scale: f64) -> Vec<LineItems> {
    // Only comments come from the pool, and one of the usual size takes seconds to make.
    let distributions = Distributions::static_default();
    let pool = TextPool::new(1 << 16, distributions);
    let n_groups = (scale * GROUPS_PER_SCALE).ceil() as i32;
    let group = |number| {
        let mut items = LineItems::default();
        let new = LineItemGenerator::new_with_distributions_and_text_pool;
        for row in new(scale, number, n_groups, distributions, &pool).iter() {
            items.ship_dates.push(row.l_shipdate.to_unix_epoch());
            let values = [row.l_discount.0, 100 * row.l_quantity, row.l_extendedprice.0];
            items.decimals.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        items
    };
    (1..=n_groups).into_par_iter().map(group).collect()
}

impl LineItems {
    /// The columns, in the trees that the encoder picks.
    pub fn encode(&self) -> Group {
        let decimals = self.decimals.iter().map(|values| column::encode(values, None));
        let columns = [column::encode(&self.ship_dates, None)].into_iter().chain(decimals);
        columns.map(Result::unwrap).collect()
    }
}

/// The size of the pool that TPC-H takes its comments from.
pub const FULL_POOL_BYTES: i32 = 300 << 20;
/// The columns of text in [`Shipments`].
pub const TEXT_NAMES: [&str; 5] =
    ["l_returnflag", "l_linestatus", "l_shipinstruct", "l_shipmode", "l_comment"];
/// The position of `l_shipmode` among them.
pub const SHIP_MODE: usize = 3;
/// The days of 1994.
const YEAR: std::ops::Range<i32> = 8766..9131;

/// The dates and the text of a row group, as they are.
#[derive(Default)]
pub struct Shipments {
    /// `l_shipdate`, `l_commitdate` and `l_receiptdate`.
    pub dates: [Vec<i32>; 3],
    /// Those of [`TEXT_NAMES`].
    pub text: [Text; 5],
}

/// Strings as Arrow lays them out.
pub struct Text {
    /// Where each starts, and where the last ends.
    pub offsets: Vec<i32>,
    /// Their bytes.
    pub bytes: Vec<u8>,
}

/// The filter of query 12, over the three dates and then the mode.
pub fn q12() -> Query {
    Query::new()
        .matching(Expr::is_in(3, ["MAIL", "SHIP"]))
        .matching(Expr::compare_columns(1, Comparison::Lt, 2))
        .matching(Expr::compare_columns(0, Comparison::Lt, 1))
        .between(2, YEAR.start, YEAR.end - 1)
}

/// Generates the table on all cores.
pub fn shipments(scale: f64, n_groups: i32, pool_bytes: i32) -> Vec<Shipments> {
    let distributions = Distributions::static_default();
    let pool = TextPool::new(pool_bytes, distributions);
    let group = |number| {
        let mut group = Shipments::default();
        let new = LineItemGenerator::new_with_distributions_and_text_pool;
        for row in new(scale, number, n_groups, distributions, &pool).iter() {
            let dates = [row.l_shipdate, row.l_commitdate, row.l_receiptdate];
            group
                .dates
                .iter_mut()
                .zip(dates)
                .for_each(|(all, date)| all.push(date.to_unix_epoch()));
            let text = [
                row.l_returnflag,
                row.l_linestatus,
                row.l_shipinstruct,
                row.l_shipmode,
                row.l_comment,
            ];
            group.text.iter_mut().zip(text).for_each(|(all, text)| all.push(text.as_bytes()));
        }
        group
    };
    (1..=n_groups).into_par_iter().map(group).collect()
}

impl Shipments {
    /// The columns of [`q12`], in the trees that the encoder picks.
    pub fn encode_for_q12(&self) -> Group {
        let dates = self.dates.iter().map(|dates| column::encode(dates, None).unwrap());
        dates.chain([self.text[SHIP_MODE].encode()]).collect()
    }

    /// The rows that [`q12`] selects, by a plain loop.
    pub fn q12_count(&self) -> u64 {
        let [shipped, committed, received] = &self.dates;
        let selected = self.text[SHIP_MODE].rows().enumerate().filter(|&(row, mode)| {
            let is_late = shipped[row] < committed[row] && committed[row] < received[row];
            is_late && YEAR.contains(&received[row]) && matches!(mode, b"MAIL" | b"SHIP")
        });
        selected.count() as u64
    }
}

impl Default for Text {
    fn default() -> Self {
        Self { offsets: vec![0], bytes: Vec::new() }
    }
}

impl Text {
    /// Adds a row.
    pub fn push(&mut self, row: &[u8]) {
        self.bytes.extend(row);
        self.offsets.push(self.bytes.len().try_into().unwrap());
    }

    /// Its rows.
    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        self.offsets.array_windows().map(|&[start, end]| &self.bytes[start as usize..end as usize])
    }

    /// The trees that the encoder picks.
    pub fn encode(&self) -> column::Column<Vec<u8>> {
        column::encode_text(&Vec::from_iter(self.rows()), None).unwrap()
    }
}
