//! cust's buffers and streams.

use cust::prelude::{DeviceBuffer, Stream, StreamFlags};
use warpfuse_runtime::{AsStream, Graph};

use super::{N_WORDS, Rig, When, assert_ramp, assert_words, ramp};

#[test]
#[ignore = "needs a GPU"]
fn buffers_and_slices_work_on_a_cust_stream() {
    let (rig, _context) = (Rig::new(), cust::quick_init().unwrap());
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    assert_eq!(stream.as_stream().unwrap().context(), &rig.context);

    let from = DeviceBuffer::from_slice(&ramp(0)).unwrap();
    let to = DeviceBuffer::<u32>::zeroed(N_WORDS + 2).unwrap();
    rig.add(&stream, When::Late, &from, 1, &mut to.index(1..N_WORDS + 1)).unwrap();
    assert_words(&to.as_host_vec().unwrap(), &[vec![0], ramp(1), vec![0]].concat());
}

#[test]
#[ignore = "needs a GPU"]
fn a_non_blocking_stream_is_ordered_with_custs_own_work() {
    let (rig, _context) = (Rig::new(), cust::quick_init().unwrap());
    let from = DeviceBuffer::from_slice(&ramp(0)).unwrap();
    let mut to = DeviceBuffer::<u32>::zeroed(N_WORDS).unwrap();
    rig.add(&rig.stream, When::Late, &from, 1, &mut to).unwrap();
    assert_words(&to.as_host_vec().unwrap(), &ramp(1));

    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    rig.add(&stream, When::Late, &from, 2, &mut to).unwrap();
    assert_ramp(&rig.stream, &to, 2);
}

#[test]
#[ignore = "needs a GPU"]
fn buffers_can_be_captured() {
    let (rig, _context) = (Rig::new(), cust::quick_init().unwrap());
    let from = DeviceBuffer::from_slice(&ramp(0)).unwrap();
    let mut to = DeviceBuffer::<u32>::zeroed(N_WORDS).unwrap();
    assert_words(&to.as_host_vec().unwrap(), &[0; N_WORDS]);
    let graph = Graph::capture(&rig.stream, || rig.add(&rig.stream, When::Now, &from, 1, &mut to));
    // SAFETY: both buffers outlive the replay, which the check waits for.
    unsafe { graph.unwrap().replay(&rig.stream) }.unwrap();
    assert_ramp(&rig.stream, &to, 1);
}
