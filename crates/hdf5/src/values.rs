//! A chunk's bytes in HDF5's layout, to and from the library's chunks.

use std::sync::LazyLock;

use warpfuse::chunk::Chunk;
use warpfuse::chunk::hdf5::{Dataset, Parameters, Stored};
use warpfuse::{
    ArrayView, ArrayViewMut, DType, Device, DeviceChoice, Geometry, Memory, StoredType,
};

use crate::Result;
use crate::library::{Buffer, Library};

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
    let Layout { ty, geometry, is_swapped } = Layout::of(parameters)?;
    let mut swapped = None;
    if is_swapped {
        swap_bytes(swapped.insert(copy(input, library)?), ty.dtype());
    }
    let span = Memory::Host(swapped.as_deref().unwrap_or(input));
    let values = ArrayView::new(ty, geometry, span)?;
    // The dataset's fill is among the codec's. HDF5 may pad with zeros even if there is one.
    copy(&parameters.codec()?.encode(device()?, &values, &[])?, library)
}

pub fn decode(parameters: &Parameters, input: &[u8], library: Library) -> Result<Buffer> {
    let Layout { ty, geometry, is_swapped } = Layout::of(parameters)?;
    let chunk = Chunk::open(input)?;
    // The parameters are as easy to forge as the chunk, but only the chunk's size has been checked.
    let (descriptor, shape) = (chunk.descriptor(), &geometry.shape);
    let (held_shape, held_ty) = (descriptor.logical_shape(), StoredType::of(descriptor));
    if held_shape != shape || held_ty != ty {
        return Err(format!("it holds {held_shape:?} {held_ty}, not {shape:?} {ty}").into());
    }
    let mut output = Buffer::new(library, descriptor.raw_len())?;
    let values = ArrayViewMut::new(ty.clone(), geometry, Memory::Host(&mut output))?;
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

fn copy(bytes: &[u8], library: Library) -> Result<Buffer> {
    let mut buffer = Buffer::new(library, bytes.len())?;
    buffer.copy_from_slice(bytes);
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
