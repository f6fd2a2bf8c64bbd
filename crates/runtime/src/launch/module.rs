//! The modules loaded in one context. Each image is loaded once, and is never unloaded.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::CStr;
use std::ptr;
use std::sync::Mutex;

use crate::driver::{Handle, status};
use crate::{Arch, Context, Error, Function, Result, lock};

// Values of `CUjit_option`.
const ERROR_LOG_BUFFER: u32 = 5;
const ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;

/// Loaded modules, by a hash of their image.
#[derive(Default)]
pub(crate) struct Modules(Mutex<HashMap<u128, Module>>);

struct Module {
    handle: Handle,
    functions: HashMap<String, Function>,
}

impl Context {
    /// The kernel `entry` of `image`, which is a whole cubin or PTX text for `arch`.
    pub(crate) fn function(&self, arch: Arch, image: &[u8], entry: &str) -> Result<Function> {
        self.check_runs(arch)?;
        let digest = twox_hash::XxHash3_128::oneshot(image);
        let mut modules = lock(&self.modules().0);
        let module = match modules.entry(digest) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Module { handle: self.load(arch, image)?, functions: HashMap::new() })
            }
        };
        if let Some(function) = module.functions.get(entry) {
            return Ok(function.clone());
        }
        let function = Function::load(self, module.handle, entry)?;
        module.functions.insert(entry.to_owned(), function.clone());
        Ok(function)
    }

    /// Fails unless code compiled for `target` can be launched here.
    pub(crate) fn check_runs(&self, target: Arch) -> Result<()> {
        if target.runs_on(self.arch()) {
            return Ok(());
        }
        let reason = format!("{} cannot run that code", self.name());
        Err(Error::ArchMismatch { target, device: Some(self.arch()), reason })
    }

    fn load(&self, arch: Arch, image: &[u8]) -> Result<Handle> {
        // The driver wants a cubin aligned, and PTX followed by a NUL.
        let mut words = vec![0u64; image.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..image.len()].copy_from_slice(image);

        let mut log = vec![0u8; 16 << 10];
        let mut options = [ERROR_LOG_BUFFER, ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
        let mut module = Handle::NULL;
        // SAFETY: the image came from NVRTC or has had its extents checked, and the driver copies
        // it. There are as many values as options, and the log has the room that they state.
        let loaded = self.call(|cuda| unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            cuda.cuModuleLoadDataEx(&mut module, words.as_ptr().cast(), 2, options, values)
        });
        loaded.map(|()| module).map_err(|error| match error.driver_status() {
            Some(status::INVALID_PTX | status::UNSUPPORTED_PTX_VERSION) => Error::Compile {
                target: arch,
                reason: error.to_string(),
                log: CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into(),
                source_text: String::from_utf8_lossy(image).into(),
            },
            _ => error,
        })
    }
}
