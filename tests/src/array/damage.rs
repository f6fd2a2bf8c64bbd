//! Damaged frames. A bare frame has no checksum, so a flipped bit may only change values.

use bytemuck::cast_slice;
use warpfuse::Bound::Absolute;
use warpfuse::{Coder, Error, FrameInfo};
use warpfuse_plan::Layout;

use super::{Backend, Case, Number, coders_of_bricks};

/// A short frame with a block of each kind: coded, coded with exceptions, empty and raw.
fn specimen<T: Number>() -> Case<T> {
    let value = |i: usize| match i {
        100 | 1500 => 40.0,
        1056..1090 => f64::NAN,
        1200 => f64::INFINITY,
        2048..3072 => 0.0,
        3072.. => 1e9 * i as f64,
        _ => (i / 400) as f64,
    };
    Case::line(&(0..3075).map(value).map(T::from_f64).collect::<Vec<_>>(), Absolute(0.5))
}

/// Whatever is cut, nothing is read past the end.
pub fn a_frame_cut_at_any_length_is_an_error(backend: &impl Backend) {
    let case = specimen::<f32>();
    let (descriptor, frame) = (case.descriptor(), case.check(backend).frame);
    for len in 0..frame.len() {
        let result =
            backend.decompress(&descriptor, &frame[..len], &mut [0f32; 3075], &Layout::Dense);
        assert!(matches!(result, Err(Error::Codec(_))), "{len} bytes gave {result:?}");
    }
}

/// Back ends agree on which frames are damaged, and on the values of those that are not.
pub fn a_flipped_bit_gives_an_error_or_the_references_values(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, coder: Coder, elems_per_lane: usize, step: usize) {
        let case = specimen::<T>()
            .with(|options| options.with_coder(coder).with_elems_per_lane(elems_per_lane));
        let (descriptor, intact) = (case.descriptor(), case.reference_frame());
        for bit in (0..8 * intact.len()).step_by(step) {
            let mut frame = intact.clone();
            frame[bit / 8] ^= 1 << (bit % 8);
            let mut values = case.buffer.clone();
            let result = backend.decompress(&descriptor, &frame, &mut values, &Layout::Dense);
            assert!(matches!(result, Ok(()) | Err(Error::Codec(_))), "bit {bit}: {result:?}");
            if FrameInfo::read(&frame).is_ok_and(|info| *info.descriptor() != descriptor) {
                continue;
            }
            match warpfuse::decompress::<T>(&frame) {
                Ok(expected) => {
                    result.unwrap_or_else(|error| panic!("bit {bit}: {error}"));
                    let is_same =
                        cast_slice::<T, u8>(&values) == cast_slice::<T, u8>(&expected.values);
                    assert!(is_same, "{} bit {bit} decodes differently", T::DTYPE);
                }
                Err(error) => assert!(result.is_err(), "bit {bit} passed, but: {error}"),
            }
        }
    }
    coders_of_bricks().for_each(|coder| check::<f32>(backend, coder, 32, 1));
    check::<f64>(backend, Coder::Fast, 32, 5);
    check::<f32>(backend, Coder::Fast, 4, 3);
}
