//! What a frame or a file says of an array.

use std::ffi::c_void;

use warpfuse::{FrameInfo, StoredType};

use crate::array::WARPFUSE_MAX_RANK;
use crate::buffer::warpfuse_buffer;
use crate::device::{Worker, warpfuse_device};
use crate::options::WARPFUSE_MAX_FILLS;
use crate::pointers::{self, Growable};
use crate::status::{guard, warpfuse_status};
use crate::types::code_of;

/// A description of a compressed array. The caller sets `struct_size`, and a call fills in the
/// rest.
#[repr(C)]
#[derive(Default)]
pub struct warpfuse_info {
    /// sizeof(warpfuse_info).
    pub struct_size: usize,
    /// A `warpfuse_type`.
    pub r#type: i32,
    /// The number of axes.
    pub rank: usize,
    /// The extents, and then zeros.
    pub shape: [usize; WARPFUSE_MAX_RANK],
    /// The bytes that the values take, with no gaps. Check it before you allocate for data that you
    /// do not trust.
    pub values_size: usize,
    /// The bytes of the frame, or those that the array takes in its file.
    pub compressed_size: usize,
    /// The absolute bound, or the one that a relative bound came to.
    pub abs: f64,
    /// The pointwise bound. If it and `abs` are 0, every bit comes back.
    pub pointwise: f64,
    /// How many of `fills` are set.
    pub n_fills: usize,
    /// The declared fill values.
    pub fills: [f64; WARPFUSE_MAX_FILLS],
}

// SAFETY: it starts with its size, and has only numbers.
unsafe impl Growable for warpfuse_info {}

impl warpfuse_info {
    /// A description whose bounds and compressed size are still 0, for the caller to set.
    pub(crate) fn new(ty: &StoredType, shape: &[usize], fills: &[f64]) -> Self {
        let mut info = Self {
            struct_size: size_of::<Self>(),
            r#type: code_of(ty),
            rank: shape.len(),
            values_size: shape.iter().fold(ty.size(), |size, &it| size.saturating_mul(it)),
            n_fills: fills.len(),
            ..Self::default()
        };
        info.shape[..shape.len()].copy_from_slice(shape);
        info.fills[..fills.len()].copy_from_slice(fills);
        info
    }
}

/// Describes a frame, whose first 512 bytes are enough. For one in GPU memory, this waits for
/// `stream`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_frame_info(
    device: *const warpfuse_device,
    buffer: *const warpfuse_buffer,
    stream: *mut c_void,
    info: *mut warpfuse_info,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer, and the span is taken for the memory that it is.
    guard(|| unsafe {
        let (worker, info) = (Worker::of(device)?, &mut pointers::structs_mut(info, 1, "info")?[0]);
        let frame = pointers::structs(buffer, 1, "buffer")?[0].span()?;
        let found = match frame.is_on_gpu {
            true => worker.gpu()?.frame_info(&frame.on_gpu(), &worker.stream(stream)?)?,
            false => FrameInfo::read(frame.on_host())?,
        };
        let (ty, shape) = (StoredType::of(found.descriptor()), found.descriptor().logical_shape());
        *info = warpfuse_info {
            compressed_size: found.frame_len(),
            abs: found.bound(),
            pointwise: found.pointwise_bound().unwrap_or(0.0),
            ..warpfuse_info::new(&ty, shape, &found.fills())
        };
        Ok(())
    })
}
