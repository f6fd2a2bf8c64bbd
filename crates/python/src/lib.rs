//! `warpfuse._native`: the private half of the Python package, on the `warpfuse` crate's public
//! API.
//!
//! Every array arrives as a `Tensor`, through DLPack. The Python half allocates results, so that
//! they belong to the caller's own library. Every call releases the GIL while it works. All but
//! those in `queued` return only once the GPU has finished with their arguments. Tables come and go
//! through Arrow's C interface instead.

mod arrow;
mod chunk;
mod dlpack;
mod dtype;
mod error;
mod file;
mod file_object;
mod frame;
mod gpu;
mod host;
mod interrupt;
mod options;
mod process;
mod queued;
mod rules;
mod table;
mod tensor;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        chunk::{ChunkCodec, markers_to_look_for, open_chunk},
        dtype::itemsize,
        file::{Reader, write_file},
        frame::{Descriptor, describe, read_header},
        gpu::{compress_on_gpu, copy_to_gpu, decompress_many_on_gpu, decompress_on_gpu},
        host::{compress_on_host, decompress_many_on_host, decompress_on_host},
        options::{check_options, max_frame_nbytes},
        process::start_process,
        queued::{enqueue_compress, enqueue_decompress, frame_nbytes, place_frame, scratch_nbytes},
        rules::{names_matching, outermost, resolve_relative, rule_for_each},
        table::{Selected, Table, write_table},
        tensor::Tensor,
    };

    #[pymodule_export]
    const HDF5_FILTER_ID: u16 = warpfuse::chunk::hdf5::FILTER_ID;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
