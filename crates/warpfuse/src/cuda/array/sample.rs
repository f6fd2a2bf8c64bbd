//! Weighs the blocks of an array in device memory, for the coder `max` to choose by.

use warpfuse_codegen::array::{Params, Pass};
use warpfuse_plan::{Layout, Tolerance};
use warpfuse_runtime::ArrayLauncher;

use super::prepared::{Memory, Operands, Prepared};
use crate::array::choice::Sample;
use crate::cuda::{DeviceSlice, Gpu, StreamRef};
use crate::{Descriptor, Result};

/// An array, and a stream that may read it for as long as this lives.
pub(crate) struct OnDevice<'a> {
    pub gpu: &'a Gpu,
    pub values: Memory,
    pub layout: Layout,
    pub stream: &'a StreamRef<'a>,
}

impl OnDevice<'_> {
    /// Runs a pass whose result is in scratch, and waits for that. `prepare` gives its parameters
    /// and what scratch starts with.
    fn run(
        &self,
        pass: Pass,
        (descriptor, tolerance): (&Descriptor, Tolerance),
        prepare: impl FnOnce(Params) -> (Params, Vec<u32>),
    ) -> Result<Vec<u32>> {
        let Self { gpu, values, layout, stream } = self;
        let prepared = Prepared::new(gpu, pass, descriptor.clone(), tolerance)?;
        let operands = Operands { values: *values, layout, frame: Memory::default(), scratch: 0 };
        let (params, mut buffers) = prepared.bind(pass, operands)?;
        let (params, mut words) = prepare(params);
        let mut scratch = gpu.pool().alloc::<u32>(*stream, words.len())?;
        stream.upload(&words, &mut scratch)?;
        buffers.scratch = scratch.device_ptr();
        // SAFETY: `bind` checked the view, whose owner is ordered with this stream. The scratch is
        // this stream's and is what the pass asks for. These passes write no status for an array
        // that is not empty, so its address can be 0.
        unsafe { prepared.queue(pass, (params, buffers), 0, stream) }?;
        stream.download(&scratch, &mut words)?;
        Ok(words)
    }
}

impl Sample for OnDevice<'_> {
    fn prepare(
        &mut self,
        tight: &Descriptor,
        rivals: &[Descriptor],
        tolerance: Tolerance,
    ) -> Result<()> {
        let weighed = rivals.iter().chain([tight]).map(|descriptor| (descriptor, Pass::Weigh));
        let needs = weighed.chain([(tight, Pass::Settle)]).map(|(descriptor, pass)| {
            Ok((self.gpu.launcher(descriptor.spec())?, pass.kernels(tolerance.needs_survey())))
        });
        let needs = needs.collect::<Result<Vec<_>>>()?;
        Ok(ArrayLauncher::prepare_all(needs.iter().map(|(it, kernels)| (&**it, *kernels, 1)))?)
    }

    fn settle(&mut self, descriptor: &Descriptor, tolerance: Tolerance) -> Result<Tolerance> {
        if !tolerance.needs_survey() || descriptor.n_values() == 0 {
            return Ok(tolerance);
        }
        let prepare = |params| (params, vec![0; Params::SETTLING_WORDS]);
        let scratch = self.run(Pass::Settle, (descriptor, tolerance), prepare)?;
        Ok(Params::settled_by(tolerance, scratch.first_chunk().expect("it keeps its length")))
    }

    fn weigh(
        &mut self,
        descriptor: &Descriptor,
        tolerance: Tolerance,
        blocks: &[u32],
    ) -> Result<Vec<u32>> {
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let mut scratch =
            self.run(Pass::Weigh, (descriptor, tolerance), |it| it.for_sample(blocks))?;
        Ok(scratch.split_off(scratch.len() - blocks.len()))
    }
}
