//! What the fuzz targets share. `docs/testing.md` says how to run them.

mod allocator;
#[path = "../../crates/warpfuse/examples/custom_predictor/interleaved.rs"]
mod interleaved;
pub mod region;
pub mod seeds;
pub mod tables;

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

/// The output limit that the targets set.
pub const MAX_LEN: u64 = 1 << 19;

/// Makes the process ready for a target.
pub fn start() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    interleaved::register().unwrap();

    // The readers of tables set a hook on first use. It must not hide panics from the one below.
    drop(warpfuse_formats::table::Input::parquet_in_memory(Vec::new())());
    // The library catches the panics of Arrow's readers, but a panic of its own is always a finding.
    // One of another crate that is not caught still aborts, when it reaches libFuzzer.
    std::panic::set_hook(Box::new(|info| {
        if !info.location().is_some_and(|place| is_foreign(place.file())) {
            eprintln!("{info}\n{}", std::backtrace::Backtrace::force_capture());
            std::process::abort();
        }
    }));
}

fn is_foreign(path: &str) -> bool {
    ["/registry/", "/library/"].iter().any(|part| path.contains(part))
}

/// A file that holds `bytes` until the next call.
pub fn file_of(bytes: &[u8]) -> File {
    static FILE: LazyLock<File> = LazyLock::new(|| tempfile::tempfile().unwrap());
    let mut file = FILE.try_clone().unwrap();
    file.write_all_at(bytes, 0).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
    file.rewind().unwrap();
    file
}
