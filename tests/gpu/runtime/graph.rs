//! Capturing and replaying graphs.

use std::panic::{self, AssertUnwindSafe};

use warpfuse_runtime::{DeviceBuffer, Error, Graph, PinnedBuffer, Pool, StreamRef};

use super::{N_WORDS, Rig, When, assert_ramp, assert_refused, ramp};

#[test]
#[ignore = "needs a GPU"]
fn captured_work_runs_only_when_replayed() {
    let rig = Rig::new();
    let (pool, stream, other) = (Pool::new(&rig.context), &rig.stream, rig.new_stream());
    let mut total = rig.ramp(0);
    let mut guard = pool.alloc(stream, N_WORDS).unwrap();
    let mut buffer = pool.alloc(stream, N_WORDS).unwrap().into_buffer();
    let graph = Graph::capture(stream, || {
        assert!(stream.is_capturing()?);
        stream.fill_u32(&mut guard, 9)?;
        rig.add(stream, When::Now, &total, 1, &mut guard)?;
        rig.add(stream, When::Late, &guard, 2, &mut buffer)?;
        stream.copy(&buffer, &mut total)
    })
    .unwrap();
    assert!(!stream.is_capturing().unwrap());
    assert_ramp(stream, &total, 0);

    // SAFETY: all three buffers outlive the replays, which each check waits for.
    let replay = |stream| unsafe { graph.replay(stream) }.unwrap();
    replay(stream);
    assert_ramp(stream, &total, 3);
    replay(&other);
    replay(&other);
    drop(graph);
    assert_ramp(&other, &total, 9);
    assert_ramp(stream, &buffer, 9);
}

#[test]
#[ignore = "needs a GPU"]
fn a_raw_stream_can_be_adopted_while_it_is_capturing() {
    let rig = Rig::new();
    let (from, mut to) = (rig.ramp(0), rig.ramp(0));
    let graph = Graph::capture(&rig.stream, || {
        // SAFETY: the stream outlives the borrow.
        let adopted = unsafe { StreamRef::from_raw_alone(rig.stream.as_raw()) }?;
        rig.add(&adopted, When::Now, &from, 1, &mut to)
    });
    // SAFETY: both buffers outlive the replay, which the check waits for.
    unsafe { graph.unwrap().replay(&rig.stream) }.unwrap();
    assert_ramp(&rig.stream, &to, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_that_fails_leaves_the_stream_usable() {
    let rig = Rig::new();
    let (pool, stream) = (Pool::new(&rig.context), &rig.stream);

    assert_refused(Graph::capture(stream, || pool.alloc::<u8>(stream, 1).map(drop)), "capturing");
    rig.assert_works(stream);

    let ignored_failure = Graph::capture(stream, || {
        assert!(stream.synchronize().is_err());
        Ok(())
    });
    let failed = matches!(ignored_failure, Err(Error::Driver { call: "cuStreamEndCapture", .. }));
    assert!(failed, "{ignored_failure:?}");
    rig.assert_works(stream);

    let unwinding = || Graph::capture::<Error>(stream, || panic::resume_unwind(Box::new(())));
    assert!(panic::catch_unwind(AssertUnwindSafe(unwinding)).is_err());
    rig.assert_works(stream);
}

#[test]
#[ignore = "needs a GPU"]
fn memory_that_is_dropped_during_a_capture_outlasts_its_work_and_spares_the_capture() {
    let rig = Rig::new();
    let (other, from) = (rig.new_stream(), rig.ramp(0));
    let (mut to, mut captured) = (rig.ramp(0), rig.ramp(0));
    let graph = Graph::capture(&rig.stream, || {
        rig.add(&rig.stream, When::Now, &from, 1, &mut captured)?;

        let on_device = DeviceBuffer::from_slice(&other, &ramp(5))?;
        rig.add(&other, When::Late, &on_device, 1, &mut to)?;
        drop(on_device);
        assert!(other.is_done()?);

        let pinned = PinnedBuffer::<u32>::zeroed(&rig.context, 1)?;
        rig.add(&other, When::Late, &from, 2, &mut to)?;
        drop(pinned);
        assert!(other.is_done()?);
        Ok::<_, Error>(())
    });
    // SAFETY: both buffers outlive the replay, which the check waits for.
    unsafe { graph.unwrap().replay(&rig.stream) }.unwrap();
    assert_ramp(&rig.stream, &captured, 1);
    assert_ramp(&other, &to, 2);
}
