//! The types shared with the C++ runtime, laid out as in `machine.h` and `runtime.h`.

use std::ffi::c_void;

pub type LaunchFn = unsafe extern "C" fn(&Request, &mut Report);

#[repr(C)]
pub struct Entry {
    pub call: *const c_void,
    pub argument_bytes: *const usize,
    pub n_arguments: usize,
    pub max_block_size: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Region {
    pub start: usize,
    pub n_bytes: usize,
    pub writable: bool,
}

#[repr(C)]
pub struct Request {
    pub entry: *const Entry,
    pub arguments: *const *const u8,
    pub buffers: *const Region,
    pub n_buffers: usize,
    pub n_ctas: u32,
    pub n_threads: u32,
    pub shared_bytes: u32,
    pub resident_ctas: u32,
    pub seed: u64,
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Report {
    pub fault: u32,
    pub n_frames: u32,
    pub frames: [usize; 16],
    pub message: [u8; 512],
}
