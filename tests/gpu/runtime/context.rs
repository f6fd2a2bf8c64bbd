//! Contexts, streams, events and threads.

use std::ffi::c_void;
use std::time::Duration;
use std::{ptr, thread};

use libloading::Library;
use warpfuse_runtime::{Context, DeviceBuffer, Error, Event, Pool, StreamRef};

use super::{N_WORDS, Rig, When, assert_ramp, assert_refused};

/// A context that the caller made with the driver API. It is current on the thread that made it.
struct CallersContext {
    driver: Library,
    raw: *mut c_void,
}

impl CallersContext {
    fn new() -> Self {
        type Create = unsafe extern "C" fn(*mut *mut c_void, u32, i32) -> u32;
        assert!(Context::device_count().unwrap() > 0);
        let mut raw = ptr::null_mut();
        // SAFETY: the driver is loaded and started, and the signature is that of cuda.h.
        unsafe {
            let driver = Library::new("libcuda.so.1").unwrap();
            assert_eq!(driver.get::<Create>("cuCtxCreate_v2").unwrap()(&mut raw, 0, 0), 0);
            Self { driver, raw }
        }
    }
}

impl Drop for CallersContext {
    fn drop(&mut self) {
        type Destroy = unsafe extern "C" fn(*mut c_void) -> u32;
        // SAFETY: the context is ours, and what was made in it was declared later, so it is gone.
        unsafe { self.driver.get::<Destroy>("cuCtxDestroy_v2").unwrap()(self.raw) };
    }
}

fn current() -> Option<Context> {
    // SAFETY: these tests use a context only while it lives.
    unsafe { Context::current() }.ok()
}

