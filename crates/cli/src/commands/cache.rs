//! `warpfuse cache`

use std::time::UNIX_EPOCH;

use anyhow::Result;
use serde_json::json;
use warpfuse::cuda::{CacheEntry, DiskCache};

use crate::report::{Report, size_text};

const OFF: &str = "off: WARPFUSE_CACHE turns it off, or there is neither a home folder nor \
                   a WARPFUSE_CACHE_DIR";

#[derive(Clone, Copy, Debug, clap::Subcommand)]
pub enum Action {
    /// Show the entries, most recently used first
    List,
    /// Delete the entries; kernels are compiled again when they are next needed
    Clear,
}

pub fn run(action: Action) -> Result<Report> {
    let cache = DiskCache::from_env();
    match action {
        Action::List => list(cache.as_ref()),
        Action::Clear => clear(cache.as_ref()),
    }
}

/// Where the cache is and how full, and its entries.
pub fn overview(cache: Option<&DiskCache>) -> Result<(Report, Vec<CacheEntry>)> {
    let entries = cache.map(DiskCache::list).transpose()?.unwrap_or_default();
    let n_bytes = entries.iter().map(|entry| entry.size_bytes).sum();
    let mut report = Report::new(json!({
        "dir": cache.map(|cache| cache.dir().to_string_lossy()),
        "bytes": n_bytes,
        "max_bytes": cache.map(DiskCache::max_bytes),
    }));
    let text = cache.map_or(OFF.to_owned(), |cache| {
        let (used, cap) = (size_text(n_bytes), size_text(cache.max_bytes()));
        format!("{}: {}, {used} of {cap}", cache.dir().display(), count_text(entries.len()))
    });
    report.line("cache", text);
    Ok((report, entries))
}

fn list(cache: Option<&DiskCache>) -> Result<Report> {
    let (mut report, entries) = overview(cache)?;
    let entries: Vec<_> = entries.iter().map(|entry| report.nest(describe(entry))).collect();
    report.extend(json!({ "entries": entries }));
    Ok(report)
}

fn describe(entry: &CacheEntry) -> Report {
    let mut report = Report::new(json!({
        "path": entry.path.to_string_lossy(),
        "bytes": entry.size_bytes,
        "last_used": entry.last_used.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
        "arch": entry.arch.to_string(),
        "nvrtc": entry.nvrtc_version.to_string(),
        "kernels": entry.kernels,
    }));
    let (size, kernels) = (size_text(entry.size_bytes), entry.kernels.join(", "));
    let text = format!("{size:>10}  NVRTC {}  {kernels}", entry.nvrtc_version);
    report.line(&entry.arch.to_string(), text);
    report
}

fn clear(cache: Option<&DiskCache>) -> Result<Report> {
    let n_removed = cache.map(DiskCache::clear).transpose()?.unwrap_or(0);
    let dir = cache.map(|cache| cache.dir().to_string_lossy());
    let mut report = Report::new(json!({ "dir": dir, "removed": n_removed }));
    report.summary = Some(match dir {
        Some(dir) => format!("removed {} from {dir}", count_text(n_removed)),
        None => format!("the cache is {OFF}"),
    });
    Ok(report)
}

fn count_text(n_entries: usize) -> String {
    format!("{n_entries} {}", if n_entries == 1 { "entry" } else { "entries" })
}
