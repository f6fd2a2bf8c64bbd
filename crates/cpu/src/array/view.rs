//! Moving blocks between the caller's buffer and row-major order.

use std::{iter::zip, marker::PhantomData, ptr::NonNull};

use warpfuse_plan::{Access, Addressing, Block, Descriptor, Layout, Result, Tiling};

use crate::simd::vectorised;

/// An array in a buffer that is read.
pub(crate) struct View<'a, T> {
    buffer: &'a [T],
    pub map: Map,
}

impl<'a, T: Copy> View<'a, T> {
    pub fn new(descriptor: &Descriptor, layout: &Layout, buffer: &'a [T]) -> Result<Self> {
        Ok(Self { buffer, map: Map::new(descriptor, layout, buffer.len(), Access::Read)? })
    }

    /// The same array, for loading boxes as parts of blocks that have other extents.
    pub fn with_blocks_of(&self, block: [usize; 3]) -> Self {
        let (tiling, addressing) =
            (Tiling { block, ..self.map.tiling }, self.map.addressing.clone());
        Self { buffer: self.buffer, map: Map { tiling, addressing } }
    }

    /// Copies a block into `values`, whose padding is left as it is.
    pub fn load(&self, block: &Block, values: &mut [T]) {
        if let Some(stride) = self.map.stride_in_rows() {
            return self.map.for_each_row(block, block.extents[2], |in_block, in_buffer, len| {
                let row = self.buffer[in_buffer..][..(len - 1) * stride + 1].chunks(stride);
                zip(&mut values[in_block..], row).for_each(|(to, point)| *to = point[0]);
            });
        }
        self.for_each_run(
            block,
            #[inline(always)]
            |in_block, run| values[in_block..][..run.len()].copy_from_slice(run),
        );
    }

    /// Calls `visit(position in the block, values)` for each run of a block's values.
    pub fn for_each_run(&self, block: &Block, mut visit: impl FnMut(usize, &[T])) {
        self.map.for_each_run(
            block,
            #[inline(always)]
            move |in_block, in_buffer, len| {
                let run = &self.buffer[in_buffer..][..len];
                prefetch_after(run.as_ptr(), len);
                visit(in_block, run);
            },
        );
    }
}

/// A buffer that threads write at once. Their blocks interleave in memory, so it cannot be split
/// into a slice for each.
pub(crate) struct SharedBuffer<'a, T> {
    buffer: NonNull<[T]>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: A shared reference allows only writes, whose callers keep to different positions.
unsafe impl<T: Send> Sync for SharedBuffer<'_, T> {}

impl<'a, T: Copy> SharedBuffer<'a, T> {
    pub fn new(buffer: &'a mut [T]) -> Self {
        Self { buffer: buffer.into(), borrow: PhantomData }
    }

    /// Copies `run` to the positions from `at` on.
    ///
    /// # Safety
    /// No other thread may be writing them.
    #[inline(always)]
    pub unsafe fn write(&self, at: usize, run: &[T]) {
        assert!(at < self.buffer.len() && run.len() <= self.buffer.len() - at);
        // SAFETY: The positions lie in the buffer, which `self` borrows mutably, and the caller has
        // them alone.
        unsafe {
            let to = self.buffer.cast::<T>().add(at);
            prefetch_after(to.as_ptr(), run.len());
            to.as_ptr().copy_from_nonoverlapping(run.as_ptr(), run.len());
        }
    }

    /// Copies `row`, which is not empty, to the positions that are `stride` apart from `at` on.
    ///
    /// # Safety
    /// No other thread may be writing them.
    #[inline(always)]
    unsafe fn write_apart(&self, at: usize, stride: usize, row: &[T]) {
        assert!(at < self.buffer.len() && (row.len() - 1) * stride < self.buffer.len() - at);
        for (x, &value) in row.iter().enumerate() {
            // SAFETY: As in `write`.
            unsafe { self.buffer.cast::<T>().add(at + x * stride).write(value) };
        }
    }
}

/// An array in a buffer that threads write at once, each to blocks of its own.
pub(crate) struct SharedView<'a, T> {
    buffer: SharedBuffer<'a, T>,
    pub map: Map,
}

