//! `warpfuse query`: filters and aggregates over a table's compressed columns.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use arrow_schema::Schema;
use serde_json::json;
use warpfuse::{
    file::Format,
    query::{Aggregate, Query},
    table::{self, Condition, Source},
};

use crate::{
    archive::Archive,
    args::{DeviceChoice, MemoryLimit, UsageError},
    output::Output,
    report::Report,
    table_file::open_vortex,
    table_report::report_coverage,
};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// A .wf file that holds a table, or a .vortex file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Keep the rows that meet this, as in 'dep_delay > 60' or "dest in ('SFO', 'LAX') or tailnum is null"
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
    /// Count those rows [default, if nothing else is asked]
    #[arg(long)]
    count: bool,
    /// Add up a column
    #[arg(long, value_name = "COL")]
    sum: Vec<String>,
    /// Add up the products of two columns
    #[arg(long, value_names = ["COL", "COL"], num_args = 2)]
    sum_product: Vec<String>,
    /// Find a column's least value
    #[arg(long, value_name = "COL")]
    min: Vec<String>,
    /// Find a column's greatest value
    #[arg(long, value_name = "COL")]
    max: Vec<String>,
    /// Write a bit for each row, lowest first, that is set if the row is kept
    #[arg(long, value_name = "OUT")]
    bitmap: Option<PathBuf>,
    /// Replace the bitmap's file if it exists
    #[arg(long, requires = "bitmap")]
    force: bool,
    #[command(flatten)]
    memory: MemoryLimit,
}

/// The keys of the JSON under which aggregates go.
const FUNCTIONS: [&str; 4] = ["sum", "sum_product", "min", "max"];

/// An aggregate, and how its result is labelled.
struct Wanted {
    aggregate: Aggregate,
    function: &'static str,
    operands: String,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    if let Some(table) = open_vortex(&args.input)? {
        return ask(args, &*table, device);
    }
    let (path, mut archive) = (args.input.display(), Archive::open(&args.input)?);
    ensure!(archive.is_table(), UsageError(format!("{path} does not hold just one table")));
    ask(args, &archive.only_table()?, device)
}

fn ask(args: &Args, table: &dyn Source, device: DeviceChoice) -> Result<Report> {
    let schema = table.schema().clone();
    let (query, wanted) =
        resolve(args, &schema).map_err(|error| UsageError(format!("{error:#}")))?;
    let output = args.bitmap.as_ref().map(|path| start_bitmap(path, args.force)).transpose()?;
    let device = device.open()?;

    let answer = match table.query(&device, &query, args.memory.max_len()) {
        Err(warpfuse::Error::Overflow(idx)) => {
            bail!("the sum of {} overflows 128 bits", wanted[idx].operands)
        }
        answer => answer.with_context(|| format!("cannot query {}", args.input.display()))?,
    };
    if let Some((mut output, selection)) = output.zip(answer.selection) {
        output.write_all(&selection)?;
        output.commit()?;
    }

    let (count, n_rows) = (answer.count, table.n_rows());
    let mut report =
        Report::new(json!({ "count": count, "rows": n_rows, "device": device.to_string() }));
    if args.count || wanted.is_empty() {
        report.line("count", count);
    }
    for function in FUNCTIONS {
        let mut members = Vec::new();
        for (it, value) in wanted.iter().zip(&answer.values).filter(|it| it.0.function == function)
        {
            let shown = table::show(&schema, it.aggregate, *value)?;
            report.line(&format!("{function}({})", it.operands), &shown.text);
            let json = if shown.is_string { json!(shown.text).to_string() } else { shown.text };
            members.push((it.operands.as_str(), json));
        }
        report.add_verbatim(function, members);
    }
    report_coverage(table.coverage(), &mut report);
    Ok(report)
}

fn start_bitmap(path: &Path, force: bool) -> Result<Output> {
    if let Some(Format { name, .. }) = Format::named_by(path) {
        let fault = format!("{} names the {name} format", path.display());
        bail!(UsageError(format!("{fault}, but a bitmap is raw bits; end it in .bits")));
    }
    Output::create(path, force)
}

/// Makes the library judge each name, value and aggregate, before any work is done.
fn resolve(args: &Args, schema: &Schema) -> warpfuse::Result<(Query, Vec<Wanted>)> {
    let query = if args.bitmap.is_some() { Query::new().with_selection() } else { Query::new() };
    let query = args.conditions.iter().cloned().fold(query, Query::matching);

    let mut wanted = Vec::<Wanted>::new();
    let mut want = |aggregate, function, operands: String| {
        if wanted.iter().all(|it| it.aggregate != aggregate) {
            wanted.push(Wanted { aggregate, function, operands });
        }
        table::show(schema, aggregate, None)
    };
    let find = |name: &str| table::position(schema, name);
    for name in &args.sum {
        want(Aggregate::Sum(find(name)?), "sum", name.clone())?;
    }
    for [left, right] in args.sum_product.as_chunks().0 {
        let aggregate = Aggregate::SumOfProducts(find(left)?, find(right)?);
        want(aggregate, "sum_product", format!("{left}*{right}"))?;
    }
    for name in &args.min {
        want(Aggregate::Min(find(name)?), "min", name.clone())?;
    }
    for name in &args.max {
        want(Aggregate::Max(find(name)?), "max", name.clone())?;
    }
    let query = wanted.iter().map(|it| it.aggregate).fold(query, Query::aggregate);
    Ok((table::resolve(&query, schema)?, wanted))
}
