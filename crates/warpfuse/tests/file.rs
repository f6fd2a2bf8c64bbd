//! `.wf` files through the public API.

use std::io::{self, Cursor};

use warpfuse::{
    Bound, Device, Error, FrameInfo, Options, Predictor, Result,
    file::{FormatError, Order, Reader, Writer},
};

const NO_LIMIT: u64 = u64::MAX;

/// Waves on a slope, so that no part has the range of the whole.
fn field(n_values: usize) -> Vec<f32> {
    (0..n_values).map(|i| (i as f32 / 9.0).sin() + i as f32 / 500.0).collect()
}

fn write(values: &[f32], shape: &[usize], options: &Options, segment_len: usize) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap().with_segment_len(segment_len);
    writer.write_array(&Device::cpu(), "a", values, shape, options).unwrap();
    writer.finish().unwrap()
}

fn read(file: &[u8]) -> Result<Vec<f32>> {
    Reader::new(Cursor::new(file))?.read_array(&Device::cpu(), "a", NO_LIMIT)
}

#[test]
fn segments_decode_to_what_one_frame_does_but_for_their_own_extremes() {
    let shapes: [&[usize]; 9] = [
        &[],
        &[0],
        &[3, 0, 5],
        &[1025],
        &[2, 9001],
        &[9001, 2],
        &[17, 33, 70],
        &[4, 4, 2049],
        &[2, 5, 1, 41, 43],
    ];
    let device = Device::cpu();
    let auto = Options::new(Bound::Relative(1e-3));
    let forced = Predictor::BUILT_IN.iter().map(|each| auto.clone().with_predictor(each.clone()));
    for options in forced.chain([auto.clone()]) {
        for shape in shapes {
            let values = field(shape.iter().product::<usize>());
            let frame = device.compress(&values, shape, &options).unwrap();
            let info = FrameInfo::read(&frame).unwrap();
            let (spec, bound) = (info.descriptor().spec(), info.bound());
            let mut expected = vec![0f32; values.len()];
            device.decompress_into(&frame, &mut expected).unwrap();
            for segment_len in [0, 20_000, usize::MAX] {
                let decoded = read(&write(&values, shape, &options, segment_len)).unwrap();
                // A segment's extremes move the values next to them toward their originals. Under a
                // transform they can move a whole block's values.
                let is_between = |i: usize| {
                    let (x, y) = (values[i], expected[i]);
                    match spec.predictor().is_transform() {
                        true => f64::from(decoded[i] - x).abs() <= bound,
                        false => (x.min(y)..=x.max(y)).contains(&decoded[i]),
                    }
                };
                let holds = match segment_len {
                    usize::MAX => decoded == expected,
                    _ => decoded.len() == values.len() && (0..values.len()).all(is_between),
                };
                assert!(holds, "{shape:?} in {segment_len} bytes, {options:?}");
            }
        }
    }
}

#[test]
fn a_layer_larger_than_a_segment_still_streams() {
    const SEGMENT_VALUES: usize = 4096;
    let (device, options) = (Device::cpu(), Options::new(Bound::Lossless));
    for shape in [[8, 96, 112], [8, 8, 5000], [1, 2, 50_000]] {
        let mut writer = Writer::new(Vec::new()).unwrap().with_segment_len(8 * SEGMENT_VALUES);
        let source = |first, run: &mut [f64]| {
            run.iter_mut().zip(first..).for_each(|(value, i)| *value = i as f64);
            Ok(())
        };
        writer.write_array_with(&device, "a", &shape, Order::RowMajor, &options, source).unwrap();

        let mut reader = Reader::new(Cursor::new(writer.finish().unwrap())).unwrap();
        let mut n_values = 0;
        let sink = |first, run: &[f64]| {
            assert!(run.iter().zip(first..).all(|(&value, i)| value == i as f64));
            n_values += run.len();
            Ok(())
        };
        reader.read_array_with(&device, "a", sink).unwrap();
        assert_eq!(n_values, shape.iter().product::<usize>());
        assert!(reader.entries()[0].segments.len() >= n_values.div_ceil(SEGMENT_VALUES));
    }
}

