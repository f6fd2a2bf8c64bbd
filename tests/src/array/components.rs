//! Arrays with a short last axis, whose components are predicted apart.

use std::ops::Range;

use warpfuse::Bound::{Absolute, Lossless, Pointwise, Relative};
use warpfuse::{Coder, FrameInfo, Predictor};
use warpfuse_plan::Layout;

use super::{Backend, Case, Number, noise, smooth};

/// Fields of `shape` that are smooth but unlike each other, one after another and then interleaved.
fn fields<T: Number>(shape: &[usize], n_components: usize) -> [Vec<T>; 2] {
    let field = smooth::<f64>(shape);
    let value = |component: usize, at: usize| {
        T::from_f64(
            100.0
                + field[if component.is_multiple_of(2) { at } else { field.len() - 1 - at }]
                    / (1 + component / 2) as f64,
        )
    };
    let all = 0..field.len() * n_components;
    [
        all.clone().map(|idx| value(idx / field.len(), idx % field.len())).collect(),
        all.map(|idx| value(idx % n_components, idx / n_components)).collect(),
    ]
}

/// With no option but the bound.
pub fn points_take_about_the_bytes_of_their_transpose(backend: &impl Backend) {
    let shapes: [(&[usize], &[usize]); _] = [
        (&[9000], &[2]),
        (&[9001], &[3]),
        (&[64, 100], &[3]),
        (&[16, 16, 32], &[4]),
        (&[3000], &[3, 3]),
    ];
    for (points, components) in shapes {
        let [apart, interleaved] = fields::<f32>(points, components.iter().product());
        for bound in [Absolute(0.01), Lossless] {
            let transposed =
                Case::new(&apart, &[components, points].concat(), bound).reference_frame();
            let case = Case::new(&interleaved, &[points, components].concat(), bound);
            let (len, best) = (case.check(backend).frame.len(), transposed.len());
            assert!(10 * best >= 9 * len, "{case}: {len} bytes, and {best} when transposed");
        }
    }
}

/// Raw blocks, clipped ones, boxes, and components that do not lie side by side.
pub fn every_codec_and_view_takes_components(backend: &impl Backend) {
    let pointwise = Pointwise { fraction: 1e-3, absolute: 0.0 };
    for n_components in [2, 3, 5, 16] {
        check::<f32>(backend, Relative(1e-3), n_components, Predictor::Adaptive3D);
        check::<f32>(backend, pointwise, n_components, Predictor::Adaptive1D);
    }
    check::<f32>(backend, Absolute(0.01), 3, Predictor::Transform3D);
    check::<f64>(backend, Absolute(0.01), 3, Predictor::Adaptive2D);
    check::<u8>(backend, Lossless, 3, Predictor::Adaptive2D);
    check::<u8>(backend, Relative(0.01), 3, Predictor::Adaptive3D);
}

fn check<T: Number>(
    backend: &impl Backend,
    bound: warpfuse::Bound,
    n: usize,
    predictor: Predictor,
) {
    let points @ [nz, ny, nx] = if n < 5 { [17, 9, 80] } else { [9, 9, 17] };
    let [apart, mut interleaved] = fields::<T>(&points, n);
    let noise = noise::<T>(interleaved.len() / n / 2);
    interleaved.iter_mut().skip(1).step_by(n).zip(noise).for_each(|(value, noise)| *value = noise);
    let case = Case::new(&interleaved, &[nz, ny, nx, n], bound)
        .with(|o| o.with_predictor(predictor).with_components(n).with_coder(Coder::Fast));
    let outcome = case.check(backend);

    let (row, layer, field) = (nx as isize, (ny * nx) as isize, (nz * ny * nx) as isize);
    let planar = Layout::Strided { offset: 0, strides: vec![layer, row, 1, field] };
    let turned = Layout::Strided {
        offset: (n - 1) * nz * ny * nx,
        strides: vec![1, nz as isize, layer / row * nz as isize, -field],
    };
    for layout in [planar, turned] {
        Case { buffer: apart.clone(), layout, ..case.clone() }.check(backend);
    }

    let ranges: [Range<usize>; 4] = [1..nz, 3..9, 15..17, 1..n.min(3)];
    let is_inside = |idx: &usize| {
        let at = [idx / n / nx / ny, idx / n / nx % ny, idx / n % nx, idx % n];
        ranges.iter().zip(at).all(|(range, at)| range.contains(&at))
    };
    let expected = Vec::from_iter(
        (0..interleaved.len()).filter(is_inside).map(|idx| outcome.decoded[idx].bits()),
    );
    let (info, mut part) =
        (FrameInfo::read(&outcome.frame).unwrap(), vec![T::zeroed(); expected.len()]);
    backend
        .decompress_region(info.descriptor(), &outcome.frame, &ranges, &mut part, &Layout::Dense)
        .unwrap();
    assert!(part.into_iter().map(T::bits).eq(expected), "{case}");
}
