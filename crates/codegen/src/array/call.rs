//! What to queue for one call, as data: the checks of its addresses, the fills and the launches.

use warpfuse_plan::{Descriptor, Error, Result, Tiling, index};

use super::{Buffers, Cta, Job, Kernel, Params, Status, abi::Scratch, kernel::max_tiles};

/// The bytes of scratch that compressing needs, by either path. Its content does not matter.
pub fn scratch_len(descriptor: &Descriptor) -> usize {
    scratch_len_for(Tiling::of(descriptor).n_blocks(), max_tiles(descriptor))
}

/// The length is a multiple of scratch's alignment. So the scratch of many arrays can lie end to
/// end, and one fill clears it all.
fn scratch_len_for(n_blocks: usize, max_tiles: usize) -> usize {
    let len = size_of::<Scratch>() + index::len(n_blocks).max(4 * max_tiles);
    len.next_multiple_of(align_of::<Scratch>())
}

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Writes a frame in one pass.
    Compress,
    /// Reports a frame's length, and leaves its index in scratch. It needs no frame buffer.
    Measure,
    /// Writes the frame that was measured with the same scratch.
    Pack,
    /// Surveys the values, and leaves what [`Params::settled_by`] reads. It needs no frame buffer.
    Settle,
    /// Finds the sizes of some blocks, as [`Params::for_sample`] says. It needs no frame buffer.
    Weigh,
    /// Decodes a frame. It needs no scratch.
    Decompress,
    /// Decodes a region of a frame. [`Params::for_region`] gives what scratch must hold.
    Region,
}

impl Pass {
    /// The kernels that the pass launches, in order.
    pub fn kernels(self, needs_survey: bool) -> &'static [Kernel] {
        let with_survey: &[Kernel] = match self {
            Self::Compress => &[Kernel::Survey, Kernel::Settle, Kernel::Compress],
            Self::Measure => &[Kernel::Survey, Kernel::Settle, Kernel::Rate, Kernel::Scan],
            Self::Pack => return &[Kernel::Pack],
            Self::Settle => &[Kernel::Survey, Kernel::Settle],
            Self::Weigh => return &[Kernel::Rate],
            Self::Decompress => return &[Kernel::Decompress],
            Self::Region => return &[Kernel::Region],
        };
        if needs_survey { with_survey } else { &with_survey[2..] }
    }
}

/// One operation on a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Sets words of device memory.
    Fill {
        /// The first word.
        address: u64,
        /// Their new value.
        word: u32,
        /// Their number.
        n_words: usize,
    },
    /// Launches a kernel. The form for one array takes its job. The form for a list takes the
    /// addresses of the jobs and of the CTA ends, both in a copy of [`Call::table`], and the number
    /// of jobs. A job's *CTA end* is the number of CTAs of that job and of those before it.
    Launch {
        /// The kernel.
        kernel: Kernel,
        /// The size of a CTA.
        cta: Cta,
        /// Their number.
        n_ctas: u32,
        /// The byte offset in the table of this launch's CTA ends.
        cta_ends_at: u64,
    },
}

impl Job {
    /// Checks what the kernels take for granted, and works out `buffers.is_aligned`. That the
    /// values lie in their buffer, and that scratch has [`scratch_len`] bytes, is for the caller to
    /// check.
    pub fn new(
        pass: Pass,
        descriptor: &Descriptor,
        params: Params,
        mut buffers: Buffers,
    ) -> Result<Self> {
        let value_size = descriptor.spec().dtype().size();
        check_alignment("array", buffers.values, value_size)?;
        check_alignment("frame", buffers.frame, 4)?;
        check_alignment("scratch", buffers.scratch, align_of::<Scratch>())?;
        check_alignment("status", buffers.status, align_of::<Status>())?;

        let (least, available) = (4 * params.payload_at, buffers.frame_capacity);
        match pass {
            Pass::Compress | Pass::Pack if available < least => {
                let needed = descriptor.max_frame_len() as u64;
                return Err(Error::OutputTooSmall { needed, available });
            }
            Pass::Decompress | Pass::Region if available < least => {
                return Err(Error::Truncated { needed: least, available });
            }
            Pass::Compress | Pass::Pack | Pass::Decompress | Pass::Region => {}
            Pass::Measure | Pass::Settle | Pass::Weigh => {}
        }
        buffers.is_aligned =
            (buffers.values.is_multiple_of(16) && params.keeps_alignment(value_size)).into();
        Ok(Self { params, buffers })
    }

    fn n_blocks(&self, pass: Pass) -> u32 {
        let is_listed = matches!(pass, Pass::Region | Pass::Weigh);
        if is_listed { self.params.n_listed } else { self.params.n_blocks }
    }

    /// The blocks that `kernel` works on.
    fn n_blocks_for(&self, pass: Pass, kernel: Kernel) -> u32 {
        let is_used = pass.kernels(self.params.needs_survey()).contains(&kernel);
        if is_used { self.n_blocks(pass) } else { 0 }
    }

