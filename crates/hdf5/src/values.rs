//! A chunk's bytes in HDF5's layout, to and from the library's chunks.

use std::sync::LazyLock;

use warpfuse::chunk::Chunk;
use warpfuse::chunk::hdf5::{Dataset, Parameters, Stored};
use warpfuse::{
    ArrayView, ArrayViewMut, DType, Device, DeviceChoice, Geometry, Memory, StoredType,
};

use crate::library::{Buffer, Library};
use crate::{Result, padding};

/// The CPU, unless `WARPFUSE_DEVICE` asks for a GPU. The program may be using its GPUs itself.
pub fn device() -> Result<&'static Device> {
    static DEVICE: LazyLock<warpfuse::Result<Device>> =
        LazyLock::new(|| match DeviceChoice::from_env()? {
            DeviceChoice::Auto => Ok(Device::cpu()),
            choice => choice.open(),
        });
    Ok(DEVICE.as_ref()?)
}

pub fn encode(parameters: &Parameters, input: &[u8], library: Library) -> Result<Buffer> {
    let Layout { ty, mut geometry, is_swapped } = Layout::of(parameters)?;
    let mut swapped = None;
    if is_swapped {
        swap_bytes(swapped.insert(joined(&[], input, library)?), ty.dtype());
    }
    let mut span = swapped.as_deref().unwrap_or(input);
    let last = span.rchunks_exact(ty.size()).next().ok_or("the chunk is empty")?;
    let mut prefix = Vec::new();
    if let Some(kept) = padding::kept_extents(span, &geometry, last) {
        prefix = padding::prefix(&geometry, last);
        geometry = Geometry::new(kept, Some(geometry.strides))?;
        span = &span[..geometry.span_len * ty.size()];
    }
    let values = ArrayView::new(ty, geometry, Memory::Host(span))?;
    // No fill of the store is passed. The codec already has the dataset's fill, and HDF5 may pad
    // with zeros in spite of it.
    joined(&prefix, &parameters.codec()?.encode(device()?, &values, &[])?, library)
}

pub fn decode(parameters: &Parameters, input: &[u8], library: Library) -> Result<Buffer> {
    let Layout { ty, geometry, is_swapped } = Layout::of(parameters)?;
    let (padding, sealed) = padding::split(input, &geometry, ty.size());
    let chunk = Chunk::open(sealed)?;
    // The parameters come from the file too, so their shape is not trusted to size a buffer until
    // it is found to match the frame's.
    let (descriptor, shape) = (chunk.descriptor(), &geometry.shape);
    let (held_shape, held_ty) = (descriptor.logical_shape(), StoredType::of(descriptor));
    let is_inside = held_shape.len() == shape.len()
        && held_shape.iter().zip(shape).all(|(held, whole)| held <= whole);
    if held_ty != ty || !(held_shape == shape || (padding.is_some() && is_inside)) {
        return Err(format!("it holds {held_shape:?} {held_ty}, not {shape:?} {ty}").into());
    }
    let mut output = Buffer::new(library, geometry.span_len * ty.size())?;
    if let Some(padding) = padding {
        padding::fill(&mut output, padding);
    }
    let held = Geometry::new(held_shape.to_vec(), Some(geometry.strides))?;
    let span = Memory::Host(&mut output[..held.span_len * ty.size()]);
    let values = ArrayViewMut::new(ty.clone(), held, span)?;
    device()?.decompress_view(chunk.frame(), None, values)?;
    if is_swapped {
        swap_bytes(&mut output, ty.dtype());
    }
    Ok(output)
}

/// The array that a chunk's frame holds, and where its values are in HDF5's buffer.
struct Layout {
    ty: StoredType,
    geometry: Geometry,
    is_swapped: bool,
}

impl Layout {
    fn of(parameters: &Parameters) -> Result<Self> {
        let &Dataset { stored, is_big_endian, ref extents, .. } = parameters.dataset().ok_or(
            "HDF5 did not show the dataset to the filter, as happens with values of variable length",
        )?;
        let shape = Vec::from_iter(extents.iter().map(|&extent| extent as usize));
        let Geometry { mut shape, mut strides, .. } = Geometry::new(shape, None)?;
        if stored == Stored::Bytes {
            // A byte is more like the same byte of the next value than like the rest of its own.
            shape.rotate_right(1);
            strides.rotate_right(1);
        }
        Ok(Self {
            ty: stored.in_frame(),
            geometry: Geometry::new(shape, Some(strides))?,
            is_swapped: is_big_endian != cfg!(target_endian = "big"),
        })
    }
}

fn joined(prefix: &[u8], bytes: &[u8], library: Library) -> Result<Buffer> {
    let mut buffer = Buffer::new(library, prefix.len() + bytes.len())?;
    buffer[..prefix.len()].copy_from_slice(prefix);
    buffer[prefix.len()..].copy_from_slice(bytes);
    Ok(buffer)
}

fn swap_bytes(bytes: &mut [u8], dtype: DType) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|value| value.reverse());
    }
    match dtype.size() {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        8 => swap::<8>(bytes),
        _ => {}
    }
}
