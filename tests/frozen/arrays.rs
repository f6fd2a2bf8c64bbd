//! How the frames and the files of arrays were made.

use warpfuse::Bound::{Absolute, Lossless, Pointwise, Relative};
use warpfuse::Coder::{Fast, Max, Tight};
use warpfuse::DType::*;
use warpfuse::Predictor::{self, *};
use warpfuse::file::{NewArray, Order, Writer};
use warpfuse::{
    ArrayView, Bound, Coder, DType, Device, Geometry, Memory, Options, StoredType, bf16,
};
use warpfuse_plan::with_element;
use warpfuse_tests::array::lossless::{bell, wide_blocks};
use warpfuse_tests::array::{Case, Number, smooth, transform::resolved, varied};

use crate::{Archive, interleaved};

/// Each has enough blocks for all the kinds that `varied` makes, and clips some.
const LINE: &[usize] = &[7400];
const SQUARE: &[usize] = &[40, 110];
const CUBE: &[usize] = &[10, 12, 26];
const PLANE: &[usize] = &[70, 200];
const LARGE_CUBE: &[usize] = &[19, 21, 26];

pub fn archives() -> Vec<Archive> {
    let small = |n| options(Absolute(0.05), Lorenzo1D, Fast).with_elems_per_lane(n);
    let fenced = |predictor| {
        options(Absolute(0.3), predictor, Tight)
            .with_exact_extremes()
            .with_fill(0.0)
            .with_fill(-3.0)
    };
    let exact = |predictor, coder| Options::default().with_predictor(predictor).with_coder(coder);
    let pointwise = |absolute| Pointwise { fraction: 0.02, absolute };
    let external = interleaved::register().unwrap();
    let frames: [(_, _, &[usize], _); _] = [
        ("f32-adaptive3d", F32, CUBE, options(Absolute(0.05), Adaptive3D, Fast)),
        ("f32-adaptive2d-tight", F32, SQUARE, options(Absolute(0.05), Adaptive2D, Tight)),
        ("f32-lossless", F32, SQUARE, options(Lossless, Adaptive2D, Fast)),
        ("f32-external", F32, &[1500], options(Absolute(0.05), external, Fast)),
        ("f32-relative", F32, &[3, 1, 20, 30], options(Relative(1e-3), Lorenzo2D, Fast)),
        ("f32-blocks-of-32", F32, &[1200], small(1)),
        ("f32-blocks-of-256-tight", F32, &[2000], small(8).with_coder(Tight)),
        ("f32-scalar", F32, &[], Options::default()),
        ("f32-empty", F32, &[0, 3], Options::default()),
        ("f32-extremes", F32, CUBE, options(Relative(1e-3), Adaptive3D, Fast)),
        ("f64-extremes-and-fills", F64, SQUARE, fenced(Adaptive2D)),
        ("f16-extremes-and-fills", F16, LINE, fenced(Adaptive1D)),
        ("f64-adaptive3d", F64, CUBE, options(Absolute(1e-12), Adaptive3D, Fast)),
        ("f64-lorenzo3d-tight", F64, CUBE, options(Absolute(0.05), Lorenzo3D, Tight)),
        ("f16-adaptive2d", F16, SQUARE, options(Absolute(0.05), Adaptive2D, Fast)),
        ("bf16-lossless-tight", BF16, LINE, options(Lossless, Adaptive1D, Tight)),
        ("bf16-lorenzo3d", BF16, CUBE, options(Absolute(0.3), Lorenzo3D, Fast)),
        ("f32-transform3d", F32, LARGE_CUBE, options(Absolute(0.05), Transform3D, Max)),
        ("f32-transform2d", F32, PLANE, fenced(Transform2D)),
        ("f64-transform3d", F64, LARGE_CUBE, fenced(Transform3D)),
        ("f64-transform2d", F64, PLANE, options(Absolute(1e-3), Transform2D, Max)),
        ("f16-transform2d", F16, PLANE, options(Absolute(0.3), Transform2D, Max)),
        ("bf16-transform3d", BF16, LARGE_CUBE, options(Absolute(0.6), Transform3D, Max)),
        ("u8-adaptive3d", U8, CUBE, options(Lossless, Adaptive3D, Fast)),
        ("i8-lorenzo1d-tight", I8, &[2049], options(Lossless, Lorenzo1D, Tight)),
        ("u16-lorenzo2d", U16, SQUARE, options(Lossless, Lorenzo2D, Fast)),
        ("i16-adaptive1d", I16, &[2049], options(Lossless, Adaptive1D, Fast)),
        ("u32-none", U32, &[2049], options(Lossless, Predictor::None, Fast)),
        ("i32-adaptive3d-tight", I32, CUBE, options(Lossless, Adaptive3D, Tight)),
        ("u64-adaptive2d", U64, SQUARE, options(Lossless, Adaptive2D, Fast)),
        ("i64-none-tight", I64, &[2049], options(Lossless, Predictor::None, Tight)),
        ("bool-adaptive2d", Bool, SQUARE, exact(Adaptive2D, Fast)),
        ("f8_e4m3-adaptive1d", F8E4M3, LINE, exact(Adaptive1D, Fast)),
        ("f8_e4m3fnuz-adaptive2d-tight", F8E4M3Fnuz, SQUARE, exact(Adaptive2D, Tight)),
        ("f8_e4m3ieee-lorenzo2d", F8E4M3Ieee, SQUARE, exact(Lorenzo2D, Fast)),
        ("f8_e4m3b11fnuz-none", F8E4M3B11Fnuz, &[2049], exact(Predictor::None, Fast)),
        ("f8_e5m2-adaptive3d-tight", F8E5M2, CUBE, exact(Adaptive3D, Tight).with_fill(128.0)),
        ("f8_e5m2fnuz-lorenzo1d", F8E5M2Fnuz, &[2049], exact(Lorenzo1D, Fast)),
        ("f8_e8m0-adaptive1d", F8E8M0, &[2049], exact(Adaptive1D, Fast)),
        ("f32-pointwise", F32, CUBE, options(pointwise(0.0), Adaptive3D, Fast)),
        ("f64-pointwise-or-absolute", F64, SQUARE, fenced(Adaptive2D).with_bound(pointwise(0.3))),
        ("f16-pointwise", F16, LINE, options(pointwise(0.0), Adaptive1D, Tight)),
        ("bf16-pointwise-or-absolute", BF16, LINE, options(pointwise(0.1), Lorenzo1D, Fast)),
        ("u8-bounded", U8, SQUARE, options(Absolute(3.0), Adaptive2D, Fast)),
        ("i64-relative", I64, LINE, options(Relative(1e-17), Adaptive1D, Tight)),
        ("f32-components", F32, &[35, 40, 3], options(Absolute(0.05), Adaptive2D, Fast)),
        ("f8_e3m4-lorenzo3d-tight", F8E3M4, CUBE, exact(Lorenzo3D, Tight)),
    ];
    let frames = frames.map(|(name, dtype, shape, options)| {
        (format!("{name}.wfar"), frame(dtype, shape, options))
    });
    let lossless = [
        ("bf16-wide", wide::<bf16>(&[42_002], exact(Adaptive1D, Fast))),
        ("f8_e5m2-wide-tight", wide::<warpfuse::F8E5M2>(&[650, 64], exact(Adaptive2D, Tight))),
        ("i8-wide", wide::<i8>(&[10, 16, 70], exact(Adaptive3D, Fast))),
        ("f32-forms-tight", forms(exact(Adaptive1D, Tight))),
    ];
    let frames =
        frames.into_iter().chain(lossless.map(|(name, frame)| (format!("{name}.wfar"), frame)));
    let files = [
        ("one-array.wf".into(), one_array()),
        ("segments.wf".into(), segments()),
        ("markers.wf".into(), markers()),
        ("choices.wf".into(), choices()),
        ("meanings.wf".into(), meanings()),
        ("c64.wfar".into(), frame_with_meaning("c64", &[50, 50], Absolute(0.05))),
        ("datetime.wfar".into(), frame_with_meaning("datetime64[10ms]", &[2500], Lossless)),
    ];
    frames.chain(files.map(|(name, file)| (name, file.unwrap()))).collect()
}

