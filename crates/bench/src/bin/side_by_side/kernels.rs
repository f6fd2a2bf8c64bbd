//! Launches the benchmark's own kernels, which are in `kernels.cu`.

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use warpfuse::cuda::{
    Arg, DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, Function, Gpu, StreamRef,
};

use crate::job::{Job, Part, three_axes};
use crate::record::Errors;

const SOURCE: &str = include_str!("kernels.cu");
const N_CTAS: u32 = 2048;
const N_THREADS: u32 = 256;

/// How a seed becomes a larger array.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Growth {
    from: [usize; 3],
    to: [usize; 3],
    words_per_value: usize,
    is_mirrored: usize,
}

impl Growth {
    pub fn of(job: &Job) -> Self {
        let input = job.input;
        match job.part {
            Part::Column | Part::Weights => Self::repeat(input.bytes.len(), job.n_bytes()),
            Part::Field | Part::Sweep => Self::mirror(&input.shape, &job.shape, input.ty.size()),
        }
    }

    /// Copies of `from` bytes end to end, cut off at `to` bytes. Both are multiples of 4.
    fn repeat(from: usize, to: usize) -> Self {
        Self { is_mirrored: 0, ..Self::mirror(&[from / 4], &[to / 4], 4) }
    }

    /// NumPy's `symmetric` padding of values of `size` bytes. A shorter extent crops.
    fn mirror(from: &[usize], to: &[usize], size: usize) -> Self {
        Self {
            from: three_axes(from),
            to: three_axes(to),
            words_per_value: size / 4,
            is_mirrored: 1,
        }
    }

    fn n_bytes(&self, extents: [usize; 3]) -> usize {
        extents.iter().product::<usize>() * self.words_per_value * 4
    }
}

pub struct Kernels<'a> {
    stream: &'a StreamRef<'a>,
    grow: Function,
    compare: Function,
    /// Being small and long-lived, this also keeps the driver from mapping a new page each time
    /// that cuSZp allocates its scratch.
    tally: DeviceBuffer<Errors>,
}

impl<'a> Kernels<'a> {
    pub fn new(gpu: &Gpu, stream: &'a StreamRef<'a>) -> Result<Self> {
        let compile = |entry| gpu.compiler().compile(SOURCE, &[], &[], entry);
        let tally = DeviceBuffer::uninit(gpu.context(), 1)?;
        Ok(Self { stream, grow: compile("grow")?, compare: compile("compare")?, tally })
    }

    /// Fills the start of `grown`, which is aligned to 4 bytes. Waits for the stream.
    pub fn grow(&self, seed: &[u8], growth: Growth, grown: &mut DeviceViewMut<u8>) -> Result<()> {
        let (seed_len, grown_len) = (growth.n_bytes(growth.from), growth.n_bytes(growth.to));
        ensure!(seed.len() == seed_len && grown_len <= grown.len(), "{grown_len} bytes do not fit");
        let (stream, seed) = (self.stream, DeviceBuffer::from_slice(self.stream, seed)?);
        let (seed, grown) = (stream.read(&seed)?, stream.write(grown)?);
        let args = [seed.arg(), grown.arg(), Arg::of(&growth)];
        // SAFETY: the arguments match the kernel, and both lengths were checked.
        unsafe { self.grow.launch(stream, N_CTAS, N_THREADS, 0, &args) }?;
        Ok(stream.synchronize()?)
    }

