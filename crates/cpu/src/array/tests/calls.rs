//! What each public function promises about its arguments.

use warpfuse_plan::{
    BlockShape, DType, Descriptor, Error, ExternalPredictor, Frame, Layout, Predictor,
    WarpFusionSpec, with_element,
};

use super::{
    absolute, assert_refused, assert_same,
    case::{Case, twin_of},
    decode, descriptor, encode, typed, untyped,
};
use crate::{BlockPredictor, Code, PredictorTwin, compress, compress_into, decompress};

#[test]
fn a_frame_needs_exactly_its_length() {
    for case in (0..300).map(|seed| Case::new(seed, 5000)) {
        let Case { descriptor, tolerance, values, .. } = &case;
        let (frame, twin) = (encode(descriptor, tolerance, values), twin_of(descriptor.spec()));
        let into = |out: &mut _| {
            with_element!(case.dtype(), T => {
                compress_into(descriptor, tolerance, &typed::<T>(values), &Layout::Dense, twin, out)
            })
        };
        for len in [0, frame.len() / 2, frame.len() - 1] {
            let (needed, available) = (frame.len() as u64, len as u64);
            assert_eq!(into(&mut vec![0; len]), Err(Error::OutputTooSmall { needed, available }));
        }
        for n_spare in [0, 5000] {
            let mut out = vec![0xa5; 1 + frame.len() + n_spare];
            assert_eq!(into(&mut out[1..]), Ok(frame.len()));
            assert_same(&out[1..], &[&frame[..], &vec![0xa5; n_spare]].concat(), &case.to_string());
        }
    }
}

#[test]
fn a_buffer_must_fit_the_descriptor() {
    let (descriptor, tolerance) = (descriptor("f32/lorenzo2d", &[2, 3]), absolute(DType::F32, 0.1));
    let dense = &Layout::Dense;
    assert_refused(compress(&descriptor, &tolerance, &[0f64; 6], dense, None), "holds f64");
    assert_refused(compress(&descriptor, &tolerance, &[0f32; 5], dense, None), "has 5");

    let frame = encode(&descriptor, &tolerance, &[0; 6]);
    let frame = Frame::parse(&frame).unwrap();
    assert_refused(decompress(&frame, &mut [0f64; 6], dense, None), "holds f64");
    assert_refused(decompress(&frame, &mut [0f32; 7], dense, None), "has 7");
    let overlapping = Layout::Strided { offset: 0, strides: vec![2, 1] };
    assert_refused(decompress(&frame, &mut [0f32; 6], &overlapping, None), "overlap");
}

#[test]
fn a_twin_must_fit_the_predictor() {
    let external = |shape| Predictor::External(ExternalPredictor::new("pairs", 1, shape).unwrap());
    let spec = |predictor| WarpFusionSpec::new(DType::F32, predictor);
    let call = |predictor, twin| {
        let descriptor = Descriptor::new(spec(predictor), &[4]).unwrap();
        compress(&descriptor, &absolute(DType::F32, 0.1), &[0f32; 4], &Layout::Dense, twin)
    };
    let for_lines = twin_of(&spec(external(BlockShape::Line)));
    assert_refused(call(external(BlockShape::Line), None), "its twin was not given");
    assert_refused(call(external(BlockShape::Cube), for_lines), "made for Line blocks");
    assert_refused(call(Predictor::Lorenzo1D, for_lines), "takes no twin");
}

#[test]
fn a_flawed_predictor_has_no_twin() {
    struct Lossy;
    impl BlockPredictor for Lossy {
        fn forward<C: Code>(block: &mut [C]) {
            block[5] = block[5] >> 1;
        }
        fn inverse<C: Code>(block: &mut [C]) {
            block[5] = block[5] << 1;
        }
    }
    struct Backward;
    impl BlockPredictor for Backward {
        fn forward<C: Code>(block: &mut [C]) {
            block[0] = block[0].wrapping_sub(block[1]);
        }
        fn inverse<C: Code>(block: &mut [C]) {
            block[0] = block[0].wrapping_add(block[1]);
        }
    }
    assert_refused(PredictorTwin::of::<Lossy>(BlockShape::Square), "is not reversible");
    assert_refused(PredictorTwin::of::<Backward>(BlockShape::Cube), "is not causal");
}

#[test]
fn the_first_damaged_block_is_named() {
    let values: Vec<f32> = (0..1 << 20).map(|i| (i % 1000) as f32).collect();
    let descriptor = descriptor("f32/lorenzo1d", &[values.len()]);
    let mut bytes = encode(&descriptor, &absolute(DType::F32, 0.1), &untyped(&values));
    let frame = Frame::parse(&bytes).unwrap();
    let heads = [127, 128, 900].map(|i| frame.header().payload_at() + frame.payload(0..i).len());
    heads.iter().for_each(|head| bytes[head + 3] = 4);
    assert_refused(decode(&bytes), "block 127 has flags that are not allowed");
}