fn options(bound: Bound, predictor: Predictor, coder: Coder) -> Options {
    Options::new(bound).with_predictor(predictor).with_coder(coder).with_fill(127.0)
}

/// A frame that was seen to keep its bound.
fn frame(dtype: DType, shape: &[usize], options: Options) -> Vec<u8> {
    let descriptor = options.descriptor(dtype, shape).unwrap();
    with_element!(dtype, T => {
        let case = Case::new(&varied::<T>(&descriptor), shape, options.bound());
        case.with(|_| options).check(&Device::cpu()).frame
    })
}

fn wide<T: Number>(shape: &[usize], options: Options) -> Vec<u8> {
    Case::new(&wide_blocks::<T>(shape), shape, Lossless)
        .with(|_| options)
        .check(&Device::cpu())
        .frame
}

/// Blocks with each form, origin and mask.
fn forms(options: Options) -> Vec<u8> {
    let value = |(idx, x): (usize, f64)| match (idx / 1024, f32::from(bf16::from_f64(x))) {
        (0, x) => x,
        (1, x) => x.max(0.0),
        (2, x) => x * f32::from(idx % 3 == 0),
        (3, x) => (20.0 * x).round(),
        (4, x) => 1000.0 + 4.0 * (10.0 * x).round(),
        (5, x) => (3.0 * x * x).floor(),
        (6, x) => {
            if idx % 100 < 40 {
                -9999.0
            } else {
                x
            }
        }
        _ => (idx * idx % 251) as f32,
    };
    let values = Vec::from_iter(bell(8000).enumerate().map(value));
    Case::line(&values, Lossless).with(|_| options).check(&Device::cpu()).frame
}

