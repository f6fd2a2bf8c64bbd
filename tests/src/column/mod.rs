//! Trees for the tests of the column kernels, and the check that the emulator and a GPU share.

pub mod catalogue;
pub mod encoding;
pub mod mutants;
pub mod pieces;
pub mod random;
pub mod text;
pub mod workloads;

use warpfuse::cuda::{Executor, Fallback};
use warpfuse_plan::column::Tree;

/// A tree in host memory.
pub type Host = Tree<Vec<u8>>;

/// What fills an output before a decode.
pub const GARBAGE: u8 = 0xa5;
/// The bytes after an output that must stay as they are.
pub const GUARD_BYTES: usize = 64;

/// A tree, and where its memory is to lie.
#[derive(Clone, Debug)]
pub struct Case {
    /// The tree.
    pub tree: Host,
    /// How far past a multiple of 256 each buffer starts.
    pub buffer_offset: usize,
    /// The same for the output.
    pub output_offset: usize,
    /// Whether its rows are specified. They are not if run ends or patch indices are out of order.
    pub has_one_result: bool,
}

/// What a back end made of a case.
pub struct Decoded {
    /// The case's [`canvas`](Case::canvas) afterwards.
    pub canvas: Vec<u8>,
    /// The limits that it met.
    pub fallbacks: Vec<Fallback>,
}

/// Something that runs the column kernels.
pub trait Backend {
    /// Decodes the cases as one batch.
    fn decode(&self, cases: &[Case], executor: Executor) -> Vec<Decoded>;

    /// Requires both executors to give the CPU's rows and to write nothing else.
    fn check(&self, cases: &[Case]) {
        self.check_with(cases, Executor::Interpreter);
        self.check_with(cases, Executor::Specialised);
    }

    /// Requires that of one executor, and gives each case's fallbacks.
    fn check_with(&self, cases: &[Case], executor: Executor) -> Vec<Vec<Fallback>> {
        let results = self.decode(cases, executor);
        assert_eq!(results.len(), cases.len());
        for (case, decoded) in cases.iter().zip(&results) {
            case.verify(&decoded.canvas, executor);
        }
        results.into_iter().map(|decoded| decoded.fallbacks).collect()
    }
}

impl From<Host> for Case {
    fn from(tree: Host) -> Self {
        Self { tree, buffer_offset: 0, output_offset: 0, has_one_result: true }
    }
}

impl Case {
    /// Garbage for the output and the bytes around it.
    pub fn canvas(&self) -> Vec<u8> {
        vec![GARBAGE; self.output_offset + self.tree.decoded_bytes() as usize + GUARD_BYTES]
    }

    fn verify(&self, canvas: &[u8], executor: Executor) {
        let Self { tree, buffer_offset, output_offset, .. } = self;
        let name = format!(
            "{executor:?}, buffers at +{buffer_offset}, output at +{output_offset}: {tree}"
        );
        let (before, rest) = canvas.split_at(*output_offset);
        let (rows, after) = rest.split_at(tree.decoded_bytes() as usize);
        assert!(before.iter().chain(after).all(|&byte| byte == GARBAGE), "a stray write. {name}");

        let expected = warpfuse_cpu::column::decode_bytes(tree).unwrap();
        if self.has_one_result && rows != expected {
            let size = tree.ty().size();
            let pairs = rows.chunks(size).zip(expected.chunks(size)).enumerate();
            let wrong: Vec<_> = pairs.filter(|(_, (found, right))| found != right).collect();
            let (row, (found, right)) = wrong[0];
            panic!(
                "{} wrong rows; row {row} is {found:02x?}, not {right:02x?}. {name}",
                wrong.len()
            );
        }
    }
}
