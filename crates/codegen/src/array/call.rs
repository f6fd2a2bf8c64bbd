//! What to queue for one call, as data: the checks of its addresses, the fills and the launches.

use warpfuse_plan::{Descriptor, Error, Result, Tiling, index};

use super::{Buffers, Cta, Kernel, Params, Status, abi::Scratch, kernel::MIN_WARPS};

/// The bytes of scratch that compressing needs, by either path. Its content does not matter.
pub fn scratch_len(descriptor: &Descriptor) -> usize {
    // An index is longer than the single pass's word for each tile of two or more blocks.
    size_of::<Scratch>() + index::len(Tiling::of(descriptor).n_blocks())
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
    /// Launches a kernel with [`Call::arguments`].
    Launch(Kernel),
}

/// A pass with checked arguments.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    pass: Pass,
    params: &'a Params,
    buffers: Buffers,
}

impl<'a> Call<'a> {
    /// Checks what the kernels take for granted, and works out `buffers.is_aligned`. That the values
    /// lie in their buffer, and that scratch has [`scratch_len`] bytes, is for the caller to check.
    pub fn new(
        pass: Pass,
        descriptor: &Descriptor,
        params: &'a Params,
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
            _ => {}
        }
        buffers.is_aligned =
            (buffers.values.is_multiple_of(16) && params.keeps_alignment(value_size)).into();
        Ok(Self { pass, params, buffers })
    }

    /// The arguments of every kernel.
    pub fn arguments(&self) -> [&[u8]; 2] {
        [bytemuck::bytes_of(self.params), bytemuck::bytes_of(&self.buffers)]
    }

    /// The CTAs to launch `kernel` with, on a device that holds `resident_ctas` of them at once.
    pub fn n_ctas(&self, kernel: Kernel, cta: Cta, resident_ctas: u32) -> u32 {
        kernel.n_ctas(self.n_blocks(), cta, resident_ctas)
    }

    fn n_blocks(&self) -> u32 {
        if self.pass == Pass::Region { self.params.n_listed } else { self.params.n_blocks }
    }

    /// Hands `queue` each step in order, until one fails. An empty array launches nothing.
    pub fn for_each_step<E>(
        &self,
        mut queue: impl FnMut(Step) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let zero = |address, n_bytes| Step::Fill { address, word: 0, n_words: n_bytes / 4 };
        let clear_status = zero(self.buffers.status, size_of::<Status>());
        if self.n_blocks() == 0 {
            return std::iter::once(clear_status).chain(self.empty_frame()).try_for_each(queue);
        }
        let max_tiles = self.params.n_blocks.div_ceil(MIN_WARPS) as usize;
        queue(match self.pass {
            Pass::Compress => zero(self.buffers.scratch, size_of::<Scratch>() + 4 * max_tiles),
            Pass::Measure => zero(self.buffers.scratch, size_of::<Scratch>()),
            Pass::Pack | Pass::Decompress | Pass::Region => clear_status,
        })?;
        let kernels = self.pass.kernels(self.params.needs_survey());
        kernels.iter().copied().map(Step::Launch).try_for_each(queue)
    }

    /// Reports the length of a frame that is only a header, and writes it if the pass does. Fills
    /// carry their own data, so unlike a copy from the host they can be captured in a graph.
    fn empty_frame(&self) -> impl Iterator<Item = Step> {
        let set = |address, word| Step::Fill { address, word, n_words: 1 };
        let header = &self.params.header[..self.params.header_words as usize];
        let len_at = self.buffers.status + std::mem::offset_of!(Status, frame_len) as u64;
        let written = if matches!(self.pass, Pass::Compress | Pass::Pack) { header } else { &[] };
        let addresses = (self.buffers.frame..).step_by(4);
        std::iter::once(set(len_at, size_of_val(header) as u32))
            .chain(written.iter().zip(addresses).map(move |(&word, address)| set(address, word)))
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
