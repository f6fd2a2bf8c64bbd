//! Markers, fills and extremes in `.wf` files, however their arrays are cut into segments.

use std::io::Cursor;

use warpfuse::{
    Bound::{Absolute, Relative},
    Device, Options,
    file::{ArrayInfo, Reader, Writer},
};

const SHAPE: [usize; 2] = [90, 130];
const SEGMENT_LENS: [usize; 3] = [0, 20_000, usize::MAX];

/// Waves from `least` to `greatest`, which they reach, with runs of each of `markers`.
fn field(least: f32, greatest: f32, markers: &[f32]) -> Vec<f32> {
    let wave = |i: usize| (0.5 + 0.52 * (i as f32 / 700.0).sin()).clamp(0.0, 1.0);
    let value =
        |i| markers.get(i / 40 % 31).copied().unwrap_or(least + (greatest - least) * wave(i));
    (0..SHAPE[0] * SHAPE[1]).map(value).collect()
}

/// What the values decode to, which is checked against the bound and against a region of the file.
fn round_trip(values: &[f32], options: &Options, segment_len: usize) -> (Vec<f32>, ArrayInfo) {
    let (device, mut writer) =
        (Device::cpu(), Writer::new(Vec::new()).unwrap().with_segment_len(segment_len));
    writer.write_array(&device, "a", values, &SHAPE, options).unwrap();
    let mut reader = Reader::new(Cursor::new(writer.finish().unwrap())).unwrap();
    let decoded: Vec<f32> = reader.read_array(&device, "a", u64::MAX).unwrap();
    let rows: Vec<f32> = reader.read_region(&device, "a", &[35..70, 0..130]).unwrap();
    assert!(rows == decoded[35 * 130..70 * 130]);
    let array = reader.array("a").unwrap().clone();
    let error = |(&x, &y): (&f32, &f32)| (f64::from(x) - f64::from(y)).abs();
    assert!(values.iter().zip(&decoded).all(|pair| error(pair) <= array.absolute_bound()));
    (decoded, array)
}

#[test]
fn markers_and_extremes_are_exact_under_any_bound() {
    let fields: [(f32, f32, &[f32]); _] = [
        (0.0, 1.0, &[]),
        (-2.0, 30.0, &[-1e10]),
        (-2.0, 30.0, &[-9999.0, -8888.0, 1e20]),
        (-8000.0, 6000.0, &[-9999.0]),
        (0.0, 1e5, &[-9999.0, -8888.0]),
    ];
    for (least, greatest, markers) in fields {
        let values = field(least, greatest, markers);
        let ranged = Options::new(Relative(1e-3)).with_range(-500.0, 500.0);
        for options in [Absolute(1e-3), Absolute(1.0), Relative(1e-3)]
            .map(Options::new)
            .iter()
            .chain([&ranged])
        {
            for segment_len in SEGMENT_LENS {
                let (decoded, _) = round_trip(&values, options, segment_len);
                for (&x, &y) in values.iter().zip(&decoded) {
                    let holds = if least < x && x < greatest {
                        (least..=greatest).contains(&y)
                    } else {
                        x == y
                    };
                    assert!(holds, "{x} became {y} with {options:?} in {segment_len} bytes");
                }
            }
        }
    }
}

#[test]
fn far_markers_do_not_set_the_bound() {
    let values = field(-2.0, 30.0, &[-9999.0, 9.96921e36]);
    assert_eq!(warpfuse::value_range(&values, None).unwrap(), Some((-2.0, 30.0)));
    for segment_len in SEGMENT_LENS {
        let (_, array) = round_trip(&values, &Options::new(Relative(1e-3)), segment_len);
        assert_eq!(array.absolute_bound(), Relative(1e-3).resolve(Some((-2.0, 30.0))));
    }
}

#[test]
fn each_fill_is_kept_and_nothing_becomes_one() {
    let (fills, values) =
        ([0.0, 7.0, -9999.0], field(-1.0, 9.0, &[0.0, 7.0, -9999.0, 0.004, 7.003]));
    let options = fills.into_iter().fold(Options::new(Absolute(0.01)), Options::with_fill);
    for segment_len in SEGMENT_LENS {
        let (decoded, array) = round_trip(&values, &options, segment_len);
        assert_eq!(array.fills(), fills);
        let fill = |&x: &f32| fills.contains(&x.into()).then_some(x);
        assert!(values.iter().map(fill).eq(decoded.iter().map(fill)));
    }
}

#[test]
fn fifty_round_trips_stay_within_one_bound() {
    let (original, options) = (field(-3.7, 41.3, &[-9999.0]), Options::new(Relative(1e-3)));
    for segment_len in SEGMENT_LENS {
        let (first, _) = round_trip(&original, &options, segment_len);
        let last =
            (1..50).fold(first.clone(), |values, _| round_trip(&values, &options, segment_len).0);
        assert!(last == first, "in {segment_len} bytes");
    }
}