fn one_array() -> warpfuse::Result<Vec<u8>> {
    let (mut writer, options) = (Writer::new(Vec::new())?, Options::new(Absolute(0.5)));
    writer.write_array(&Device::cpu(), "", &smooth::<f32>(&[20, 40]), &[20, 40], &options)?;
    writer.finish()
}

/// A view of 2,500 values of 8 bytes, whose type has this name.
fn view<'a>(name: &str, shape: &[usize], values: &'a [u64]) -> warpfuse::Result<ArrayView<'a>> {
    let geometry = Geometry::new(shape.to_vec(), Option::None)?;
    ArrayView::new(StoredType::named(name), geometry, Memory::Host(bytemuck::cast_slice(values)))
}

fn pairs() -> Vec<u64> {
    bytemuck::pod_collect_to_vec(&smooth::<f32>(&[50, 50, 2]))
}

fn frame_with_meaning(name: &str, shape: &[usize], bound: Bound) -> warpfuse::Result<Vec<u8>> {
    Device::cpu().compress_view(&view(name, shape, &pairs())?, &Options::new(bound))
}

/// Complex numbers under a pointwise bound, in segments that cut their rows, and times.
fn meanings() -> warpfuse::Result<Vec<u8>> {
    let (values, mut writer) = (pairs(), Writer::new(Vec::new())?.with_segment_len(8192));
    let pointwise = Options::new(Pointwise { fraction: 0.02, absolute: 0.0 }).with_components(2);
    let arrays = [
        NewArray::of_view("wave", &view("c64", &[50, 50], &values)?, pointwise)?,
        NewArray::of_view("lags", &view("timedelta64[D]", &[2500], &values)?, Options::default())?,
    ];
    writer.write_arrays(&Device::cpu(), &arrays, |_| Ok(()))?;
    writer.finish()
}

/// Segments with extremes of their own, undeclared markers, and several fills.
fn markers() -> warpfuse::Result<Vec<u8>> {
    let (shape, mut writer) = ([40, 70], Writer::new(Vec::new())?.with_segment_len(4096));
    let mut field = smooth::<f32>(&shape);
    for (at, marker) in [(100, -9999.0), (900, 1e20), (1500, 0.0), (2000, 127.0)] {
        field[at..at + 150].fill(marker);
    }
    let options = options(Relative(1e-2), Adaptive2D, Fast).with_fill(0.0);
    writer.write_array(&Device::cpu(), "field", &field, &shape, &options)?;
    writer.finish()
}

/// Segments for which `max` chose differently: waves, and then terraces.
fn choices() -> warpfuse::Result<Vec<u8>> {
    let (shape, mut writer) = ([32, 32, 48], Writer::new(Vec::new())?.with_segment_len(96 << 10));
    let mut field = resolved::<f32>(shape);
    field[16 * 32 * 48..].iter_mut().for_each(|value| *value = (*value / 50.0).floor());
    let options = Options::new(Relative(1e-3)).with_coder(Max);
    writer.write_array(&Device::cpu(), "field", &field, &shape, &options)?;
    writer.finish()
}

/// Arrays that are cut along one axis and along all three, in more than one page.
fn segments() -> warpfuse::Result<Vec<u8>> {
    let (device, mut writer) = (Device::cpu(), Writer::new(Vec::new())?.with_segment_len(8192));
    writer.attributes_mut().insert("origin".into(), vec![0, 0xff, 7]);

    let (shape, cubes) = ([9, 17, 40], options(Relative(1e-4), Adaptive3D, Tight));
    let mut field = smooth::<f32>(&shape);
    field[500..800].fill(127.0);
    writer
        .write_array(&device, "field", &field, &shape, &cubes)?
        .insert("units".into(), "K".into());

    let (counts, exact) = (smooth::<i16>(&[70, 90]), Options::default());
    writer.write_array_with(
        &device,
        "ünï",
        &[90, 70],
        Order::ColumnMajor,
        &exact,
        |at, run| {
            run.copy_from_slice(&counts[at..][..run.len()]);
            Ok(())
        },
    )?;
    writer.write_array(
        &device,
        "line",
        &smooth::<f64>(&[2100]),
        &[2100],
        &Options::new(Absolute(1e-6)),
    )?;
    writer.write_array::<u8>(&device, "empty", &[], &[4, 0], &exact)?;
    writer.finish()
}
