//! Mutated column frames that pass the host's checks, and so reach the kernels.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use warpfuse::Error;
use warpfuse_codegen::column::{Call, Executor, Geometry, Kernel};
use warpfuse_plan::column::schedule::Schedule;
use warpfuse_plan::column::{Column, Encoding};

use super::workloads::{COMMON, OTHERS};
use super::{Case, Host, random};
use crate::mutation::mutate;

/// A mutant that would take more memory is passed over.
const MAX_DECODING_BYTES: u64 = 1 << 20;
/// The size of a frame's header, and of each of its nodes.
const RECORD_BYTES: usize = 32;

/// For each seed, a mutant of a random tree.
pub fn cases(seeds: Range<u64>) -> Vec<Case> {
    let case = |seed| {
        let original = random::cases(seed..seed + 1).remove(0);
        let tree = mutant(&mut Rng::with_seed(seed), &original.tree, |_| true);
        let output_offset = original.output_offset.next_multiple_of(tree.ty().size());
        Case { has_one_result: is_in_order(&tree), tree, output_offset, ..original }
    };
    seeds.map(case).collect()
}

/// Trees that between them read every kind of content that a kernel must bound.
pub fn specialised_originals() -> Vec<Host> {
    let workloads = [&COMMON[2], &COMMON[4], &COMMON[7], &OTHERS[0], &OTHERS[1]];
    workloads.map(|workload| workload.tree(20_000)).into()
}

/// For each seed, a mutant that needs only the kernels of one of [`specialised_originals`].
pub fn specialised_cases(seeds: Range<u64>) -> Vec<Case> {
    let originals = specialised_originals();
    let case = |seed| {
        let rng = &mut Rng::with_seed(seed);
        let original = rng.choice(&originals).unwrap();
        let tree = mutant(rng, original, |tree| kernels(tree) == kernels(original));
        Case { has_one_result: is_in_order(&tree), ..tree.into() }
    };
    seeds.map(case).collect()
}

/// Makes a few changes to the tree's frame, each of which leaves a tree that `suits`.
fn mutant(rng: &mut Rng, original: &Host, suits: impl Fn(&Host) -> bool) -> Host {
    let (mut tree, mut n_changes) = (original.clone(), rng.u8(1..=4));
    while n_changes > 0 {
        let mut frame = Column::from(tree.clone()).to_frame().unwrap();
        let part = some_part(rng, &frame);
        mutate(rng, &mut frame[part]);
        let Ok(column) = Column::from_frame(&frame) else { continue };
        let changed = column.values().try_map(&mut |bytes| Ok::<_, Error>(bytes.to_vec())).unwrap();
        if column.decoding_bytes() <= MAX_DECODING_BYTES && changed != tree && suits(&changed) {
            (tree, n_changes) = (changed, n_changes - 1);
        }
    }
    tree
}

/// A buffer, or more often a record of the head, since few changes to those pass.
fn some_part(rng: &mut Rng, frame: &[u8]) -> Range<usize> {
    let (column, frame_len) = Column::from_head(frame).unwrap();
    let buffers = column.values().buffers();
    match rng.choice(&buffers) {
        Some(buffer) if rng.u8(..4) == 0 => buffer.start as usize..buffer.end as usize,
        _ => {
            let head_len = buffers.first().map_or(frame_len, |buffer| buffer.start) as usize;
            let start = RECORD_BYTES * rng.usize(..head_len / RECORD_BYTES);
            start..start + RECORD_BYTES
        }
    }
}

fn kernels(tree: &Host) -> BTreeSet<Kernel> {
    let (schedule, _) = Schedule::preview(tree).unwrap();
    let call = Call::new(&schedule, Executor::Specialised, Geometry::default()).unwrap();
    call.all_launches().iter().map(|launch| launch.kernel.clone()).collect()
}

/// Whether all run ends and patch indices strictly increase.
fn is_in_order(node: &Host) -> bool {
    let increase = |positions: &Host| {
        let bytes = warpfuse_cpu::column::decode_bytes(positions).unwrap();
        bytes.chunks(positions.ty().size()).is_sorted_by(|a, b| a.iter().rev().lt(b.iter().rev()))
    };
    let own = match node.encoding() {
        Encoding::RunEnd { ends: positions, .. } | Encoding::Patched { indices: positions, .. } => {
            increase(positions)
        }
        _ => true,
    };
    own && node.encoding().children().into_iter().all(is_in_order)
}
