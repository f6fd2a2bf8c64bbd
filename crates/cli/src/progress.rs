//! A progress bar on stderr, which shows only on a terminal and clears itself.

use indicatif::{ProgressBar, ProgressStyle};

const TEMPLATE: &str =
    "{msg:13} {wide_bar} {binary_bytes}/{binary_total_bytes}, {binary_bytes_per_sec}, {eta} left";

/// A bar for work on `raw_len` uncompressed bytes.
pub fn progress_bar(activity: &'static str, raw_len: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
    ProgressBar::new(raw_len).with_style(style).with_message(activity)
}
