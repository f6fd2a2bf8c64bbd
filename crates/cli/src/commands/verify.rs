//! `warpfuse verify`

mod table;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    accuracy::Accuracy,
    archive::Archive,
    args::DeviceChoice,
    array_file::{ArrayLayout, ArrayReader},
    element::with_element,
    report::{Report, bound_text, ratio},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file that was compressed; a raw one takes its type and shape from IN.wf
    original: PathBuf,
    /// The compressed file
    #[arg(value_name = "IN.wf")]
    input: PathBuf,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let mut archive = Archive::open(&args.input)?;
    if archive.is_table() {
        return table::run(args, archive, device);
    }
    let (name, array) = archive.only_array()?;
    let layout = ArrayLayout::of(&array);
    let mut original = ArrayReader::open(&args.original, Some(layout.clone()))?;
    ensure!(
        original.layout == layout,
        "{} holds {}, but {} holds {layout}",
        args.original.display(),
        original.layout,
        args.input.display()
    );
    let device = device.open()?;

    let mut accuracy = Accuracy::new(array.absolute_bound(), array.fill());
    with_element!(layout.dtype, T => {
        let mut expected = Vec::new();
        let compare = |first, decoded: &[T]| {
            expected.resize(decoded.len(), T::default());
            original.read(first, &mut expected)?;
            accuracy.add(first, &expected, decoded);
            Ok(())
        };
        archive.reader.read_array_with(&device, &name, compare).map_err(anyhow::Error::from)
    })
    .with_context(|| format!("cannot verify {}", args.input.display()))?;

    let ratio = ratio(array.raw_len(), archive.len);
    let mut report = Report::new(json!({
        "device": device.to_string(),
        "abs_bound": array.absolute_bound(),
        "rel_bound": array.relative_bound(),
        "ratio": ratio,
    }));
    report.line("array", layout);
    report.line("ratio", format_args!("{ratio:.2}"));
    report.line("bound", bound_text(array.absolute_bound(), array.relative_bound()));
    accuracy.report(&mut report);
    Ok(report)
}
