//! Adds many arrays at a time. Threads compress the next waves while this one writes.

use std::collections::HashSet;
use std::io::{self, Write};

use rayon::prelude::*;
use warpfuse_plan::file::new_entry;

use super::wave::{self, Part, Room};
use super::{NewArray, Plan, Writer, name_is_taken};
use crate::device::Work;
use crate::file::waves::{Spares, waves};
use crate::file::{Attributes, Content};
use crate::{CodecError, Device, Error, Result, threads};

/// One wave is written while the others are read, compressed or downloaded.
const N_WAVES_AT_ONCE: usize = 4;
/// The arrays that are sampled side by side, between two calls of `progress`.
const N_PLANS_AT_ONCE: usize = 256;

impl<W: Write> Writer<W> {
    /// Adds arrays, and returns the attributes of each for the caller to fill.
    ///
    /// One in device memory is compressed where it lies, and only its frames and a small sample
    /// cross the bus. If that GPU has no memory or no kernel for it, the CPU stands in. `device`
    /// compresses the others. Small arrays share their launches.
    ///
    /// `progress` is told the bytes of values that were written since its last call. It is called
    /// on this thread at least once for each 32 MiB, and can stop the work by failing.
    ///
    /// # Errors
    /// If a name is taken or some options are invalid; the file can then still be finished. After a
    /// failure of the sink, a device, a source or `progress`, it may not be.
    pub fn write_arrays(
        &mut self,
        device: &Device,
        arrays: &[NewArray],
        mut progress: impl FnMut(u64) -> io::Result<()>,
    ) -> Result<Vec<&mut Attributes>> {
        self.check_can_add_all(arrays)?;
        let plans = self.plan(arrays, || progress(0))?;
        let parts = arrays.iter().zip(&plans).enumerate().flat_map(|(array_idx, (array, plan))| {
            plan.segmentation().segments().map(move |segment| Part {
                array_idx,
                array,
                plan,
                segment,
            })
        });
        let waves = waves(parts, Part::raw_len, Part::lies_with);
        let on_host = arrays.iter().zip(&plans).filter(|(array, _)| array.resident().is_none());
        let coder = arrays.first().map(|array| array.options.coder()).unwrap_or_default();
        let work = Work::compressing(on_host.map(|(_, plan)| plan.array.raw_len()).sum(), coder);
        let (device, rooms) = (&device.for_all_of(work.into_a_file())?, Spares::<Room>::default());

        let entry_of = |(array, plan): (&NewArray, &Plan)| {
            let mut entry = new_entry(array.name, Content::Array(plan.array.clone()));
            array.layout.annotate(&mut entry.attributes);
            entry
        };
        let mut entries = Vec::from_iter(arrays.iter().zip(&plans).map(entry_of));
        self.is_broken = true;
        let compress = |wave: Vec<_>| {
            let mut room = rooms.take();
            Ok((wave::compress(device, &wave, &mut room)?, wave, room))
        };
        threads::in_order(waves, N_WAVES_AT_ONCE, compress, |(lens, wave, room)| {
            let mut at = self.append(&room.frames.bytes()[..lens.iter().sum()])?.start;
            rooms.give(room);
            for (part, len) in wave.iter().zip(lens) {
                let segments = &mut entries[part.array_idx].segments;
                segments.push(at..at + len as u64);
                at += len as u64;
                if segments.len() == part.plan.segmentation().n_segments() {
                    part.array.drop_copy();
                }
            }
            Ok(progress(wave.iter().map(|part| part.raw_len() as u64).sum())?)
        })?;

        self.is_broken = false;
        let n_before = self.directory.entries.len();
        entries.into_iter().for_each(|entry| _ = self.complete(entry));
        Ok(self.directory.entries[n_before..].iter_mut().map(|it| &mut it.attributes).collect())
    }

    fn check_can_add_all(&self, arrays: &[NewArray]) -> Result<()> {
        let mut names = HashSet::new();
        self.check_unbroken()?;
        for NewArray { name, layout, options, .. } in arrays {
            self.check_can_add(name)?;
            if !names.insert(name) {
                return Err(name_is_taken(name));
            }
            match options.descriptor(&layout.ty, &layout.order.slowest_first(&layout.shape)) {
                Err(Error::Codec(CodecError::InvalidArgument(fault))) if !name.is_empty() => {
                    Err(CodecError::InvalidArgument(format!("{name:?}: {fault}")))?;
                }
                checked => drop(checked?),
            }
        }
        Ok(())
    }

    fn plan(
        &self,
        arrays: &[NewArray],
        mut check: impl FnMut() -> io::Result<()>,
    ) -> Result<Vec<Plan>> {
        let (mut plans, segment_len) = (Vec::new(), self.segment_len);
        for arrays in arrays.chunks(N_PLANS_AT_ONCE) {
            let ranges = arrays.iter().map(|array| array.range(&mut check));
            let with_ranges = arrays.par_iter().zip(ranges.collect::<Result<Vec<_>>>()?);
            let more = with_ranges.map(|(array, range)| array.plan(range, segment_len));
            plans.extend(threads::install(|| more.collect::<Result<Vec<_>>>())?);
            check()?;
        }
        Ok(plans)
    }
}
