//! The pool: reuse, its limit, and order between streams.

use std::thread;

use warpfuse_runtime::{DeviceSlice, Error, Pool, Result};

use super::{N_BYTES, N_WORDS, Rig, When, assert_ramp, ramp};

const MIB: usize = 1 << 20;

/// Reserved and in-use bytes.
fn bytes(pool: &Pool) -> (usize, usize) {
    (pool.stats().reserved_bytes, pool.stats().in_use_bytes)
}

/// A pool with room for one ramp, so that every request gets the same block.
fn one_block_pool(rig: &Rig) -> Pool {
    let pool = Pool::new(&rig.context);
    pool.set_limit(Some(N_BYTES));
    pool
}

#[track_caller]
fn assert_out_of_memory<T: std::fmt::Debug>(result: Result<T>) {
    assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn repeated_requests_reach_the_driver_once() {
    let Rig { context, stream, .. } = Rig::new();
    let pool = Pool::new(&context);
    for round in 0..10 {
        let guards =
            [MIB - round, MIB, 4 * MIB, 0].map(|len| pool.alloc::<u8>(&stream, len).unwrap());
        assert_eq!(guards.each_ref().map(DeviceSlice::len), [MIB - round, MIB, 4 * MIB, 0]);
        assert_ne!(guards[0].device_ptr(), guards[1].device_ptr());
        assert_eq!(bytes(&pool), (6 * MIB, 6 * MIB));
    }
    let stats = pool.stats();
    assert_eq!((stats.driver_allocations, stats.reuses), (3, 27));
    assert_eq!(bytes(&pool), (6 * MIB, 0));
}

#[test]
#[ignore = "needs a GPU"]
fn trimming_frees_only_idle_blocks() {
    let Rig { context, stream, .. } = Rig::new();
    let pool = Pool::new(&context);
    let [kept, idle @ ..] = [(); 4].map(|()| pool.alloc::<u8>(&stream, MIB).unwrap());
    drop(idle);
    assert_eq!([3 * MIB, 3 * MIB, 0].map(|limit| pool.trim(limit)), [MIB, 0, 2 * MIB]);
    assert_eq!(bytes(&pool), (MIB, MIB));

    pool.set_limit(Some(0));
    drop(kept);
    assert_eq!((bytes(&pool), pool.stats().peak_reserved_bytes), ((0, 0), 4 * MIB));
}

#[test]
#[ignore = "needs a GPU"]
fn the_limit_holds_and_idle_blocks_make_room() {
    let Rig { context, stream, .. } = Rig::new();
    let pool = Pool::new(&context);
    pool.set_limit(Some(4 * MIB));
    assert_eq!(pool.limit(), Some(4 * MIB));

    let held = pool.alloc::<u8>(&stream, 3 * MIB).unwrap();
    assert_out_of_memory(pool.alloc::<u8>(&stream, MIB + 1));
    drop((pool.alloc::<u8>(&stream, MIB).unwrap(), held));
    assert_out_of_memory(pool.alloc::<u8>(&stream, 4 * MIB + 1));
    assert_eq!(bytes(&pool), (4 * MIB, 0));

    let _all = pool.alloc::<u8>(&stream, 4 * MIB).unwrap();
    assert_eq!((bytes(&pool), pool.stats().peak_reserved_bytes), ((4 * MIB, 4 * MIB), 4 * MIB));
}

#[test]
#[ignore = "needs a GPU"]
fn a_request_larger_than_the_device_loses_nothing() {
    let rig = Rig::new();
    let (pool, stream) = (Pool::new(&rig.context), &rig.stream);
    let mut held = pool.alloc(stream, N_WORDS).unwrap();
    stream.upload(&ramp(1), &mut held).unwrap();

    let total_bytes = rig.context.memory_info().unwrap().total_bytes;
    assert_out_of_memory(pool.alloc::<u8>(stream, 2 * total_bytes));
    assert_out_of_memory(pool.alloc::<u64>(stream, usize::MAX));
    assert_eq!(bytes(&pool), (N_BYTES, N_BYTES));

    let mut next = pool.alloc(stream, N_WORDS).unwrap();
    rig.add(stream, When::Now, &held, 1, &mut next).unwrap();
    assert_ramp(stream, &next, 2);
}

#[test]
#[ignore = "needs a GPU"]
fn a_block_is_reused_only_behind_its_last_reader() {
    let rig = Rig::new();
    let (pool, next_stream, third) = (one_block_pool(&rig), rig.new_stream(), rig.new_stream());
    let mut to = rig.ramp(0);
    let cases = [(&rig.stream, false), (&third, false), (&rig.stream, true), (&third, true)];
    for (amount, (reader, as_buffer)) in (1..).zip(cases) {
        let mut guard = pool.alloc(&rig.stream, N_WORDS).unwrap();
        rig.stream.upload(&ramp(0), &mut guard).unwrap();
        if as_buffer {
            rig.add(reader, When::Late, &guard.into_buffer(), amount, &mut to).unwrap();
        } else {
            rig.add(reader, When::Late, &guard, amount, &mut to).unwrap();
            drop(guard);
        }
        let mut next = pool.alloc::<u32>(&next_stream, N_WORDS).unwrap();
        next_stream.fill_bytes(&mut next, 0xff).unwrap();
        assert_ramp(reader, &to, amount);
    }
    assert_eq!(pool.stats().driver_allocations, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_use_on_another_stream_sees_the_earlier_write() {
    let rig = Rig::new();
    let (pool, other, from) = (one_block_pool(&rig), rig.new_stream(), rig.ramp(0));
    let mut guard = pool.alloc(&rig.stream, N_WORDS).unwrap();
    rig.add(&rig.stream, When::Late, &from, 1, &mut guard).unwrap();
    assert_ramp(&other, &guard, 1);
    rig.add(&other, When::Late, &from, 2, &mut guard).unwrap();
    assert_ramp(&rig.stream, &guard, 2);

    rig.add(&rig.stream, When::Late, &from, 3, &mut guard).unwrap();
    let mut buffer = guard.into_buffer();
    drop(pool);
    assert_ramp(&other, &buffer, 3);
    rig.add(&other, When::Late, &from, 4, &mut buffer).unwrap();
    assert_ramp(&rig.stream, &buffer, 4);
}

#[test]
#[ignore = "needs a GPU"]
fn eight_threads_of_a_thousand_calls_keep_the_pool_flat() {
    let rig = Rig::new();
    let pool = Pool::new(&rig.context);
    pool.set_limit(Some(8 * N_BYTES));
    let add_2000_to = |start| {
        let (stream, mut total) = (rig.new_stream(), rig.ramp(start));
        for _ in 0..1000 {
            let mut scratch = pool.alloc(&stream, N_WORDS).unwrap();
            rig.add(&stream, When::Now, &total, 1, &mut scratch).unwrap();
            rig.add(&stream, When::Now, &scratch, 1, &mut total).unwrap();
        }
        assert_ramp(&stream, &total, start + 2000);
    };
    thread::scope(|scope| {
        for index in 0..8 {
            scope.spawn(move || add_2000_to(index << 20));
        }
    });
    let stats = pool.stats();
    assert!(stats.driver_allocations <= 8, "{stats:?}");
    assert_eq!((stats.driver_allocations + stats.reuses, stats.in_use_bytes), (8000, 0));
}