    /// What must be set before the kernels run. For an empty array, that is all there is to do.
    fn fills(&self, pass: Pass) -> impl Iterator<Item = Step> {
        let Self { params, buffers } = self;
        let (address, n_bytes) = match pass {
            _ if self.n_blocks(pass) == 0 => (buffers.status, size_of::<Status>()),
            Pass::Compress => (
                buffers.scratch,
                scratch_len_for(params.n_blocks as usize, params.max_tiles as usize),
            ),
            Pass::Measure | Pass::Settle if params.needs_survey() => {
                (buffers.scratch, size_of::<Scratch>())
            }
            Pass::Measure | Pass::Settle | Pass::Weigh => (buffers.scratch, 0),
            Pass::Pack | Pass::Decompress | Pass::Region => (buffers.status, size_of::<Status>()),
        };
        let zeros = (n_bytes > 0).then_some(Step::Fill { address, word: 0, n_words: n_bytes / 4 });
        zeros.into_iter().chain(self.empty_frame(pass).filter(move |_| self.n_blocks(pass) == 0))
    }

    /// Reports the length of a frame that is only a header, and writes it if the pass does. Fills
    /// carry their own data, so unlike a copy from the host they can be captured in a graph.
    fn empty_frame(&self, pass: Pass) -> impl Iterator<Item = Step> {
        let set = |address, word| Step::Fill { address, word, n_words: 1 };
        let header = &self.params.header[..self.params.header_words as usize];
        let len_at = self.buffers.status + std::mem::offset_of!(Status, frame_len) as u64;
        let written = if matches!(pass, Pass::Compress | Pass::Pack) { header } else { &[] };
        let addresses = (self.buffers.frame..).step_by(4);
        std::iter::once(set(len_at, size_of_val(header) as u32))
            .chain(written.iter().zip(addresses).map(move |(&word, address)| set(address, word)))
    }
}

/// A pass over one or more arrays of one spec, which takes one launch of each kernel.
#[derive(Debug)]
pub struct Call {
    jobs: Vec<Job>,
    /// For each launch and each job, the CTAs of that job and of those before it.
    cta_ends: Vec<u32>,
    steps: Vec<Step>,
}

impl Call {
    /// Shares out each kernel's CTAs among `jobs`, which must have been checked for `pass`. For a
    /// kernel that has work, `geometry` gives its full CTA and how many of those the device holds
    /// at once.
    pub fn new<E: From<Error>>(
        pass: Pass,
        jobs: Vec<Job>,
        mut geometry: impl FnMut(Kernel) -> std::result::Result<(Cta, u32), E>,
    ) -> std::result::Result<Self, E> {
        let (mut cta_ends, mut steps) = (Vec::new(), Vec::new());
        jobs.iter().flat_map(|job| job.fills(pass)).for_each(|fill| push_joined(&mut steps, fill));
        let are_aligned = jobs.iter().all(|job| job.buffers.is_aligned != 0);
        for &kernel in pass.kernels(true) {
            let counts = jobs.iter().map(|job| job.n_blocks_for(pass, kernel));
            let mut n_blocks_left: u64 = counts.clone().map(u64::from).sum();
            if n_blocks_left == 0 {
                continue;
            }
            let most_blocks = counts.clone().max().unwrap_or(0);
            let (cta, resident_ctas) = kernel.fit(most_blocks, are_aligned, geometry(kernel)?);
            let cta_ends_at = (size_of_val(&jobs[..]) + size_of_val(&cta_ends[..])) as u64;
            let mut n_ctas = 0;
            for n_blocks in counts {
                if n_blocks > 0 {
                    n_ctas += kernel.n_ctas((n_blocks, n_blocks_left), cta, resident_ctas);
                    n_blocks_left -= u64::from(n_blocks);
                }
                if i32::try_from(n_ctas).is_err() {
                    Err(Error::InvalidArgument("the arrays are too large for one call".into()))?;
                }
                cta_ends.push(n_ctas);
            }
            steps.push(Step::Launch { kernel, cta, n_ctas, cta_ends_at });
        }
        Ok(Self { jobs, cta_ends, steps })
    }

    /// The arrays, as the kernels take them.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// What the kernels for a list read from device memory, in two parts that go end to end.
    pub fn table(&self) -> [&[u8]; 2] {
        [bytemuck::cast_slice(&self.jobs), bytemuck::cast_slice(&self.cta_ends)]
    }

    /// What to queue, in order. Empty arrays launch nothing.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

/// Adds a step, as part of the last one if that is a fill which it continues.
fn push_joined(steps: &mut Vec<Step>, step: Step) {
    match (steps.last_mut(), step) {
        (
            Some(Step::Fill { address, word, n_words }),
            Step::Fill { address: next, word: same, n_words: more },
        ) if next == *address + 4 * *n_words as u64 && same == *word => *n_words += more,
        _ => steps.push(step),
    }
}

fn check_alignment(name: &str, address: u64, alignment: usize) -> Result<()> {
    if address.is_multiple_of(alignment as u64) {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!(
        "the {name} is at {address:#x} on the device, but must be aligned to {alignment} bytes"
    )))
}
