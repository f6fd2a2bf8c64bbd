//! Encodes Arrow arrays in host memory on a GPU.

use arrow_array::{Array, ArrayRef, cast::AsArray};
use arrow_buffer::Buffer;
use warpfuse_plan::column::Kind;

use super::{encode::fixed_width_values, kind_for};
use crate::cuda::{self, AsStream, DeviceRows, DeviceSlice, DeviceSliceMut, Gpu};
use crate::{Error, Result};

const ALIGNMENT: usize = 16;

/// Encodes the arrays of numbers and booleans, into the frames that
/// [`from_arrow`](super::from_arrow) would give. An array that is left to the CPU has `None`.
pub(crate) fn frames(gpu: &Gpu, arrays: &[&ArrayRef]) -> Result<Vec<Option<Vec<u8>>>> {
    let buffers = Vec::from_iter(arrays.iter().map(|array| buffers(array)));
    let padded = |buffer: &Buffer| buffer.len().next_multiple_of(ALIGNMENT);
    gpu.with_lane(|lane| {
        let mut memory = lane.room(gpu, buffers.iter().flatten().flatten().map(padded).sum())?;
        let (mut places, mut end) = (Vec::new(), 0);
        for buffer in buffers.iter().flatten().flatten() {
            lane.upload(buffer, &mut memory.slice_mut(end..)?)?;
            places.push(end..end + buffer.len());
            end += padded(buffer);
        }
        let (mut views, mut columns) =
            (places.into_iter().map(|place| memory.slice(place)), Vec::new());
        for (array, buffers) in arrays.iter().zip(&buffers) {
            let Some(buffers) = buffers else { continue };
            let views =
                views.by_ref().take(buffers.len()).collect::<std::result::Result<Vec<_>, _>>()?;
            let rows = match (kind_for(array.data_type()), array.data_type().primitive_width()) {
                (Some(Kind::Numbers(ty)), Some(width)) => DeviceRows::strided(ty, width, views[0])?,
                _ => DeviceRows::booleans(array.len(), views[0])?,
            };
            columns.push(views.get(1).map_or(Ok(rows), |&validity| rows.with_validity(validity))?);
        }

        let stream = lane.stream.as_stream()?;
        let mut frames = match gpu.column_encoder().frames(&columns, false, &stream) {
            // The kernels depend on the values, so a bundle may lack them. Without NVRTC all the
            // arrays are left to the CPU, which writes the same frames.
            Err(Error::Cuda(cuda::Error::NoNvrtc { .. })) => Vec::new().into_iter(),
            frames => frames?.into_iter(),
        };
        let frame = |buffers: &Option<_>| {
            let Some((room, outcome)) = buffers.as_ref().and_then(|_| frames.next()?) else {
                return Ok(None);
            };
            let mut frame = vec![0; outcome.frame_len as usize];
            lane.download(&room, &mut frame).map(|()| Some(frame))
        };
        buffers.iter().map(frame).collect()
    })
}

/// The values and any validity of numbers or booleans.
fn buffers(array: &dyn Array) -> Option<Vec<Buffer>> {
    let values = match kind_for(array.data_type())? {
        Kind::Numbers(_) => fixed_width_values(array),
        Kind::Booleans => array.as_boolean().values().sliced(),
        Kind::Wide | Kind::Text | Kind::List | Kind::Struct => return None,
    };
    Some([values].into_iter().chain(array.nulls().map(|nulls| nulls.inner().sliced())).collect())
}
