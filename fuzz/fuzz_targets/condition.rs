//! Conditions as text, over a table of text, nested columns and wide decimals.

#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

use warpfuse::Device;
use warpfuse::file::{Reader, Table};
use warpfuse::query::{Expr, Query};
use warpfuse::table::{Condition, Reading, Selection, Source};
use warpfuse_fuzz::{MAX_LEN, seeds};

static TABLE: LazyLock<Table<Cursor<&[u8]>>> = LazyLock::new(|| {
    let file = &include_bytes!("../../tests/frozen/table-text.wf")[..];
    Reader::new(Cursor::new(file)).unwrap().into_table("t").unwrap()
});

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::condition();
    },
    |text: &str| {
        let Ok(condition) = text.parse::<Condition>().map(Expr::from) else { return };
        let count = |expr| TABLE.query(&Device::cpu(), &Query::new().matching(expr), MAX_LEN);
        let Ok(met) = count(condition.clone()) else { return };
        if let Ok(failed) = count(!condition.clone()) {
            assert!(met.count + failed.count <= TABLE.n_rows());
        }
        let reading = Reading { device: &Device::cpu(), max_len: MAX_LEN };
        let batches = TABLE.select(&Selection::new().matching(condition), reading).unwrap();
        assert_eq!(batches.map(|batch| batch.unwrap().num_rows() as u64).sum::<u64>(), met.count);
    }
);
