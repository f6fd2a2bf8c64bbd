//! `warpfuse verify` of arrays.

use std::{collections::HashMap, io};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use warpfuse::Accuracy;
use warpfuse_formats::array::{Contents, NamedArray};

use super::Args;
use crate::{
    archive::Archive,
    args::{DeviceChoice, UsageError},
    array_file::{self, only, select},
    output::Output,
    plot::{self, Slice},
    progress::progress_bar,
    report::{Bounds, Report, accuracy_json, ratio},
};

pub fn run(args: &Args, mut archive: Archive, device: DeviceChoice) -> Result<Report> {
    let all = archive.contents()?;
    let contents = select(&all, &args.tensor)?;
    let layout = contents.arrays.first().map(|array| array.layout.clone());
    let original = array_file::open(&args.original, layout, true)?;
    let counterparts = pair(args, &contents, &original.contents)?;
    let (mut slice, picture) = start_plot(args, &contents)?.unzip();
    let ratio = ratio(all.raw_len()?, archive.len);
    let device = device.open()?;

    let progress = progress_bar("verifying", contents.raw_len()?);
    let mut findings = Vec::new();
    for (array, original_idx) in contents.arrays.iter().zip(counterparts) {
        // `verify` reads the original twice, so each read counts as half the progress.
        let source = |at, bytes: &mut [u8]| {
            progress.inc(bytes.len() as u64 / 2);
            let named = |error| io::Error::other(format!("{}: {error}", args.original.display()));
            original.read(original_idx, at, bytes).map_err(named)
        };
        let accuracy = archive.reader.verify(&device, &array.name, source, |run, pair_at| {
            slice.iter_mut().for_each(|slice| slice.add(run.clone(), pair_at));
        });
        let accuracy = accuracy.map_err(|error| array.blame(error.into()));
        findings.push(accuracy.with_context(|| format!("cannot verify {}", args.input.display()))?);
    }
    progress.finish_and_clear();

    let mut report = Report::new(json!({ "device": device.to_string(), "ratio": ratio }));
    let mut entries = Vec::new();
    for (array, accuracy) in contents.arrays.iter().zip(&findings) {
        let bounds = Bounds::of(archive.reader.array(&array.name)?);
        let mut part = Report::new(json!({ "name": array.name }));
        part.extend(bounds.json());
        part.line("array", array);
        part.line("bound", bounds);
        if accuracy.bound() < bounds.absolute {
            let meant = Bounds { absolute: accuracy.bound(), ..bounds };
            part.line("", format_args!("a marker set it, and it should be {meant}"));
        }
        part.accuracy(accuracy, bounds);
        part.failure = part.failure.take().map(|failure| array.prefix() + &failure);
        entries.push(report.nest(part));
        if contents.arrays.len() > 1 {
            report.gap();
        }
    }
    summarise(&findings, entries, &mut report);
    report.line("ratio", format_args!("{ratio:.2}"));

    if let (Some(slice), Some(mut picture), [array]) = (slice, picture, &contents.arrays[..]) {
        let name = args.original.file_name().unwrap_or_default().display();
        let title = format!("{name}: {array}, ratio {ratio:.2}");
        plot::write(
            &slice,
            &title,
            archive.reader.array(&array.name)?,
            &findings[0],
            &mut picture,
        )?;
        picture.commit()?;
    }
    Ok(report)
}

/// For each array of the archive, its position among the original's.
fn pair(args: &Args, archived: &Contents, original: &Contents) -> Result<Vec<usize>> {
    let (ours, theirs) = (args.input.display(), args.original.display());
    let places: HashMap<_, _> = original.arrays.iter().map(|array| &array.name).zip(0..).collect();
    let by_name = |array: &NamedArray| match (&archived.arrays[..], &original.arrays[..]) {
        ([a], [b]) if a.name.is_empty() || b.name.is_empty() => Some(0),
        _ => places.get(&array.name).copied(),
    };
    let mut positions = Vec::new();
    for array in &archived.arrays {
        let Some(position) = by_name(array) else {
            bail!("{theirs} has no tensor {:?}, which {ours} has", array.name);
        };
        let (prefix, found, layout) =
            (array.prefix(), &original.arrays[position].layout, &array.layout);
        ensure!(layout.stores(found), "{prefix}{theirs} holds {found}, but {ours} holds {layout}");
        positions.push(position);
    }
    let (n_ours, n_theirs) = (positions.len(), original.arrays.len());
    ensure!(
        n_ours == n_theirs || !args.tensor.is_empty(),
        "{theirs} has {n_theirs} tensors, but {ours} has {n_ours}"
    );
    Ok(positions)
}

fn start_plot(args: &Args, contents: &Contents) -> Result<Option<(Slice, Output)>> {
    let Some(path) = &args.plot else { return Ok(None) };
    let is_png = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    ensure!(is_png, UsageError(format!("the plot is a PNG; end {} in .png", path.display())));
    let layout = &only(contents, "--plot")?.layout;
    let slice = Slice::new(layout, args.slice.clone().unwrap_or_default().ranges(&layout.shape)?)?;
    Ok(Some((slice, Output::create(path, args.force)?)))
}

/// Gives the JSON the figures of the only array, or else those of all together.
fn summarise(findings: &[Accuracy], entries: Vec<Value>, report: &mut Report) {
    if let [entry] = &entries[..] {
        report.extend(entry.clone());
    } else {
        let all = Accuracy::pooled(findings);
        report.extend(accuracy_json(&all));
        report.line("all arrays", format_args!("{} violations", all.n_violations()));
    }
    report.insert("entries", entries);
}
