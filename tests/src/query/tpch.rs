//! Query 6 of TPC-H, and the four columns of `lineitem` that it reads.

use rayon::prelude::*;
use tpchgen::distribution::Distributions;
use tpchgen::generators::LineItemGenerator;
use tpchgen::text::TextPool;
use warpfuse::column;
use warpfuse::query::{Aggregate, Comparison, Query};

use super::Group;

/// Row groups for each unit of scale, which gives each about a million rows.
const GROUPS_PER_SCALE: f64 = 6.0;

/// The source of the kernels that `q6_bench` measures the query against.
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
