//! A damaged frame gives an error or some values, and never a panic.

use fastrand::Rng;
use warpfuse_plan::{Error, Header};

use super::{assert_same, case::Case, decode, encode, reference};
use crate::float::Float;

/// Short frames of many kinds.
fn frames<F: Float>(n_frames: usize) -> impl Iterator<Item = (Vec<u8>, String)> {
    let frame =
        |case: Case<F>| (encode(&case.descriptor, &case.tolerance, &case.values), case.to_string());
    let frames = (0..).map(move |seed| frame(Case::new(seed, 1500)));
    frames.filter(|(frame, _)| (100..600).contains(&frame.len())).take(n_frames)
}

#[test]
fn a_cut_frame_is_truncated() {
    for (frame, case) in frames::<f32>(100) {
        for len in 0..frame.len() {
            let Err(Error::Truncated { needed, available }) = decode::<f32>(&frame[..len]) else {
                panic!("a cut at {len} went unseen: {case}");
            };
            assert!(
                available == len as u64 && (len + 1..=frame.len()).contains(&(needed as usize))
            );
        }
    }
}

/// In the payload, the twin must refuse exactly what the format forbids.
fn check_verdict<F: Float>(damaged: &[u8], context: impl Fn() -> String) {
    match (decode::<F>(damaged), reference::decode::<F>(damaged)) {
        (Ok(_), Some(_)) | (Err(Error::Corrupt(_)), None) => {}
        (Ok(_), None) => panic!("a damaged block was accepted: {}", context()),
        (Err(error), _) => panic!("{error}: {}", context()),
    }
}

#[test]
fn any_bit_may_be_flipped() {
    fn check<F: Float>() {
        for (mut frame, case) in frames::<F>(15) {
            let header = Header::parse(&frame).unwrap();
            let index = warpfuse_plan::header::len(&header.descriptor)..header.payload_at();
            for bit in 0..8 * frame.len() {
                frame[bit / 8] ^= 1 << (bit % 8);
                if bit / 8 >= index.end {
                    check_verdict::<F>(&frame, || format!("bit {bit}, {case}"));
                } else {
                    let is_refused = decode::<F>(&frame).is_err();
                    assert!(is_refused || !index.contains(&(bit / 8)), "bit {bit}, {case}");
                }
                frame[bit / 8] ^= 1 << (bit % 8);
            }
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn any_words_may_be_overwritten() {
    fn check<F: Float>(rng: &mut Rng) {
        for (frame, case) in frames::<F>(200) {
            let payload_at = Header::parse(&frame).unwrap().payload_at();
            for round in 0..50 {
                let mut damaged = frame.clone();
                for word in damaged[payload_at..].as_chunks_mut().0 {
                    if rng.u8(..20) == 0 {
                        let choices = [0, !0, rng.u32(..), rng.u32(..66), rng.u32(..8) << 16];
                        *word = rng.choice(choices).unwrap().to_le_bytes();
                    }
                }
                check_verdict::<F>(&damaged, || format!("round {round}, {case}"));
            }
        }
    }
    check::<f32>(&mut Rng::with_seed(1));
    check::<f64>(&mut Rng::with_seed(2));
}

#[test]
fn a_frame_may_lie_anywhere_among_other_bytes() {
    for (frame, case) in frames::<f64>(100) {
        let buffer = [&[0xff][..], &frame, &[0xff; 200]].concat();
        assert_same(&decode::<f64>(&buffer[1..]).unwrap(), &decode(&frame).unwrap(), &case);
    }
}
