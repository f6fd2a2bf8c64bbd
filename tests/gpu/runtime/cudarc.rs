//! cudarc's slices and streams.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use warpfuse_runtime::{AsStream, Graph};

use super::{N_WORDS, Rig, When, assert_ramp, assert_words, ramp};

/// cudarc keeps no events while this is its only stream.
fn default_stream() -> Arc<CudaStream> {
    CudaContext::new(0).unwrap().default_stream()
}

/// Two streams, between which cudarc keeps events. `new_stream` would synchronise the context.
fn tracked_streams() -> [Arc<CudaStream>; 2] {
    let default = default_stream();
    let streams = [(); 2].map(|()| default.fork().unwrap());
    assert!(default.context().is_managing_stream_synchronization());
    streams
}

#[test]
#[ignore = "needs a GPU"]
fn slices_and_views_work_on_their_own_stream() {
    let (rig, [tracked, _]) = (Rig::new(), tracked_streams());
    for stream in [default_stream(), tracked] {
        assert_eq!(stream.as_stream().unwrap().context(), &rig.context);
        let from = stream.clone_htod(&[vec![0; 3], ramp(0)].concat()).unwrap();
        let mut to = stream.alloc_zeros::<u32>(N_WORDS + 2).unwrap();
        rig.add(&stream, When::Late, &from.slice(3..), 1, &mut to.slice_mut(1..=N_WORDS)).unwrap();
        assert_words(&stream.clone_dtoh(&to).unwrap(), &[vec![0], ramp(1), vec![0]].concat());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_waits_for_our_work_on_any_stream() {
    let (rig, [home, other], default) = (Rig::new(), tracked_streams(), default_stream());
    for (home, next) in [(&default, &default), (&home, &home), (&home, &other)] {
        let mut from = home.clone_htod(&ramp(0)).unwrap();
        let mut to = home.alloc_zeros::<u32>(N_WORDS).unwrap();
        rig.add(&rig.stream, When::Late, &from, 1, &mut to).unwrap();
        assert_words(&next.clone_dtoh(&to).unwrap(), &ramp(1));

        rig.add(&rig.stream, When::Late, &from, 2, &mut to).unwrap();
        next.memset_zeros(&mut from).unwrap();
        assert_ramp(&rig.stream, &to, 2);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn we_wait_for_a_write_that_cudarc_queued_on_another_stream() {
    let (rig, [home, other]) = (Rig::new(), tracked_streams());
    let (from, mut to) = (rig.ramp(0), home.alloc_zeros::<u32>(N_WORDS).unwrap());
    let mut between = other.alloc_zeros::<u32>(N_WORDS).unwrap();
    rig.add(&other, When::Late, &from, 1, &mut between).unwrap();
    other.memcpy_dtod(&between, &mut to).unwrap();
    assert_ramp(&rig.stream, &to, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_dropped_slice_is_reused_only_behind_our_work() {
    let (rig, [tracked, _]) = (Rig::new(), tracked_streams());
    for home in [default_stream(), tracked] {
        let (from, mut to) = (home.clone_htod(&ramp(0)).unwrap(), rig.ramp(0));
        rig.add(&rig.stream, When::Late, &from, 1, &mut to).unwrap();
        drop(from);
        let _successor = home.alloc_zeros::<u32>(N_WORDS).unwrap();
        assert_ramp(&rig.stream, &to, 1);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn slices_can_be_captured_while_cudarc_keeps_events() {
    let (rig, [stream, _]) = (Rig::new(), tracked_streams());
    let from = stream.clone_htod(&ramp(0)).unwrap();
    let mut to = stream.alloc_zeros::<u32>(N_WORDS).unwrap();
    let graph = Graph::capture(&stream, || rig.add(&stream, When::Now, &from, 1, &mut to)).unwrap();
    // SAFETY: both slices outlive the replay, which the download waits for.
    unsafe { graph.replay(&stream) }.unwrap();
    assert_words(&stream.clone_dtoh(&to).unwrap(), &ramp(1));
}
