//! What the caches are keyed by, how requests are counted, and the cap.

use std::fs::{self, File};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use warpfuse_runtime::{Arch, Compiler, DiskCache};

use crate::process::{Answer, Home};
use crate::{SM_80, SM_90, compiler, counts, kernel};

fn store(cache: &DiskCache, source: &str) {
    let compiler = Compiler::builder().disk_cache(Some(cache.clone())).cross(SM_80).unwrap();
    compiler.build(source, &[], &[]).unwrap();
    assert_eq!(counts(&compiler), [0, 0, 0, 1]);
}

/// The kernels in the cache, most recently used first.
fn names(cache: &DiskCache) -> Vec<String> {
    cache.list().unwrap().into_iter().flat_map(|entry| entry.kernels).collect()
}

fn total_bytes(cache: &DiskCache) -> u64 {
    fs::read_dir(cache.dir()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

/// Makes every entry a minute older, so that no test depends on the clock's resolution.
fn age(cache: &DiskCache) {
    for entry in cache.list().unwrap() {
        let earlier = entry.last_used - Duration::from_secs(60);
        File::open(entry.path).unwrap().set_modified(earlier).unwrap();
    }
}

#[test]
fn every_part_of_a_request_is_in_the_key() {
    let mut compiler = compiler(SM_80);
    let (one, two) = (&kernel("keyed_1"), &kernel("keyed_2"));
    let requests = [
        (one, ("a.cuh", ""), "-DA", SM_80),
        (two, ("a.cuh", ""), "-DA", SM_80),
        (one, ("b.cuh", ""), "-DA", SM_80),
        (one, ("a.cuh", " "), "-DA", SM_80),
        (one, ("a.cuh", ""), "-DB", SM_80),
        (one, ("a.cuh", ""), "-DA", SM_90),
        (one, ("a.cuh", ""), "-DA", Arch::compute(80)),
    ];
    for expected in [[0, 0, 0, 7], [0, 7, 0, 7]] {
        for (source, header, option, target) in requests {
            compiler.retarget(target).build(source, &[header], &[option]).unwrap();
        }
        assert_eq!(counts(&compiler), expected);
    }
}

#[test]
fn threads_with_their_own_compilers_compile_a_key_once() {
    let (source, start) = (kernel("contended"), Barrier::new(8));
    let compilers = [(); 8].map(|()| compiler(SM_80));
    let binaries = thread::scope(|scope| {
        let build = |compiler: &Compiler| {
            start.wait();
            compiler.build(&source, &[], &[]).unwrap()
        };
        let threads = compilers.each_ref().map(|compiler| scope.spawn(move || build(compiler)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(binaries.iter().all(|binary| Arc::ptr_eq(binary, &binaries[0])));

    let mut all_counts = compilers.each_ref().map(counts);
    all_counts.sort();
    assert_eq!(all_counts[0], [0, 0, 0, 1]);
    assert_eq!(all_counts[1..], [[0, 1, 0, 0]; 7]);
}

#[test]
fn clones_share_their_counts() {
    let compiler = compiler(SM_80);
    for _ in 0..3 {
        compiler.clone().build(&kernel("cloned"), &[], &[]).unwrap();
    }
    assert_eq!(counts(&compiler), [0, 2, 0, 1]);
}

#[test]
fn the_cap_evicts_the_least_recently_used() {
    let home = Home::new();
    let cache = home.cache();
    assert_eq!(home.process().answer(), Answer::Compiled);
    for name in ["older", "newer"] {
        age(&cache);
        store(&cache, &kernel(name));
    }
    age(&cache);
    assert_eq!(home.process().answer(), Answer::FromDisk);
    assert_eq!(names(&cache), ["answer", "newer", "older"]);

    age(&cache);
    let cache = cache.clone().with_max_bytes(total_bytes(&cache) + 500);
    store(&cache, &kernel("final"));
    assert_eq!(names(&cache), ["final", "answer", "newer"]);
    assert!(total_bytes(&cache) <= cache.max_bytes());
}

#[test]
fn an_entry_larger_than_the_cap_evicts_only_itself() {
    let home = Home::new();
    let cache = home.cache().with_max_bytes(20_000);
    store(&cache, &kernel("small"));
    age(&cache);
    store(&cache, &format!("__device__ int table[10000] = {{1}}; {}", kernel("large")));
    assert_eq!(names(&cache), ["small"]);
}

#[test]
fn listing_and_clearing_leave_other_files_alone() {
    let home = Home::new();
    let cache = home.cache();
    assert_eq!((names(&cache).len(), cache.clear().unwrap()), (0, 0));
    assert!(home.is_empty());

    store(&cache, &kernel("listed"));
    let other = cache.dir().join("notes.txt");
    fs::write(&other, "mine").unwrap();
    let [entry] = &cache.list().unwrap()[..] else { panic!("{:?}", cache.list()) };
    assert_eq!((entry.arch, &entry.kernels[..]), (SM_80, &["listed".to_owned()][..]));
    assert_eq!(entry.nvrtc_version, compiler(SM_80).nvrtc().unwrap().0);
    assert_eq!(entry.size_bytes, fs::metadata(&entry.path).unwrap().len());

    assert_eq!(cache.clear().unwrap(), 1);
    let left: Vec<_> = fs::read_dir(cache.dir()).unwrap().map(|f| f.unwrap().path()).collect();
    assert_eq!(left, [other]);
}
