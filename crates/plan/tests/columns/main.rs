//! Encoding trees and their schedules.

mod schedule;
mod trees;

use std::ops::Range;

use warpfuse_plan::Result;
use warpfuse_plan::column::Tree;

fn parse(text: &str) -> Result<Tree<Range<u64>>> {
    text.parse()
}
