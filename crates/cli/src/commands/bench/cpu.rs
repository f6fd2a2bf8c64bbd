//! Times the CPU twin by the clock, on all of rayon's threads.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use anyhow::Result;
use rayon::prelude::*;
use warpfuse::{Device, Options};

use super::{Field, Rig, Trial, median};
use crate::element::{Number, zeroed};

pub struct CpuRig<'a, T> {
    field: &'a Field<T>,
    decoded: Vec<T>,
    n_calls: usize,
}

impl<'a, T: Number> CpuRig<'a, T> {
    pub fn new(field: &'a Field<T>, n_calls: usize) -> Result<Self> {
        Ok(Self { field, decoded: zeroed(field.values.len())?, n_calls })
    }
}

impl<T: Number> Rig<T> for CpuRig<'_, T> {
    fn copy(&mut self) -> Result<Duration> {
        let share = self.decoded.len().div_ceil(rayon::current_num_threads());
        time(self.n_calls, || {
            let parts = self.decoded.par_chunks_mut(share).zip(self.field.values.par_chunks(share));
            parts.for_each(|(to, from)| black_box(to).copy_from_slice(from));
            Ok(())
        })
    }

    fn round_trip(&mut self, options: &Options) -> Result<(Trial, &[T])> {
        let (device, Field { values, shape }) = (Device::cpu(), self.field);
        let mut frame = zeroed(options.descriptor(T::DTYPE, shape)?.max_frame_len())?;
        let mut frame_len = 0;
        let compress = time(self.n_calls, || {
            frame_len = device.compress_into(values, shape, options, &mut frame)?;
            Ok(())
        })?;
        bytemuck::cast_slice_mut(&mut self.decoded).fill(u8::MAX);
        let decompress = time(self.n_calls, || {
            device.decompress_into(&frame[..frame_len], &mut self.decoded)?;
            Ok(())
        })?;
        Ok((Trial { compress, decompress, frame_len, memory: None }, &self.decoded))
    }
}

fn time(n_calls: usize, mut call: impl FnMut() -> Result<()>) -> Result<Duration> {
    call()?;
    let timed = |_| {
        let start = Instant::now();
        call().map(|()| start.elapsed())
    };
    (0..n_calls).map(timed).collect::<Result<_>>().map(median)
}
