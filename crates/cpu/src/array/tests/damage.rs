//! A damaged frame gives an error or some values, and never a panic.

use fastrand::Rng;
use warpfuse_plan::{Error, Guarantee, Header, block::HEAD_OUTER};

use super::{assert_same, case::Case, decode, descriptor, reference};

/// Short frames of many kinds.
fn frames(n_frames: usize) -> impl Iterator<Item = (Vec<u8>, String)> {
    let cases = (0..).map(|seed| Case::new(seed, 1500));
    let frames = cases.map(|case| (case.frame(), case.to_string()));
    frames.filter(|(frame, _)| (100..600).contains(&frame.len())).take(n_frames)
}

#[test]
fn a_cut_frame_is_truncated() {
    for (frame, case) in frames(100) {
        for len in 0..frame.len() {
            let Err(Error::Truncated { needed, available }) = decode(&frame[..len]) else {
                panic!("a cut at {len} went unseen: {case}");
            };
            assert!(
                available == len as u64 && (len + 1..=frame.len()).contains(&(needed as usize))
            );
        }
    }
}

/// In the payload, the twin must refuse exactly what the format forbids. It must decode the rest as
/// the format says too, unless that leaves it open, as it does for a wrong *outer* flag or for
/// clamping a NaN. It leaves nothing open for a transform.
pub fn check_verdict(damaged: &[u8], context: impl Fn() -> String) {
    match (decode(damaged), reference::decode(damaged)) {
        (Ok(found), Some(expected)) => {
            let header = Header::parse(damaged).unwrap();
            let Guarantee { bound, extremes, .. } = header.guarantee;
            let spec = header.descriptor.spec();
            let is_narrow = spec.dtype().size() == 2;
            let is_defined = match spec.is_pointwise() {
                true => !is_narrow || extremes.is_none(),
                false => {
                    bound == 0.0 || is_narrow && extremes.is_none() || !spec.dtype().is_float()
                }
            };
            if is_defined || spec.predictor().is_transform() {
                assert_same(&found, &expected, &context());
            }
        }
        (Err(Error::Corrupt(_)), None) => {}
        (Ok(_), None) => panic!("a damaged block was accepted: {}", context()),
        (Err(error), _) => panic!("{error}: {}", context()),
    }
}

#[test]
fn any_bit_may_be_flipped() {
    for (mut frame, case) in frames(24) {
        let header = Header::parse(&frame).unwrap();
        let index = header.index_at()..header.payload_at();
        for bit in 0..8 * frame.len() {
            frame[bit / 8] ^= 1 << (bit % 8);
            if bit / 8 >= index.end {
                check_verdict(&frame, || format!("bit {bit}, {case}"));
            } else {
                let is_refused = decode(&frame).is_err();
                assert!(is_refused || !index.contains(&(bit / 8)), "bit {bit}, {case}");
            }
            frame[bit / 8] ^= 1 << (bit % 8);
        }
    }
}

#[test]
fn any_words_may_be_overwritten() {
    let rng = &mut Rng::with_seed(1);
    for (frame, case) in frames(600) {
        let payload_at = Header::parse(&frame).unwrap().payload_at();
        for round in 0..50 {
            let mut damaged = frame.clone();
            for word in damaged[payload_at..].as_chunks_mut().0 {
                if rng.u8(..20) == 0 {
                    let choices = [0, !0, rng.u32(..), rng.u32(..66), rng.u32(..1024) << 16];
                    *word = rng.choice(choices).unwrap().to_le_bytes();
                }
            }
            check_verdict(&damaged, || format!("round {round}, {case}"));
        }
    }
}

/// No encoder writes a code past that of the greatest float, but all decoders give it one value.
#[test]
fn any_code_has_the_formats_value() {
    for (spec, n_bits) in [("f32/none", 32), ("f64/none", 64)] {
        let least = 1u64 << (n_bits - 1);
        let magnitudes = (0..n_bits - 1).flat_map(|bit| [1 << bit, least - (1 << bit)]);
        for code in magnitudes.flat_map(|code| [code, code.wrapping_neg()]).chain([least]) {
            for bound in [1e-310, 1e-42, 0.05, 1e30, 1e300] {
                let block = [&HEAD_OUTER.to_le_bytes(), &code.to_le_bytes()[..n_bits / 8]].concat();
                let guarantee = Guarantee { bound, ..Guarantee::default() };
                let header = Header::new(descriptor(spec, &[32]), guarantee, block.len());
                let mut frame = [&vec![0; header.payload_at()][..], &block].concat();
                header.write_with_index(&[block.len() as u16 / 4], &mut frame);
                let (found, expected) =
                    (decode(&frame).unwrap(), reference::decode(&frame).unwrap());
                assert_same(&found, &expected, &format!("{spec} at {bound}: code {code:#x}"));
            }
        }
    }
}

#[test]
fn a_frame_may_lie_anywhere_among_other_bytes() {
    for (frame, case) in frames(100) {
        let buffer = [&[0xff][..], &frame, &[0xff; 200]].concat();
        assert_same(&decode(&buffer[1..]).unwrap(), &decode(&frame).unwrap(), &case);
    }
}
