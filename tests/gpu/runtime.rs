//! The runtime on a device.
//!
//! Order is tested with a kernel that spins before it touches memory, so a missing wait gives wrong
//! values, while a slow machine cannot fail a test. Tests share the process, and one may be
//! capturing a graph, so none synchronises the primary context or captures a blocking stream.

mod arrow;
mod compiler;
mod context;
#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cust")]
mod cust;
mod graph;
mod memory;
mod pool;

use warpfuse_runtime::{
    Arg, AsStream, Compiler, Context, DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Function,
    Result, Stream,
};

const SOURCE: &str = include_str!("runtime/kernels.cu");
const N_THREADS: usize = 256;
/// Few enough CTAs that kernels on several streams run side by side.
const N_WORDS: usize = 4 * N_THREADS;
const N_BYTES: usize = 4 * N_WORDS;

/// When the `add` kernel touches memory, in cycles from its start.
#[derive(Clone, Copy)]
enum When {
    Now = 0,
    /// About 50 ms.
    Late = 100_000_000,
}

/// A context, a stream and the `add` kernel.
struct Rig {
    context: Context,
    compiler: Compiler,
    stream: Stream,
    add: Function,
}

impl Rig {
    fn new() -> Self {
        Self::in_context(Context::new(0).unwrap())
    }

    fn in_context(context: Context) -> Self {
        let compiler = Compiler::builder().disk_cache(None).for_context(&context).unwrap();
        let add = compiler.compile(SOURCE, &[], &[], "add").unwrap();
        Self { stream: Stream::new(&context).unwrap(), context, compiler, add }
    }

    fn new_stream(&self) -> Stream {
        Stream::new(&self.context).unwrap()
    }

    /// A buffer from the driver that holds [`ramp`]`(start)`.
    fn ramp(&self, start: u32) -> DeviceBuffer<u32> {
        DeviceBuffer::from_slice(&self.stream, &ramp(start)).unwrap()
    }

    /// Queues `to = from + amount`.
    fn add(
        &self,
        stream: &impl AsStream,
        when: When,
        from: &impl DeviceSlice<u32>,
        amount: u32,
        to: &mut impl DeviceSliceMut<u32>,
    ) -> Result<()> {
        assert_eq!((from.len(), to.len()), (N_WORDS, N_WORDS));
        let (stream, delay_cycles) = (stream.as_stream()?, when as i64);
        let (from, to) = (stream.read(from)?, stream.write(to)?);
        let args = [from.arg(), to.arg(), Arg::of(&amount), Arg::of(&delay_cycles)];
        let n_ctas = (N_WORDS / N_THREADS) as u32;
        // SAFETY: the arguments match, and both slices have a word for each thread.
        unsafe { self.add.launch(&stream, n_ctas, N_THREADS as u32, 0, &args) }
    }

    /// Runs the kernel once on `stream`, and checks the result.
    #[track_caller]
    fn assert_works(&self, stream: &impl AsStream) {
        let (from, mut to) = (self.ramp(0), self.ramp(0));
        self.add(stream, When::Now, &from, 7, &mut to).unwrap();
        assert_ramp(stream, &to, 7);
    }
}

/// [`N_WORDS`] numbers that count up from `start`.
fn ramp(start: u32) -> Vec<u32> {
    (start..).take(N_WORDS).collect()
}

#[track_caller]
fn assert_ramp(stream: &impl AsStream, words: &impl DeviceSlice<u32>, start: u32) {
    assert_words(&stream.as_stream().unwrap().download_vec(words).unwrap(), &ramp(start));
}

#[track_caller]
fn assert_words(found: &[u32], expected: &[u32]) {
    assert_eq!(found.len(), expected.len());
    if let Some(index) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("word {index} is {}, not {}", found[index], expected[index]);
    }
}

/// Checks that a call was refused before it reached the driver.
#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let refused = matches!(&result, Err(Error::InvalidArgument(text)) if text.contains(words));
    assert!(refused, "expected a refusal that mentions {words:?}, but got {result:?}");
}
