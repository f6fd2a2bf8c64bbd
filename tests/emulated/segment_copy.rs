//! The kernel that moves a file's segments between their dense form and a view.

use bytemuck::bytes_of;
use warpfuse_codegen::array::{BoxView, SegmentCopy};
use warpfuse_plan::{Access, file::Segmentation};
use warpfuse_tests::emulator::{Buffer, Launch, Module};

#[test]
fn a_box_is_gathered_from_and_scattered_to_each_segment_that_it_meets() {
    let source = SegmentCopy::source();
    let module = Module::build(&source.text, &source.headers).unwrap();
    // A view with gaps and a reversed axis, of a box of an array whose values are their positions.
    let (shape, ranges, strides) = ([3, 4, 9, 11], [1..3, 0..4, 2..9, 3..8], [400, -80, 11, 2]);
    let (offset, mut expected) = (240, vec![u16::MAX; 720]);
    let place_of = |position: usize| {
        let index = [position / 396, position / 99 % 4, position / 11 % 9, position % 11];
        (0..4).try_fold(offset, |place, axis| {
            let in_box = ranges[axis].clone().position(|at| at == index[axis])?;
            Some(place + in_box as isize * strides[axis])
        })
    };
    (0..1188)
        .for_each(|at| place_of(at).into_iter().for_each(|to| expected[to as usize] = at as u16));

    let view = Buffer::from_slice(&[u16::MAX; 720]);
    let address = view.address() + 2 * offset as u64;
    let boxed =
        BoxView { shape: &shape, ranges: &ranges, strides: &strides, address, value_size: 2 };
    for segment in Segmentation::new([12, 9, 11], [8, 7, 6]).segments() {
        let copy = |access, values: &Buffer| {
            let copy = SegmentCopy::new(boxed, access, segment, values.address());
            let (n_ctas, n_threads) = (copy.n_ctas(), SegmentCopy::N_THREADS);
            let launch = Launch { n_ctas, n_threads, shared_bytes: 0, resident_ctas: 2, seed: 0 };
            module.launch(SegmentCopy::ENTRY, launch, &[bytes_of(&copy)]).unwrap();
        };
        let positions =
            Vec::from_iter(segment.runs().flat_map(|(first, run)| first..first + run.len()));
        copy(
            Access::Write,
            &Buffer::from_slice(&Vec::from_iter(positions.iter().map(|&at| at as u16))),
        );
        let gathered = Buffer::from_slice(&vec![u16::MAX; positions.len()]);
        copy(Access::Read, &gathered);
        let in_box = positions.iter().map(|&at| place_of(at).map_or(u16::MAX, |_| at as u16));
        assert_eq!(gathered.to_vec::<u16>(), Vec::from_iter(in_box));
    }
    assert_eq!(view.to_vec::<u16>(), expected);
}