#[test]
fn the_predictor_is_the_sampled_one_however_the_array_is_cut() {
    let (values, shape) = (field(24 * 50 * 70), [24, 50, 70]);
    for options in [Options::default(), Options::new(Bound::Relative(1e-3))] {
        let best = options.best_predictor(&values, &shape).unwrap();
        for segment_len in [20_000, usize::MAX] {
            let file = write(&values, &shape, &options, segment_len);
            let first = Reader::new(Cursor::new(file)).unwrap().spec("a").unwrap();
            assert_eq!(first.unwrap().predictor(), &best);
        }
        assert!(options.best_predictor(&values[1..], &shape).is_err());
    }
}

#[test]
fn a_supplied_range_gives_files_and_frames_one_bound() {
    let (values, relative) = (field(3000), Options::new(Bound::Relative(0.01)));
    let options = relative.clone().with_range(-25.0, 25.0);
    let reader = Reader::new(Cursor::new(write(&values, &[3000], &options, 0))).unwrap();
    let array = reader.array("a").unwrap();
    assert!((0.499_999..=0.5).contains(&array.absolute_bound()));
    assert_eq!(array.relative_bound(), Some(0.01));
    let frame = warpfuse::compress(&values[..10], &[10], &options).unwrap();
    assert_eq!(warpfuse::FrameInfo::read(&frame).unwrap().bound(), array.absolute_bound());
    for (min, max) in [(1.0, 0.0), (0.0, f64::INFINITY), (f64::NAN, 1.0)] {
        assert!(
            warpfuse::compress(&values, &[3000], &relative.clone().with_range(min, max)).is_err()
        );
    }
}

#[test]
fn keeps_names_attributes_and_descriptions() {
    let device = Device::cpu();
    let mut writer = Writer::new(Vec::new()).unwrap();
    writer.attributes_mut().insert("schema".into(), vec![0, 255]);
    let options = Options::new(Bound::Relative(0.25)).with_fill(-999.0);
    let attributes = writer.write_array(&device, "t°", &[1f32, -999., 9.], &[3], &options).unwrap();
    attributes.insert("units".into(), "K".into());
    let ones = |_, run: &mut [f64]| {
        run.fill(1.0);
        Ok(())
    };
    writer.write_array_with(&device, "", &[2, 3], Order::ColumnMajor, &options, ones).unwrap();

    let mut reader = Reader::new(Cursor::new(writer.finish().unwrap())).unwrap();
    assert_eq!(reader.attributes()["schema"], [0, 255]);
    assert_eq!(reader.entries().iter().map(|entry| &entry.name).collect::<Vec<_>>(), ["t°", ""]);
    assert_eq!(reader.entry("t°").unwrap().attributes["units"], b"K");
    let first = reader.array("t°").unwrap();
    assert_eq!((first.relative_bound(), first.fills()), (Some(0.25), vec![-999.0]));
    assert!((1.999_999..=2.0).contains(&first.absolute_bound()));
    let second = reader.array("").unwrap();
    assert_eq!((second.shape(), second.order()), (&[2, 3][..], Order::ColumnMajor));
    assert_eq!(reader.layout("").unwrap().to_string(), "2x3 f64 in Fortran order");
    assert_eq!(reader.read_array::<f64>(&device, "", 48).unwrap(), [1.0; 6]);

    let mut refusal = |name, max_len| reader.read_array::<f64>(&device, name, max_len).unwrap_err();
    assert_eq!(refusal("", 47).to_string(), "decoding takes 48 bytes; the limit is 47");
    assert_eq!(refusal("t°", NO_LIMIT).to_string(), "\"t°\" holds f32, not f64");
    assert_eq!(refusal("b", NO_LIMIT).to_string(), "the file has no entry named \"b\"");
}

#[test]
fn a_refused_array_costs_nothing_but_a_failed_one_ends_the_file() {
    let (device, options) = (Device::cpu(), Options::new(Bound::Lossless));
    let mut writer = Writer::new(Vec::new()).unwrap();
    writer.write_array(&device, "a", &[1f32], &[1], &options).unwrap();
    assert!(writer.write_array(&device, "a", &[2f32], &[1], &options).is_err());
    assert!(writer.write_array(&device, "b", &[2f32], &[2], &options).is_err());
    assert_eq!(read(&writer.finish().unwrap()).unwrap(), [1.0]);

    let mut writer = Writer::new(Vec::new()).unwrap();
    let failing = |_, _: &mut [f32]| Err(io::Error::other("unplugged"));
    let failed = writer.write_array_with(&device, "a", &[1], Order::RowMajor, &options, failing);
    assert_eq!(failed.unwrap_err().to_string(), "unplugged");
    assert!(writer.finish().is_err());
}