    /// Compares two buffers that start with the values of `job`. Waits for the stream.
    pub fn compare(&mut self, job: &Job, buffers: [DeviceView<u8>; 2]) -> Result<Errors> {
        let (stream, n_bytes) = (self.stream, job.n_bytes());
        let (original, decoded) = (buffers[0].slice(..n_bytes)?, buffers[1].slice(..n_bytes)?);
        let (n_values, size) = (job.n_values(), job.input.ty.size());
        let bound = job.bound().unwrap_or(0.0);
        stream.fill_bytes(&mut self.tally, 0)?;
        {
            let (original, decoded) = (stream.read(&original)?, stream.read(&decoded)?);
            let tally = stream.write(&mut self.tally)?;
            let (n_values, size, bound) = (Arg::of(&n_values), Arg::of(&size), Arg::of(&bound));
            let args = [original.arg(), decoded.arg(), n_values, size, bound, tally.arg()];
            // SAFETY: the arguments match the kernel, and only a field of floats has a bound.
            unsafe { self.compare.launch(stream, N_CTAS, N_THREADS, 0, &args) }?;
        }
        Ok(stream.download_vec(&self.tally)?[0])
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::bytes_of;
    use warpfuse::cuda::{Arch, Compiler};
    use warpfuse_tests::emulator::{Buffer, Launch, Module};

    use super::*;

    fn emulate(entry: &str, args: &[&[u8]]) {
        Module::build(SOURCE, &[]).unwrap().launch(entry, Launch::new(2, 3), args).unwrap();
    }

    fn grow<T: Pod>(seed: &[T], growth: Growth) -> Vec<T> {
        let (seed, grown) = (Buffer::from_slice(seed), Buffer::garbage(growth.n_bytes(growth.to)));
        emulate("grow", &[seed.arg(), grown.arg(), bytes_of(&growth)]);
        grown.to_vec()
    }

    fn compare<T: Pod>(original: &[T], decoded: &[T], bound: f64) -> (u64, f64) {
        let (n_values, size, tally) = (original.len(), size_of::<T>(), Buffer::zeroed(16));
        let [a, b] = [original, decoded].map(Buffer::from_slice);
        let (n_values, size, bound) = (bytes_of(&n_values), bytes_of(&size), bytes_of(&bound));
        emulate("compare", &[a.arg(), b.arg(), n_values, size, bound, tally.arg()]);
        let Errors { n_wrong, max_error } = tally.to_vec()[0];
        (n_wrong, max_error)
    }

    #[test]
    fn nvrtc_compiles_them() {
        let binary = Compiler::cross(Arch::sm(90)).unwrap().build(SOURCE, &[], &[]).unwrap();
        assert_eq!(binary.kernels().len(), 2);
    }

    #[test]
    fn fields_are_mirrored_and_columns_repeated() {
        let (top, bottom) = ([1., 2., 3., 3., 2., 1., 1.], [4., 5., 6., 6., 5., 4., 4.]);
        let mirrored = grow(&[1f64, 2., 3., 4., 5., 6.], Growth::mirror(&[2, 3], &[4, 7], 8));
        assert_eq!(mirrored, [top, bottom, bottom, top].concat());
        let cropped = grow(&[1u32, 2, 3, 4], Growth::mirror(&[2, 1, 2], &[3, 2, 1], 4));
        assert_eq!(cropped, [1, 1, 3, 3, 3, 3]);
        assert_eq!(grow(&[1u16, 2, 3, 4], Growth::repeat(8, 20)), [1, 2, 3, 4, 1, 2, 3, 4, 1, 2]);
    }

    #[test]
    fn wrong_values_are_counted() {
        let original = [1f32, 1., 1., -1e10, f32::NAN, f32::INFINITY, 1., 1.];
        let decoded = [1.5f32, 0.25, 1., -1e10, f32::NAN, f32::INFINITY, 1., 3.];
        assert_eq!(compare(&original, &decoded, 0.5), (2, 2.0));
        assert_eq!(compare(&[1., f64::NAN], &[f64::NAN, 1.], 0.5), (2, f64::MAX));
        assert_eq!(compare(&[0f64, 1.], &[-0., 1.], 0.0).0, 1);
        assert_eq!(compare(&[0f32, 1.], &[-0., 1.], 0.0).0, 1);
        assert_eq!(compare(&[1u16, 2, 3], &[1, 5, 5], 0.0).0, 2);
        assert_eq!(compare(&[1u8, 2, 3], &[1, 2, 5], 0.0).0, 1);
    }
}
