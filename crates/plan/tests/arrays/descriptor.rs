use warpfuse_plan::{DType, Descriptor, Predictor, Result};

use crate::{assert_refused, describe};

fn new(spec: &str, shape: &[usize]) -> Result<Descriptor> {
    Descriptor::new(spec.parse()?, shape)
}

#[test]
fn the_rank_is_at_most_32() {
    assert_eq!(describe("f32/none", &[]).n_values(), 1);
    assert_eq!(describe("f32/none", &[1; 32]).n_values(), 1);
    assert_refused(new("f32/none", &[1; 33]), "33 axes");
}

#[test]
fn blocks_number_fewer_than_2_to_the_31() {
    let most = (1 << 31) - 1;
    for (spec, block_rows, row) in [
        ("f32/none", 1024, &[][..]),
        ("f64/none/fast/1", 32, &[]),
        ("f32/lorenzo2d", 32, &[2]),
        ("f32/lorenzo3d", 8, &[8, 16]),
    ] {
        let with_rows = |n_rows| new(spec, &[&[n_rows], row].concat());
        assert!(with_rows(most * block_rows).is_ok());
        assert_refused(with_rows(most * block_rows + 1), "too large");
    }
}

#[test]
fn an_empty_array_cannot_hide_an_overflow() {
    assert_eq!(describe("f32/lorenzo3d", &[0, (1 << 60) - 1]).raw_len(), 0);
    assert_refused(new("f32/lorenzo3d", &[0, 1 << 60]), "too large");
    assert_eq!(describe("f64/none", &[(1 << 59) - 1, 0]).raw_len(), 0);
    assert_refused(new("f64/none", &[1 << 59, 0]), "too large");
    assert_refused(new("f32/none", &[1 << 32, 1 << 32]), "too large");
    assert_refused(new("f32/none", &[0, usize::MAX, usize::MAX]), "too large");
}

#[test]
fn the_longest_frame_is_a_header_an_index_and_the_raw_values() {
    assert_eq!(describe("f32/none", &[0]).max_frame_len(), 128);
    assert_eq!(describe("u8/none", &[5]).max_frame_len(), 128 + 12 + 8);
    assert_eq!(describe("f64/none", &[]).max_frame_len(), 120 + 12 + 8);
    assert_eq!(describe("f32/none", &[32 * 1024]).max_frame_len(), 128 + 72 + 131_072);
    assert_eq!(describe("f32/none", &[32 * 1024 + 1]).max_frame_len(), 128 + 84 + 131_076);
}

#[test]
fn auto_takes_the_most_axes_whose_blocks_are_filled() {
    for (shape, predictor) in [
        (&[4, 8, 16][..], Predictor::Adaptive3D),
        (&[2, 8, 32], Predictor::Adaptive2D),
        (&[7, 32, 32], Predictor::Adaptive3D),
        (&[5, 32, 32], Predictor::Adaptive2D),
        (&[16, 32], Predictor::Adaptive2D),
        (&[8, 32], Predictor::Adaptive1D),
        (&[32, 17], Predictor::Adaptive2D),
        (&[31, 17], Predictor::Adaptive1D),
        (&[1_000_000, 3], Predictor::Adaptive1D),
        (&[0, 64, 64], Predictor::Adaptive1D),
    ] {
        let descriptor = Descriptor::auto(DType::F32, shape).unwrap();
        assert_eq!(descriptor.spec().predictor(), &predictor, "{shape:?}");
    }
}

#[test]
fn auto_grows_no_array_by_more_than_a_hundredth_and_a_kibibyte() {
    let extents = [0, 1, 2, 3, 6, 9, 12, 17, 23, 33, 1025];
    for shape in extents.iter().flat_map(|&y| extents.map(|x| [1000, y, x])) {
        for &dtype in DType::ALL {
            let descriptor = Descriptor::auto(dtype, &shape).unwrap();
            let limit = descriptor.raw_len() * 101 / 100 + 1024;
            assert!(descriptor.max_frame_len() <= limit, "{dtype} {shape:?}");
        }
    }
}
