//! Conditions as text, over a table that has each kind of column.

#![no_main]

use std::sync::LazyLock;

use warpfuse::Device;
use warpfuse::query::{Expr, Query};
use warpfuse::table::{Condition, Reading, Selection, Source};
use warpfuse_fuzz::tables::{self, InMemory};
use warpfuse_fuzz::{MAX_LEN, seeds};

/// The same rows as one row group, and as several that their statistics may rule out.
static TABLES: LazyLock<[InMemory; 2]> = LazyLock::new(|| {
    let file =
        |group_rows| tables::file_of(&tables::of_each_kind(), group_rows, Default::default());
    [64, 16].map(|group_rows| tables::open(file(group_rows)).unwrap())
});

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::condition();
    },
    |text: &str| {
        let Ok(condition) = text.parse::<Condition>().map(Expr::from) else { return };
        let ([whole, cut], device) = (&*TABLES, &Device::cpu());
        let count = |expr| whole.query(device, &Query::new().matching(expr), MAX_LEN);
        let Ok(met) = count(condition.clone()) else { return };
        if let Ok(failed) = count(!condition.clone()) {
            assert!(met.count + failed.count <= whole.n_rows());
        }
        let selection = Selection::new().columns([0]).matching(condition);
        let batches = cut.select(&selection, Reading { device, max_len: MAX_LEN }).unwrap();
        assert_eq!(batches.map(|batch| batch.unwrap().num_rows() as u64).sum::<u64>(), met.count);
    }
);
