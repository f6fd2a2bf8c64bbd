//! Codes a chunk in host memory under a bound. It gives the frame that [`Device::compress_view`]
//! would, but most chunks are read only twice: once for their survey, and once to be coded.

use std::borrow::Cow;
use std::cell::Cell;

use bytemuck::cast_slice;
use warpfuse_cpu::in_default_float_mode;
use warpfuse_plan::{Fills, Layout, memory};

use super::{Contents, stored::seal};
use crate::array::{accuracy::to_f64, choice::OnHost};
use crate::{Device, Element, Geometry, Options, Result, threads};

/// The most room for a frame that a thread keeps between chunks.
const MAX_KEPT_LEN: usize = 16 << 20;

thread_local! {
    /// Room for a frame, which is kept because a new buffer for the worst case would have to be
    /// cleared, though a frame fills only a small part of it.
    static ROOM: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// `options_for` gives the options for a chunk's contents.
pub(super) fn encode<T: Element>(
    device: &Device,
    span: &[T],
    geometry: &Geometry,
    options_for: impl Fn(&Contents) -> Result<Options>,
) -> Result<Vec<u8>> {
    let mut values = Cow::Borrowed(span);
    if !geometry.is_dense() {
        values = memory::zeroed(geometry.shape.iter().product())?.into();
        geometry.gather(span, 0, values.to_mut());
    }
    // A comparison of floats would take a subnormal for 0 on a thread that flushes them.
    let ends_in_zero = values.last().is_some_and(|&last| to_f64(last).abs().to_bits() == 0);
    let mut contents = Contents { usual_markers: Vec::new(), ends_in_zero };
    let mut options = options_for(&contents)?;
    let (mut descriptor, mut tolerance) = options.resolve(T::DTYPE, &geometry.shape)?;

    let survey = threads::install(|| Ok(warpfuse_cpu::survey(&values, &tolerance.unsurveyed())))?;
    let markers = Contents::markers_to_look_for(T::DTYPE);
    if survey.values().any(|value| markers.iter().any(|&marker| value <= marker)) {
        let wanted = Fills::of(T::DTYPE, &markers)?;
        let found = warpfuse_cpu::search(T::DTYPE, cast_slice(&values), &wanted);
        contents.usual_markers.extend(markers.iter().zip(found).filter(|it| it.1).map(|it| it.0));
    }
    if contents.usual_markers.is_empty() {
        tolerance = in_default_float_mode(|| tolerance.settle(|| survey));
    } else {
        // The markers are now fills, which must be left out of the survey, so it is made again.
        options = options_for(&contents)?;
        (descriptor, tolerance) = options.resolve(T::DTYPE, &geometry.shape)?;
    }

    // HDF5 writes its cached chunks as the process exits, when `ROOM` may have been destroyed.
    let mut room = ROOM.try_with(Cell::take).unwrap_or_default();
    if room.len() < descriptor.max_frame_len() {
        room = memory::zeroed(descriptor.max_frame_len())?;
    }
    let chosen = options.choose((descriptor, tolerance), &mut OnHost(&values, &Layout::Dense))?;
    let frame_len = device.compress_as(&chosen, &values, &Layout::Dense, &mut room)?;
    let chunk = seal(&room[..frame_len]);
    if room.len() <= MAX_KEPT_LEN {
        ROOM.try_with(|kept| kept.set(room)).ok();
    }
    chunk
}