#[test]
#[ignore = "needs a GPU"]
fn the_primary_context_describes_its_device() {
    let context = Context::new(0).unwrap();
    assert_eq!((context.ordinal(), &context), (0, &Context::new(0).unwrap()));
    let (memory, driver) = (context.memory_info().unwrap(), Context::driver_version().unwrap());
    assert!(driver.major >= 12 && driver.minor < 10, "{driver}");
    assert!(!context.name().is_empty());
    assert!(context.arch().capability() >= 70, "{}", context.arch());
    assert!((1..1000).contains(&context.sm_count()), "{}", context.sm_count());
    assert!((1 << 19..1 << 30).contains(&context.l2_bytes()), "{}", context.l2_bytes());
    assert!(context.shared_bytes_per_cta() >= 48 << 10);
    assert!(0 < memory.free_bytes && memory.free_bytes < memory.total_bytes, "{memory:?}");

    let beyond = Context::new(Context::device_count().unwrap());
    assert!(matches!(beyond, Err(Error::NoDevice { .. })), "{beyond:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_new_thread_needs_no_context_and_is_left_with_none() {
    let rig = Rig::new();
    let buffer = rig.ramp(3);
    let on_new_thread = thread::spawn(move || {
        rig.assert_works(&rig.stream);
        rig.assert_works(&StreamRef::legacy(&rig.context));
        assert_ramp(&rig.new_stream(), &buffer, 3);
        assert_eq!(current(), None);

        let entered = rig.context.enter().unwrap();
        rig.assert_works(&rig.stream);
        assert_eq!(current().as_ref(), Some(&rig.context));
        drop((entered, buffer, rig));
        assert_eq!(current(), None);
    });
    on_new_thread.join().unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn the_callers_context_is_used_and_stays_current() {
    let primary = Rig::new();
    // The second context may get the first one's address, but none of its modules.
    for _ in 0..2 {
        let callers = CallersContext::new();
        let own = Rig::in_context(current().unwrap());
        assert_eq!(own.context.as_raw(), callers.raw);
        assert_ne!(own.context, primary.context);
        own.assert_works(&own.stream);
        primary.assert_works(&primary.stream);
        assert_eq!(current().as_ref(), Some(&own.context));

        // SAFETY: the stream outlives the borrow.
        let adopted = unsafe { StreamRef::from_raw_alone(own.stream.as_raw()) }.unwrap();
        assert_eq!(adopted.context(), &own.context);

        let (from, mut to) = (own.ramp(0), own.ramp(0));
        own.add(&adopted, When::Late, &from, 1, &mut to).unwrap();
        own.context.synchronize().unwrap();
        assert!(own.stream.is_done().unwrap());
        assert_ramp(&own.stream, &to, 1);

        assert_refused(primary.stream.download_vec(&from), "the buffer belongs to");
        assert_refused(primary.add(&own.stream, When::Now, &from, 1, &mut to), "the kernel");
        assert_refused(Pool::new(&own.context).alloc::<u32>(&primary.stream, N_WORDS), "the pool");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_callers_streams_work_in_every_spelling() {
    let rig = Rig::new();
    let [null, legacy, per_thread] = [0, 1, 2].map(ptr::without_provenance_mut);
    for raw in [null, legacy, per_thread, rig.stream.as_raw()] {
        // SAFETY: each is a stream of the context, and outlives the borrow.
        let stream = unsafe { StreamRef::from_raw(&rig.context, raw) };
        rig.assert_works(&stream);
        assert_eq!(stream.is_blocking().unwrap(), raw != rig.stream.as_raw(), "{raw:?}");

        let (pool, from) = (Pool::new(&rig.context), rig.ramp(0));
        let mut to = pool.alloc(&stream, N_WORDS).unwrap();
        rig.add(&stream, When::Late, &from, 5, &mut to).unwrap();
        assert_ramp(&rig.new_stream(), &to.into_buffer(), 5);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn events_order_streams_and_measure_time() {
    let rig = Rig::new();
    let (other, from, mut to) = (rig.new_stream(), rig.ramp(0), rig.ramp(0));
    let [start, end] = [(); 2].map(|()| Event::timed(&rig.context).unwrap());
    start.record(&rig.stream).unwrap();
    rig.add(&rig.stream, When::Late, &from, 1, &mut to).unwrap();
    end.record(&rig.stream).unwrap();
    other.wait(&end).unwrap();
    assert_ramp(&other, &to, 1);
    assert!(end.is_done().unwrap());
    assert!(end.elapsed_since(&start).unwrap() > Duration::ZERO);
    assert_refused(end.elapsed_since(&Event::new(&rig.context).unwrap()), "timed");

    rig.add(&rig.stream, When::Late, &from, 2, &mut to).unwrap();
    other.wait_for(&rig.stream).unwrap();
    assert_ramp(&other, &to, 2);
}

#[test]
#[ignore = "needs a GPU"]
fn each_call_is_timed_by_its_own_work() {
    let rig = Rig::new();
    let (from, mut to, mut n_calls) = (rig.ramp(0), rig.ramp(0), 0);
    let times = rig.stream.time_calls(3, || {
        n_calls += 1;
        if n_calls == 1 { rig.add(&rig.stream, When::Late, &from, 1, &mut to) } else { Ok(()) }
    });
    let [busy, _, idle] = times.unwrap().try_into().unwrap();
    assert!(busy > idle, "{busy:?} against {idle:?}");
    assert!(rig.stream.is_done().unwrap());
    assert_ramp(&rig.stream, &to, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn every_handle_can_be_dropped_while_its_work_is_queued() {
    let (kept, rig) = (Rig::new(), Rig::new());
    let (pool, from, mut to) = (Pool::new(&rig.context), rig.ramp(0), kept.ramp(0));
    let mut between = pool.alloc(&rig.stream, N_WORDS).unwrap();
    rig.add(&rig.stream, When::Late, &from, 1, &mut between).unwrap();
    rig.add(&rig.stream, When::Late, &between, 2, &mut to).unwrap();
    kept.stream.wait_for(&rig.stream).unwrap();
    drop(between);
    drop((rig, from, pool));

    // These are likely to get the memory that was just freed.
    let idle = kept.new_stream();
    let _successors = [(); 2].map(|()| DeviceBuffer::<u32>::zeroed(&idle, N_WORDS).unwrap());
    assert_ramp(&kept.stream, &to, 3);
}
