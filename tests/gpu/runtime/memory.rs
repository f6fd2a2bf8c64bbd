//! Device buffers, pinned buffers and copies.

use warpfuse_runtime::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, PinnedBuffer};

use super::{N_WORDS, Rig, When, assert_refused, assert_words, ramp};

#[test]
#[ignore = "needs a GPU"]
fn copies_and_fills_touch_only_their_slices() {
    let Rig { stream, .. } = Rig::new();
    let source = DeviceBuffer::from_slice(&stream, &[10u32, 11, 12, 13]).unwrap();
    let mut words = DeviceBuffer::<u32>::zeroed(&stream, 12).unwrap();
    assert_eq!(words.device_ptr() % 256, 0);

    stream.upload(&[1, 2], &mut words.slice_mut(1..3).unwrap()).unwrap();
    stream.copy(&source.slice(1..3).unwrap(), &mut words.slice_mut(4..6).unwrap()).unwrap();
    stream.fill_u32(&mut words.slice_mut(7..9).unwrap(), 0x1234_5678).unwrap();
    let bytes = words.view_mut().cast::<u8>().unwrap();
    stream.fill_bytes(&mut bytes.into_slice(41..43).unwrap(), 0xab).unwrap();
    let expected = [0, 1, 2, 0, 11, 12, 0, 0x1234_5678, 0x1234_5678, 0, 0x00ab_ab00, 0];
    assert_words(&stream.download_vec(&words).unwrap(), &expected);

    assert_refused(stream.copy(&source, &mut words), "4 values to a slice of 12");
}

#[test]
#[ignore = "needs a GPU"]
fn empty_buffers_work() {
    let Rig { context, stream, .. } = Rig::new();
    let mut empty = DeviceBuffer::<u32>::zeroed(&stream, 0).unwrap();
    stream.copy(&DeviceBuffer::from_slice(&stream, &[]).unwrap(), &mut empty).unwrap();
    stream.fill_u32(&mut empty, 1).unwrap();
    assert_eq!(stream.download_vec(&empty).unwrap(), [0u32; 0]);
    assert!(PinnedBuffer::<u32>::zeroed(&context, 0).unwrap().is_empty());
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_larger_than_the_device_is_an_error_to_recover_from() {
    let rig = Rig::new();
    let total_bytes = rig.context.memory_info().unwrap().total_bytes;
    for n_words in [total_bytes / 2, usize::MAX] {
        let result = DeviceBuffer::<u32>::uninit(&rig.context, n_words);
        assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
        rig.assert_works(&rig.stream);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn pinned_memory_is_copied_in_stream_order() {
    let rig = Rig::new();
    let input = PinnedBuffer::from_slice(&rig.context, &ramp(10)).unwrap();
    let mut output = PinnedBuffer::<u32>::zeroed(&rig.context, N_WORDS).unwrap();
    assert_words(&output, &[0; N_WORDS]);

    let (mut from, mut to) = (rig.ramp(0), rig.ramp(0));
    // SAFETY: neither host buffer is touched until the stream has finished.
    unsafe {
        rig.stream.upload_async(&input, &mut from).unwrap();
        rig.add(&rig.stream, When::Late, &from, 1, &mut to).unwrap();
        rig.stream.download_async(&to, &mut output).unwrap();
    }
    rig.stream.synchronize().unwrap();
    assert_words(&output, &ramp(11));
}

#[test]
#[ignore = "needs a GPU"]
fn pinned_memory_is_told_from_the_rest() {
    let Rig { context, .. } = Rig::new();
    let pinned = PinnedBuffer::<u32>::zeroed(&context, N_WORDS).unwrap();
    let slices = [&pinned[..], &pinned[5..9], &pinned[..0], &ramp(0)];
    assert_eq!(slices.map(|slice| context.is_pinned(slice).unwrap()), [true, true, false, false]);
}
