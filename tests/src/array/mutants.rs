//! Mutated frames, on which a back end must agree with the CPU twin.

use std::ops::Range;

use bytemuck::{cast_slice, zeroed_vec};
use fastrand::Rng;
use warpfuse::Predictor::{Adaptive1D, Adaptive2D, Adaptive3D, Transform2D, Transform3D};
use warpfuse::{Bound, Coder, DType, Descriptor, Device, Error, Options, Predictor, Result};
use warpfuse_plan::with_element;
use warpfuse_plan::{Frame, Header, Layout, Tiling, header};

use super::{Backend, Number, lossless::wide_blocks, varied};
use crate::mutation::mutate;

/// The arrays whose frames are mutated. Whatever a header comes to say, its frame is decoded as one
/// of these, so only their kernels are compiled.
pub fn descriptors() -> Vec<Descriptor> {
    let of = |frame: &Vec<u8>| Header::parse(frame).unwrap().descriptor;
    let mut descriptors = Vec::from_iter(originals().iter().map(of));
    descriptors.dedup();
    descriptors
}

fn descriptor_of((dtype, shape, options): (DType, &[usize], Options)) -> Descriptor {
    bounded(dtype, options).descriptor(dtype, shape).unwrap()
}

fn bounded(dtype: DType, options: Options) -> Options {
    match options.bound() {
        Bound::Lossless if dtype.is_float() => options.with_bound(Bound::Absolute(0.05)),
        _ => options,
    }
}