#[test]
fn adds_little_to_a_frame() {
    let (values, shape) = (field(41 * 64 * 64), [41, 64, 64]);
    let options = Options::new(Bound::Relative(1e-3)).with_predictor(Predictor::Adaptive3D);
    let frame = Device::cpu().compress(&values, &shape, &options).unwrap();
    let file = write(&values, &shape, &options, usize::MAX);
    assert!(file[8..].starts_with(&frame));
    assert!(file.len() <= frame.len() + 80 + frame.len() / 4096, "{}", file.len() - frame.len());
}

#[test]
fn every_cut_and_every_flipped_bit_is_an_error() {
    let options = Options::new(Bound::Absolute(0.01));
    // One file has several segments in one page, and the other several pages.
    let small = write(&field(1100), &[1100], &options, 0);
    let large = write(&field(20_000), &[20_000], &Options::new(Bound::Lossless), 20_000);
    assert!(large.len() > 2 << 14);
    for (mut file, step) in [(small, 1), (large, 61)] {
        let is_refused = |file: &[u8]| matches!(read(file), Err(Error::Format(_)));
        assert!(read(&file).is_ok());
        assert!(is_refused(&[&file[..], &[0]].concat()));
        assert!(is_refused(&file.repeat(2)));
        for len in 0..file.len() {
            assert!(is_refused(&file[..len]), "cut at {len}");
        }
        let (n_bits, envelope_bits) = (8 * file.len(), 8 * 100);
        for bit in (0..n_bits).step_by(step).chain(n_bits - envelope_bits..n_bits) {
            file[bit / 8] ^= 1 << (bit % 8);
            assert!(is_refused(&file), "bit {bit} flipped");
            file[bit / 8] ^= 1 << (bit % 8);
        }
    }
}

#[test]
fn damage_in_one_array_leaves_the_others_readable() {
    let (device, options) = (Device::cpu(), Options::new(Bound::Lossless));
    let values = field(20_000);
    let mut writer = Writer::new(Vec::new()).unwrap();
    for name in ["a", "b"] {
        writer.write_array(&device, name, &values, &[values.len()], &options).unwrap();
    }
    let mut file = writer.finish().unwrap();
    file[20_000] ^= 1;
    assert!(read(&file).unwrap_err().to_string().contains("bytes 16384 to 32768 fail"));
    let mut reader = Reader::new(Cursor::new(file)).unwrap();
    assert_eq!(reader.read_array::<f32>(&device, "b", NO_LIMIT).unwrap(), values);
}

#[test]
fn tells_foreign_and_newer_files_apart() {
    let refusal = |file: &[u8]| match read(file) {
        Err(Error::Format(error)) => error,
        other => panic!("{other:?}"),
    };
    assert_eq!(refusal(b"\x93NUMPY\x01\x00"), FormatError::Foreign);
    assert_eq!(refusal(b"WFUS\x02\0\0\0"), FormatError::Unsupported("file version 2".into()));
    assert_eq!(refusal(b"WFUS\x01\0\0\0"), FormatError::Truncated(8));
}

/// Convolutions, points and low-rank factors.
#[test]
fn short_axes_cost_a_file_no_more_than_a_frame() {
    let mut rng = fastrand::Rng::with_seed(1);
    let values =
        Vec::from_iter((0..64 * 64 * 36).map(|_| warpfuse::bf16::from_f64(rng.f64() - rng.f64())));
    for shape in [&[128, 128, 3, 3][..], &[73_728, 2], &[9216, 16], &[192, 3, 16, 16]] {
        let (options, mut writer) = (Options::default(), Writer::new(Vec::new()).unwrap());
        writer.write_array(&Device::cpu(), "", &values, shape, &options).unwrap();
        let sizes = [
            writer.finish().unwrap().len(),
            warpfuse::compress(&values, shape, &options).unwrap().len(),
        ];
        assert!(sizes.iter().all(|&len| 148 * len < 200 * values.len()), "{shape:?}: {sizes:?}");
    }
}
