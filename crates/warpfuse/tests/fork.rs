//! A forked child can compress. This is a program of its own, so that nothing else has run in it.

#![cfg(target_os = "linux")]

use rayon::prelude::*;
use warpfuse::Options;

#[test]
fn a_child_works_after_the_program_has_started_rayon_itself() {
    let values: Vec<i32> = (0..1 << 22).into_par_iter().collect();
    let round_trip = || {
        let frame = warpfuse::compress(&values, &[values.len()], &Options::default())?;
        warpfuse::decompress::<i32>(&frame).map(|decoded| decoded.values == values)
    };
    let mut status = -1;
    // SAFETY: the child makes only the calls under test, and exits without unwinding.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(120);
                libc::_exit(i32::from(!matches!(round_trip(), Ok(true))))
            }
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    assert_eq!(status, 0);
}