fn specimens() -> [(DType, &'static [usize], Options); 16] {
    let with = |predictor, coder| Options::default().with_predictor(predictor).with_coder(coder);
    let pointwise = |absolute| Options::new(Bound::Pointwise { fraction: 0.01, absolute });
    [
        (DType::F32, &[2500, 3], pointwise(0.0)),
        (DType::F64, &[7500], pointwise(0.001)),
        (DType::F16, &[7500], pointwise(0.0)),
        (DType::I16, &[7500], Options::new(Bound::Absolute(2.0))),
        (DType::F32, &[9, 14, 35], with(Adaptive3D, Coder::Fast)),
        (DType::F32, &[70, 90], with(Adaptive2D, Coder::Tight)),
        // More blocks than one entry of the index has.
        (DType::F32, &[4400], with(Adaptive1D, Coder::Tight).with_elems_per_lane(4)),
        (DType::F64, &[70, 90], with(Adaptive2D, Coder::Fast)),
        (DType::BF16, &[9, 14, 35], with(Adaptive3D, Coder::Fast)),
        (DType::F32, &[18, 32, 35], with(Transform3D, Coder::Max)),
        (DType::F64, &[100, 200], with(Transform2D, Coder::Max)),
        (DType::F16, &[18, 32, 35], with(Transform3D, Coder::Max)),
        (DType::BF16, &[640, 64], with(Adaptive2D, Coder::Fast)),
        (DType::I8, &[42_002], with(Adaptive1D, Coder::Fast)),
        (DType::F8E5M2, &[42_002], with(Adaptive1D, Coder::Fast)),
        (DType::I64, &[7500], with(Predictor::None, Coder::Tight)),
    ]
}

/// Decodes a mutant for each seed, and a third of them only in a box. A failure lists its seeds.
pub fn check(backend: &impl Backend, seeds: Range<u64>) {
    let originals = originals();
    let (mut n_accepted, mut failures) = (0, Vec::new());
    for seed in seeds.clone() {
        let rng = &mut Rng::with_seed(seed);
        let original = Frame::parse(rng.choice(&originals).unwrap()).unwrap();
        let (descriptor, frame) = (&original.header().descriptor, mutant(rng, &original));
        let ranges = (rng.u8(..3) == 0).then(|| some_box(rng, descriptor.shape()));
        let (spec, ranges) = (descriptor.spec(), ranges.as_deref());
        match with_element!(spec.dtype(), T => compare::<T>(backend, descriptor, &frame, ranges)) {
            Ok(is_accepted) => n_accepted += usize::from(is_accepted),
            Err(why) => failures.push(format!("seed {seed}, {spec}, box {ranges:?}: {why}")),
        }
    }
    let (n_failures, n_frames) = (failures.len(), seeds.count());
    assert!(
        n_failures == 0,
        "{n_failures} failures:\n{}",
        failures[..n_failures.min(20)].join("\n")
    );
    println!("{n_accepted} of {n_frames} mutated array frames were accepted");
    assert!((n_frames / 8..n_frames * 7 / 8).contains(&n_accepted), "one verdict is hardly tried");
}

/// The frames of the specimens, lossless, with a bound, and with optional fields in their headers.
fn originals() -> Vec<Vec<u8>> {
    let frames = specimens().map(|(dtype, shape, options)| {
        let descriptor = descriptor_of((dtype, shape, options.clone()));
        let exact = options.with_fill(dtype.value_of(dtype.nearest_bits(127.0)));
        let bounded = bounded(dtype, exact.clone());
        // A transform has no lossless frames.
        let is_transform = descriptor.spec().predictor().is_transform();
        let finest = if is_transform { exact.with_bound(Bound::Absolute(1e-3)) } else { exact };
        [finest, bounded.clone(), bounded.with_exact_extremes().with_fill(3.0)].map(|options| {
            with_element!(dtype, T => {
                let is_wide = dtype.size() < 4 && descriptor.n_values() > 40_000;
                let values = if is_wide { wide_blocks::<T>(shape) } else { varied(&descriptor) };
                warpfuse::compress(&values, shape, &options).unwrap()
            })
        })
    });
    frames.concat()
}

/// Most damage is to blocks. The index is then written for them, or it would be all that is checked.
fn mutant(rng: &mut Rng, original: &Frame) -> Vec<u8> {
    let Header { descriptor, guarantee, .. } = original.header().clone();
    let (n_blocks, header_len) = (Tiling::of(&descriptor).n_blocks(), original.header().index_at());
    let mut blocks: Vec<_> =
        (0..n_blocks).map(|at| original.payload(at..at + 1).to_vec()).collect();
    for _ in 0..rng.u8(1..=3) {
        let (idx, other) = (rng.usize(..n_blocks), rng.usize(..n_blocks));
        let n_words = blocks[idx].len() / 4;
        match rng.u8(..16) {
            0 => blocks[idx] = blocks[other].clone(),
            1 => blocks[idx].resize(4 * n_words.saturating_add_signed(rng.isize(-3..=3)), 0),
            2 => blocks[idx].resize(4 * rng.usize(..=2 * n_words + 2), rng.u8(..)),
            // A wide block ends with what describes it.
            3..6 => mutate(rng, &mut blocks[idx][4 * n_words.saturating_sub(10)..]),
            _ => mutate(rng, &mut blocks[idx]),
        }
    }

    let (payload, sizes) = (blocks.concat(), blocks.iter().map(|block| (block.len() / 4) as u16));
    let header = Header::new(descriptor, guarantee, payload.len());
    let mut frame = [vec![0; header.payload_at()], payload].concat();
    header.write_with_index(&sizes.collect::<Vec<_>>(), &mut frame);
    match rng.u8(..24) {
        0 => mutate(rng, &mut frame[..header_len]),
        1 | 2 => mutate(rng, &mut frame[header_len..header.payload_at()]),
        // Any code, on any grid.
        3..=5 => frame[header::BOUND_AT..][..8].copy_from_slice(&any_bound(rng).to_le_bytes()),
        6 => frame.truncate(rng.usize(header_len..=frame.len())),
        _ => {}
    }
    frame
}

fn any_bound(rng: &mut Rng) -> f64 {
    let greatest_exponent = [20, 150, 1023][rng.usize(..3)];
    (1.0 + rng.f64()) * 2f64.powi(rng.i32(-greatest_exponent..greatest_exponent))
}

fn some_box(rng: &mut Rng, shape: &[usize]) -> Vec<Range<usize>> {
    let range = |&extent: &usize| rng.usize(..extent / 2)..rng.usize(extent / 2..=extent);
    shape.iter().map(range).collect()
}

/// Whether the frame was accepted, or how the back end differs from the CPU.
fn compare<T: Number>(
    backend: &impl Backend,
    descriptor: &Descriptor,
    frame: &[u8],
    ranges: Option<&[Range<usize>]>,
) -> std::result::Result<bool, String> {
    let found = decode::<T>(backend, descriptor, frame, ranges);
    let expected = match Frame::parse(frame) {
        Ok(parsed) if parsed.header().descriptor == *descriptor => {
            decode::<T>(&Device::cpu(), descriptor, frame, ranges).map_err(|why| why.to_string())
        }
        Ok(_) => Err("it is another array".into()),
        // For a box, a GPU looks at only the entries of the index that it needs.
        Err(_) if ranges.is_some() && found.is_ok() => return Ok(true),
        Err(why) => Err(why.to_string()),
    };
    match (found, expected) {
        (Err(Error::Codec(_)), Err(_)) => Ok(false),
        (Err(error @ Error::Codec(_)), Ok(_)) => Err(format!("the CPU accepts it, but: {error}")),
        (Err(error), _) => panic!("the device failed on {descriptor:?}: {error}"),
        (Ok(_), Err(why)) => Err(format!("it passed, but: {why}")),
        (Ok(found), Ok(expected)) => {
            let bytes = cast_slice::<T, u8>(&found).iter().zip(cast_slice::<T, u8>(&expected));
            if cast_slice::<T, u8>(&found) == cast_slice::<T, u8>(&expected) {
                return Ok(true);
            }
            let idx = bytes.take_while(|(a, b)| a == b).count() / size_of::<T>();
            Err(format!("value {idx} is {:?}, not {:?}", found[idx], expected[idx]))
        }
    }
}

fn decode<T: Number>(
    backend: &impl Backend,
    descriptor: &Descriptor,
    frame: &[u8],
    ranges: Option<&[Range<usize>]>,
) -> Result<Vec<T>> {
    let in_box = |ranges: &[Range<usize>]| ranges.iter().map(Range::len).product();
    let mut values = zeroed_vec(ranges.map_or(descriptor.n_values(), in_box));
    match ranges {
        None => backend.decompress(descriptor, frame, &mut values, &Layout::Dense)?,
        Some(at) => {
            backend.decompress_region(descriptor, frame, at, &mut values, &Layout::Dense)?
        }
    }
    Ok(values)
}
