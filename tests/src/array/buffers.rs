//! Buffers that are only just long enough, too short, or misaligned.

use warpfuse::Bound::Absolute;
use warpfuse::{CodecError, Error};
use warpfuse_plan::Layout;

use super::{Backend, Case, Number, noise, smooth};

/// Random bits grow by the header and the index only.
pub fn incompressible_data_fits_the_advertised_maximum(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        let case = Case::line(&noise::<T>(4097), Absolute(1e-30));
        case.check(backend);
        assert!(case.descriptor().max_frame_len() <= 4097 * size_of::<T>() * 101 / 100 + 1024);
        Case::new(&noise::<T>(9 * 33 * 20), &[9, 33, 20], Absolute(1e-30)).check_all(backend);
    }
    check::<f32>(backend);
    check::<f64>(backend);
}

/// One byte short is an error that gives the length needed. Back ends guard the bytes after it.
pub fn a_short_frame_buffer_is_an_error<B: Backend>(backend: &B) {
    let smooth = Case::line(&smooth::<f32>(&[20_000]), Absolute(1e-2));
    for case in [Case::line(&noise::<f32>(4097), Absolute(1e-30)), smooth] {
        let expected = case.reference_frame();
        for &path in B::PATHS {
            let mut exact = vec![0; expected.len()];
            assert_eq!(backend.compress(&case, path, &mut exact).unwrap(), expected.len());
            assert!(exact == expected, "{case}, {path:?}");
            for len in [expected.len() - 1, expected.len() / 2, 40, 0] {
                let error = backend.compress(&case, path, &mut exact[..len]).unwrap_err();
                let Error::Codec(CodecError::OutputTooSmall { needed, available }) = error else {
                    panic!("{case}, {path:?}, {len} bytes: {error}");
                };
                assert_eq!(available, len as u64);
                // With no room for the index, a back end may give the maximum without looking.
                assert!(
                    needed == expected.len() as u64 || len <= 40 && needed > expected.len() as u64
                );
            }
        }
    }
}

/// Input and output one, two and three values past an aligned address, between guards.
pub fn misaligned_values_round_trip(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, offset: usize) {
        let layout = Layout::Strided { offset, strides: vec![32 * 32, 32, 1] };
        let case = Case::line(&smooth::<T>(&[8 * 32 * 32 + 8]), Absolute(1e-2));
        Case { layout, shape: vec![8, 32, 32], ..case }.check_all(backend);
    }
    (1..=3).for_each(|offset| check::<f32>(backend, offset));
    check::<f64>(backend, 1);
}