impl<'a, T: Copy> SharedView<'a, T> {
    pub fn new(descriptor: &Descriptor, layout: &Layout, buffer: &'a mut [T]) -> Result<Self> {
        let map = Map::new(descriptor, layout, buffer.len(), Access::Write)?;
        Ok(Self { buffer: SharedBuffer::new(buffer), map })
    }

    /// Copies a block, without its padding, out of `values`.
    ///
    /// # Safety
    /// `block` must be one of this view's tiling, and no other thread may be storing it.
    pub unsafe fn store(&self, block: &Block, values: &[T]) {
        if let Some(stride) = self.map.stride_in_rows() {
            return self.map.for_each_row(block, block.extents[2], |in_block, in_buffer, len| {
                // SAFETY: As below.
                unsafe { self.buffer.write_apart(in_buffer, stride, &values[in_block..][..len]) };
            });
        }
        self.map.for_each_run(
            block,
            #[inline(always)]
            |in_block, in_buffer, len| {
                // SAFETY: `Access::Write` made sure that no two values share a position, and the
                // caller has this block alone.
                unsafe { self.buffer.write(in_buffer, &values[in_block..][..len]) };
            },
        );
    }
}

/// Where an array's blocks lie in its buffer.
pub(crate) struct Map {
    pub tiling: Tiling,
    addressing: Addressing,
}

impl Map {
    fn new(descriptor: &Descriptor, layout: &Layout, len: usize, access: Access) -> Result<Self> {
        let addressing = Addressing::new(descriptor, layout, len, access)?;
        Ok(Self { tiling: Tiling::of(descriptor), addressing })
    }

    /// Whether each row is a run and each axis has a stride. Only then are visits vectorised.
    pub fn has_plain_rows(&self) -> bool {
        self.addressing.has_dense_rows() && self.addressing.unfolded().is_empty()
    }

    /// The distance between a row's values, if they lie apart in rising order, as a component's do,
    /// and each axis has a stride.
    fn stride_in_rows(&self) -> Option<usize> {
        let stride = self.addressing.strides()[2];
        (stride > 1 && self.addressing.unfolded().is_empty()).then_some(stride as usize)
    }

    /// Calls `visit(position in the block, position in the buffer, length)` for each run of the
    /// block's values that are next to each other in both.
    fn for_each_run(&self, block: &Block, mut visit: impl FnMut(usize, usize, usize)) {
        let ([z0, y0, x0], [nz, ny, nx]) = (block.origin, block.extents);
        let [_, height, width] = self.tiling.block;
        if self.has_plain_rows() {
            // Copies of a constant length are a few vector moves rather than a call.
            return vectorised!(_ => match nx {
                16 => self.for_each_row(block, 16, visit),
                32 => self.for_each_row(block, 32, visit),
                64 => self.for_each_row(block, 64, visit),
                _ => self.for_each_row(block, nx, visit),
            });
        }
        let run_len = if self.addressing.has_dense_rows() { nx } else { 1 };
        for (z, y) in (0..nz).flat_map(|z| (0..ny).map(move |y| (z, y))) {
            for x in (0..nx).step_by(run_len) {
                let in_buffer = self.addressing.position([z0 + z, y0 + y, x0 + x], block.component);
                visit((z * height + y) * width + x, in_buffer, run_len);
            }
        }
    }

    /// The same for whole rows, of a view in which each axis has a stride.
    #[inline(always)]
    fn for_each_row(&self, block: &Block, nx: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let ([nz, ny, _], [_, height, width]) = (block.extents, self.tiling.block);
        let [z_stride, y_stride, _] = self.addressing.strides();
        let origin = self.addressing.position(block.origin, block.component);
        for z in 0..nz {
            for y in 0..ny {
                let delta = z as isize * z_stride + y as isize * y_stride;
                visit((z * height + y) * width, origin.wrapping_add_signed(delta), nx);
            }
        }
    }
}

/// Prefetches the memory just after a run, which the next block will use. A block has more rows
/// than the CPU's own prefetcher can follow: on arrays that outgrow the cache, this gains up to 30%
/// on a Zen 2 core.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch_after<T>(run: *const T, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..len * size_of::<T>() / 64 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let last_byte = run.wrapping_add(len).cast::<i8>().wrapping_add(64 * line + 63);
        // SAFETY: A prefetch is only a hint, and may name any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(last_byte) };
    }
}
