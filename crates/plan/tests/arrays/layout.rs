use warpfuse_plan::{
    Access::{self, Read, Write},
    Addressing, Layout, Result, Tiling,
};

use crate::{assert_refused, describe};

fn check(shape: &[usize], view: (usize, &[isize]), len: usize, access: Access) -> Result<()> {
    let layout = Layout::Strided { offset: view.0, strides: view.1.to_vec() };
    Addressing::new(&describe("f32/lorenzo3d", shape), &layout, len, access).map(drop)
}

#[test]
fn a_dense_array_fills_its_buffer() {
    let dense = |len| Addressing::new(&describe("f32/none", &[3, 4]), &Layout::Dense, len, Read);
    assert!(dense(12).is_ok());
    assert_refused(dense(11), "has 12 values, but the buffer has 11");
    assert_refused(dense(13), "has 12 values, but the buffer has 13");
}

#[test]
fn each_axis_has_a_stride() {
    assert_refused(check(&[3, 4], (0, &[1]), 99, Read), "needs 2 strides");
    assert_refused(check(&[3, 4], (0, &[4, 1, 1]), 99, Read), "needs 2 strides");
}

#[test]
fn a_view_stays_inside_its_buffer() {
    assert_eq!(check(&[3, 4], (5, &[10, 2]), 32, Write), Ok(()));
    assert_refused(check(&[3, 4], (5, &[10, 2]), 31, Read), "elements 5 to 31");
    assert_eq!(check(&[3, 4], (20, &[-10, 2]), 27, Write), Ok(()));
    assert_refused(check(&[3, 4], (19, &[-10, 2]), 27, Read), "elements -1 to 25");
    assert_eq!(check(&[], (6, &[]), 7, Write), Ok(()));
    assert_refused(check(&[], (7, &[]), 7, Read), "elements 7 to 7");
}

#[test]
fn huge_numbers_do_not_wrap_around() {
    assert_eq!(check(&[2], (0, &[isize::MAX - 1]), usize::MAX, Write), Ok(()));
    for view in [(0, &[isize::MAX, 0][..]), (0, &[1, 1 << 62]), (usize::MAX, &[isize::MIN, 1])] {
        assert_refused(check(&[2, 5], view, usize::MAX, Read), "the view covers");
    }
}

#[test]
fn strides_that_are_never_taken_can_be_anything() {
    assert_eq!(check(&[1, 4, 1], (0, &[isize::MIN, 1, 0]), 4, Write), Ok(()));
    assert_eq!(check(&[0, 4], (usize::MAX, &[isize::MAX, 0]), 0, Write), Ok(()));
}

#[test]
fn only_an_input_may_overlap_itself() {
    for strides in [[4, 1], [-4, 1], [1, 3], [7, -2]] {
        assert_eq!(check(&[3, 4], (50, &strides), 99, Write), Ok(()));
    }
    for strides in [[3, 1], [-3, 1], [1, 2], [6, -2], [0, 1], [1, 1]] {
        assert_eq!(check(&[3, 4], (50, &strides), 99, Read), Ok(()));
        assert_refused(check(&[3, 4], (50, &strides), 99, Write), "overlap");
    }
}

#[test]
fn folding_keeps_every_position() {
    let shape = [2, 3, 1, 4, 5];
    let all_strides = [[60, 20, 9, 5, 1], [61, 20, 0, 5, 1], [1, 2, 0, 6, 24], [-90, 30, 0, 7, -1]];
    for spec in ["f32/lorenzo1d", "f32/lorenzo2d", "f32/lorenzo3d"] {
        for strides in all_strides {
            let descriptor = describe(spec, &shape);
            let layout = Layout::Strided { offset: 100, strides: strides.to_vec() };
            let addressing = Addressing::new(&descriptor, &layout, 300, Write).unwrap();
            let [_, ny, nx] = Tiling::of(&descriptor).extents;
            for i in 0..120 {
                let index = [i / 60, i / 20 % 3, 0, i / 5 % 4, i % 5];
                let delta: isize = (0..5).map(|axis| index[axis] as isize * strides[axis]).sum();
                let position = addressing.position([i / nx / ny, i / nx % ny, i % nx], 0);
                assert_eq!(position as isize, 100 + delta, "{spec} {strides:?} {index:?}");
            }
        }
    }
}
