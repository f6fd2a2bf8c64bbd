//! Arrays in buffers, on the host or on a device.

use warpfuse_plan::Layout;

/// A buffer, and where an array's values lie in it. Calls check a view against its buffer.
///
/// Wherever a call takes a view, a plain reference to a buffer means a row-major array that fills
/// it. Ghost cells, slices and transposes need [`View::strided`], and no copy:
///
/// ```
/// use warpfuse::{Device, Options, View};
///
/// // The 8 × 8 interior of a 10 × 10 mesh.
/// let mesh: Vec<f64> = (0..100).map(f64::from).collect();
/// let interior = View::strided(&mesh, 11, &[10, 1]);
/// let frame = Device::cpu().compress(interior, &[8, 8], &Options::default())?;
///
/// assert_eq!(warpfuse::decompress::<f64>(&frame)?.values[8], 21.0);
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct View<B> {
    pub(crate) buffer: B,
    pub(crate) layout: Layout,
}

impl<B> View<B> {
    /// The value at `index` is element `offset + Σ index[axis] × strides[axis]` of `buffer`.
    ///
    /// Strides count elements and go slowest axis first, like the shape. They may be negative, and
    /// in a view that is only read, zero.
    pub fn strided(buffer: B, offset: usize, strides: &[isize]) -> Self {
        Self { buffer, layout: Layout::Strided { offset, strides: strides.to_vec() } }
    }
}

impl<'a, B: ?Sized> From<&'a B> for View<&'a B> {
    fn from(buffer: &'a B) -> Self {
        Self { buffer, layout: Layout::Dense }
    }
}

impl<'a, B: ?Sized> From<&'a mut B> for View<&'a mut B> {
    fn from(buffer: &'a mut B) -> Self {
        Self { buffer, layout: Layout::Dense }
    }
}

/// A decoded array.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Array<B> {
    /// The extents, slowest axis first.
    pub shape: Vec<usize>,
    /// The values, in row-major order.
    pub values: B,
}
