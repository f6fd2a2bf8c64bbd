//! Frames decode within the caller's limit.

use warpfuse::column::{Column, Tree, Type};
use warpfuse::{CodecError, Device, Error, FrameInfo, Options};

#[test]
fn an_array_frame_obeys_the_callers_limit() {
    let frame = warpfuse::compress(&[0f64; 5000], &[5000], &Options::default()).unwrap();
    let decode = |max_len| Device::cpu().decompress_within::<f64>(&frame, max_len);
    assert_eq!(decode(40_000).unwrap().values, [0.0; 5000]);
    let refusal = CodecError::OverLimit { needed: 40_000, limit: 39_999 };
    assert!(matches!(decode(39_999), Err(Error::Codec(error)) if error == refusal));
}

#[test]
fn a_header_alone_allocates_nothing() {
    let mut frame = warpfuse::compress(&[0f64; 5], &[5], &Options::default()).unwrap();
    // The frame's length, and its only extent.
    frame[16..24].copy_from_slice(&(1u64 << 32).to_le_bytes());
    frame[40..48].copy_from_slice(&(1u64 << 40).to_le_bytes());
    assert_eq!(FrameInfo::read(&frame).unwrap().descriptor().raw_len(), 8 << 40);
    let result = warpfuse::decompress::<f64>(&frame);
    assert!(matches!(result, Err(Error::Codec(CodecError::Truncated { .. }))));

    frame[11] = 200;
    assert!(FrameInfo::read(&frame).unwrap_err().to_string().contains("200 axes"));
}

#[test]
fn a_column_frames_limit_counts_its_tables() {
    let constant = |len| Tree::<Vec<u8>>::constant(Type::U8, len, 7).unwrap();
    let frame = Column::from(constant(10).dict(constant(1 << 40)).unwrap()).to_frame().unwrap();
    let needed = (1 << 40) + 10;
    assert_eq!(Column::from_frame_within(&frame, needed).unwrap().len(), 10);
    let refusal = CodecError::OverLimit { needed, limit: needed - 1 };
    assert_eq!(Column::from_frame_within(&frame, needed - 1), Err(refusal));
}
