//! The limits that only long columns meet. The kernels' tests cross the others.

use warpfuse_plan::column::schedule::{Limits, Schedule, Work};
use warpfuse_plan::column::{Tree, Type};

use super::parse;

/// The number of jobs, and the fallbacks in words.
fn preview(text: &str) -> (usize, String) {
    let (schedule, fallbacks) = Schedule::preview(&parse(text).unwrap()).unwrap();
    let fallbacks: Vec<_> = fallbacks.iter().map(ToString::to_string).collect();
    (schedule.jobs().len(), fallbacks.join("; "))
}

#[test]
fn rows_over_32_bits_are_split() {
    assert_eq!(preview("load:u8[4294967295]"), (1, String::new()));
    assert_eq!(preview("load:u8[4294967296]"), (2, "the rows are split into 2 parts".into()));
}

#[test]
fn counts_over_their_fields_go_to_the_cpu() {
    let cpu = |why: &str| (0, format!("it is decoded on the CPU: {why}"));
    let runs = |n: u64| preview(&format!("runend:u8[9](load:u64[{n}], load:u8[{n}])"));
    assert_eq!(runs(u32::MAX.into()), (1, String::new()));
    assert_eq!(runs(1 << 32), cpu("a table has 4294967296 rows, over 4294967295"));

    let patches = |n: u64| preview(&format!("patched:u8[9](load:u8, load:u64[{n}], load:u8[{n}])"));
    assert_eq!(patches(1 << 30), (3, String::new()));
    assert_eq!(patches((1 << 30) + 1), cpu("a node has 1073741825 patches, over 1073741824"));
}

#[test]
fn a_stage_takes_48_nodes() {
    let chain = |n_nodes| {
        let leaf = parse("constant:u16[9](value=1)").unwrap();
        (1..n_nodes).fold(leaf, |tree, _| tree.offset_by(1).unwrap())
    };
    let join = |left, right| Tree::alp_rd(left, right, 3).unwrap();
    let n_jobs = |n_last| {
        let left = join(chain(20), chain(20)).cast(Type::U16).unwrap();
        Schedule::preview(&join(left, chain(n_last))).unwrap().0.jobs().len()
    };
    assert_eq!((n_jobs(5), n_jobs(6)), (1, 2));
}

#[test]
fn a_column_left_to_the_cpu_leaves_no_jobs_or_scratch() {
    let tree = parse("dict:u8[9](patched:u8(load:u8, load:u8, load:u8), load:u8[5])").unwrap();
    let tree = tree.try_map(&mut |_| warpfuse_plan::Result::Ok(4096..5000)).unwrap();
    for (table_rows, n_jobs) in [(5, 3), (4, 0)] {
        let mut schedule = Schedule::new(256, Limits { table_rows, ..Limits::default() });
        schedule.add(0, &tree, 8192..8201).unwrap();
        assert_eq!((schedule.jobs().len(), schedule.scratch_bytes() > 0), (n_jobs, n_jobs > 0));
    }
}

#[test]
fn shared_memory_over_the_budget_is_refused() {
    let fits = |n_values: u64| {
        let tree = parse(&format!("dict:u8[9](load:u16, load:u8[{n_values}])")).unwrap();
        let tree = tree.try_map(&mut |_| warpfuse_plan::Result::Ok(4096..99_999)).unwrap();
        let mut schedule =
            Schedule::new(256, Limits { table_bytes: u16::MAX, ..Limits::default() });
        schedule.add(0, &tree, 512..521).unwrap().is_empty()
    };
    assert!(fits(48 << 10) && !fits((48 << 10) + 1));
}

#[test]
fn outputs_are_checked() {
    let tree = parse("constant:u32[2](value=1)").unwrap();
    let add = |output| Schedule::new(256, Limits::default()).add(7, &tree, output);
    assert!(add(4..12).unwrap().is_empty());
    let error = |output| add(output).unwrap_err().to_string();
    assert_eq!(error(4..11), "column 7 decodes to 8 bytes, but its output has 7");
    assert!(error(6..14).contains("not aligned to 4 bytes"));
}

#[test]
fn a_plan_packs_into_a_header_then_stages_with_their_ops() {
    let tree = parse("dict:u32[9](bitpacked:u8(width=3), for:u32[8](reference=1, load:u32))");
    let (schedule, _) = Schedule::preview(&tree.unwrap()).unwrap();
    let Work::Decode(plan) = &schedule.jobs()[0].work else { panic!("{schedule}") };
    let mut bytes = Vec::new();
    plan.pack(1, &mut bytes);
    assert_eq!(bytes.len(), 16 + 2 * (48 + 32));
}
