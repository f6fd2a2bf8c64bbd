//! Arrays of any type that lie both in host and in device memory, for tests to compare the two.

use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse::cuda::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Gpu, Stream};
use warpfuse::{ArrayView, ArrayViewMut, DType, Geometry, Memory};
use warpfuse_tests::array::{Number, noise, smooth};

pub struct Twin {
    pub dtype: DType,
    pub geometry: Geometry,
    /// The span, in words so that it is aligned.
    host: Vec<u64>,
    device: DeviceBuffer<u8>,
}

impl Twin {
    /// Smooth values if the array is dense, and a smooth line through its span otherwise.
    pub fn smooth<T: Number>(stream: &Stream, shape: &[usize], strides: Option<&[isize]>) -> Self {
        let geometry = Geometry::new(shape.to_vec(), strides.map(Vec::from)).unwrap();
        let values = smooth::<T>(if strides.is_none() {
            shape
        } else {
            std::slice::from_ref(&geometry.span_len)
        });
        Self::new(stream, T::DTYPE, geometry, cast_slice(&values))
    }

    pub fn noise(
        stream: &Stream,
        dtype: DType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Self {
        let geometry = Geometry::new(shape.to_vec(), strides.map(Vec::from)).unwrap();
        let bytes = noise::<u8>(geometry.span_len * dtype.size());
        Self::new(stream, dtype, geometry, &bytes)
    }

    fn new(stream: &Stream, dtype: DType, geometry: Geometry, bytes: &[u8]) -> Self {
        let mut host = vec![0; bytes.len().div_ceil(8)];
        cast_slice_mut(&mut host)[..bytes.len()].copy_from_slice(bytes);
        Self { dtype, geometry, host, device: DeviceBuffer::from_slice(stream, bytes).unwrap() }
    }

    pub fn on_host(&self) -> ArrayView<'_> {
        let span = Memory::Host(&cast_slice(&self.host)[..self.device.len()]);
        ArrayView::new(self.dtype.into(), self.geometry.clone(), span).unwrap()
    }

    pub fn on_gpu<'a>(&'a self, gpu: &'a Gpu, stream: &'a Stream) -> ArrayView<'a> {
        let span = Memory::Device(self.device.view(), gpu, stream);
        ArrayView::new(self.dtype.into(), self.geometry.clone(), span).unwrap()
    }

    /// Both copies to write to, the host's first.
    pub fn outputs<'a>(
        &'a mut self,
        gpu: &'a Gpu,
        stream: &'a Stream,
    ) -> (ArrayViewMut<'a>, ArrayViewMut<'a>) {
        let view =
            |span| ArrayViewMut::new(self.dtype.into(), self.geometry.clone(), span).unwrap();
        let host = Memory::Host(&mut cast_slice_mut(&mut self.host)[..self.device.len()]);
        (view(host), view(Memory::Device(self.device.view_mut(), gpu, stream)))
    }

    pub fn clear_on_gpu(&mut self, stream: &Stream) {
        stream.fill_bytes(&mut self.device, 0).unwrap();
    }

    /// Whether both spans have the same bytes, gaps and all.
    pub fn agrees(&self, stream: &Stream) -> bool {
        cast_slice(&self.host).starts_with(&stream.download_vec(&self.device).unwrap())
    }
}
