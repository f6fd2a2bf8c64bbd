//! What the fuzz targets share. `docs/testing.md` says how to run them.

mod allocator;
#[path = "../../crates/warpfuse/examples/custom_predictor/interleaved.rs"]
mod interleaved;
pub mod region;
pub mod seeds;

/// The output limit that the targets set.
pub const MAX_LEN: u64 = 1 << 19;

/// Makes the process ready for a target.
pub fn start() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    interleaved::register().unwrap();

    // libFuzzer's hook aborts, even for those panics of Arrow's reader that the library catches. A
    // panic that is not caught still aborts, when it reaches libFuzzer.
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !info.location().is_some_and(|place| is_foreign(place.file())) {
            abort(info);
        }
    }));
}

fn is_foreign(path: &str) -> bool {
    ["/arrow-", "/flatbuffers-", "/library/"].iter().any(|part| path.contains(part))
}
