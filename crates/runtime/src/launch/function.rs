//! Loaded kernels and their launches.

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use bytemuck::NoUninit;

use crate::driver::{Handle, status};
use crate::{AsStream, Context, Error, Result};

// Values of `CUfunction_attribute`.
const SHARED_SIZE_BYTES: u32 = 1;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

/// A kernel that is loaded in a context. Cloning is cheap, and any thread may launch it.
#[derive(Clone, Debug)]
pub struct Function {
    context: Context,
    handle: Handle,
    name: Arc<str>,
    max_dynamic_shared_bytes: usize,
}

/// The extents of a launch in CTAs, or of a CTA in threads. A plain `u32` converts to one along x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{x} × {y} × {z}")]
pub struct Dim3 {
    /// The extent that varies fastest.
    pub x: u32,
    /// The middle extent.
    pub y: u32,
    /// The extent that varies slowest.
    pub z: u32,
}

/// One kernel argument, borrowed until the launch call returns.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Arg<'a>(*const c_void, PhantomData<&'a [u8]>);

impl Function {
    /// Looks `name` up in `module`, which must be loaded in `context` for good.
    pub(crate) fn load(context: &Context, module: Handle, name: &str) -> Result<Self> {
        let missing =
            || Error::invalid(format!("there is no kernel named {name:?}; is it extern \"C\"?"));
        let c_name = CString::new(name).map_err(|_| missing())?;
        let (mut handle, mut static_bytes) = (Handle::NULL, 0);
        // SAFETY: the module is live, the name ends in NUL, and the pointers are valid places.
        let dynamic_bytes = context.call(|cuda| unsafe {
            cuda.cuModuleGetFunction(&mut handle, module, c_name.as_ptr())?;
            cuda.cuFuncGetAttribute(&mut static_bytes, SHARED_SIZE_BYTES, handle)?;
            // More than 48 KiB needs this opt-in. It is only a ceiling, so it is raised once here.
            let bytes = (context.shared_bytes_per_cta() as u32).saturating_sub(static_bytes);
            cuda.cuFuncSetAttribute(handle, MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes)?;
            Ok(bytes as usize)
        });
        match dynamic_bytes {
            Err(error) if error.driver_status() == Some(status::NOT_FOUND) => Err(missing()),
            bytes => Ok(Self {
                context: context.clone(),
                handle,
                name: name.into(),
                max_dynamic_shared_bytes: bytes?,
            }),
        }
    }

    /// The context that the kernel is loaded in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The most dynamic shared memory that a launch can ask for on this device.
    pub fn max_dynamic_shared_bytes(&self) -> usize {
        self.max_dynamic_shared_bytes
    }

    /// How many CTAs of this size can be resident on one SM at once; 0 if not even one fits.
    pub fn resident_ctas_per_sm(&self, n_threads: u32, dynamic_shared_bytes: usize) -> Result<u32> {
        if dynamic_shared_bytes > self.max_dynamic_shared_bytes {
            return Ok(0);
        }
        let mut n_ctas = 0;
        // SAFETY: the function is live, and `n_ctas` is a valid place for the result.
        self.context.call(|cuda| unsafe {
            cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut n_ctas,
                self.handle,
                n_threads,
                dynamic_shared_bytes,
            )
        })?;
        Ok(n_ctas)
    }

    /// Queues the kernel on `stream`. Does not wait, lock or allocate.
    ///
    /// Take each buffer's address from [`read`](crate::StreamRef::read) or
    /// [`write`](crate::StreamRef::write), and keep the result until this call has returned. The
    /// buffer can then be dropped while the kernel is still queued.
    ///
    /// # Safety
    ///
    /// `args` must match the kernel's parameters in number, size and layout. With them and this
    /// geometry, the kernel must touch only memory that it may, and that stays allocated.
    pub unsafe fn launch(
        &self,
        stream: &(impl AsStream + ?Sized),
        ctas: impl Into<Dim3>,
        threads: impl Into<Dim3>,
        dynamic_shared_bytes: usize,
        args: &[Arg<'_>],
    ) -> Result<()> {
        let (stream, ctas, threads) = (stream.as_stream()?, ctas.into(), threads.into());
        self.context.check_same("kernel", stream.context())?;
        if dynamic_shared_bytes > self.max_dynamic_shared_bytes {
            return Err(Error::invalid(format!(
                "{} needs {dynamic_shared_bytes} bytes of dynamic shared memory, but {} allows {}",
                self.name,
                self.context.name(),
                self.max_dynamic_shared_bytes
            )));
        }
        let most = self.context.max_ctas();
        if ctas.x > most.x || ctas.y > most.y || ctas.z > most.z {
            return Err(Error::invalid(format!(
                "{} needs {ctas} CTAs, but {} allows {most}",
                self.name,
                self.context.name()
            )));
        }
        let args = if args.is_empty() { ptr::null() } else { args.as_ptr().cast() };
        // SAFETY: an `Arg` is a pointer to a value, which the driver copies before it returns. The
        // caller vouches for what the kernel does.
        stream.call(|cuda, stream| unsafe {
            cuda.cuLaunchKernel(
                self.handle,
                ctas.x,
                ctas.y,
                ctas.z,
                threads.x,
                threads.y,
                threads.z,
                dynamic_shared_bytes as u32,
                stream,
                args,
                ptr::null_mut(),
            )
        })
    }
}

impl<'a> Arg<'a> {
    /// A scalar, a device address (`u64`) or a `#[repr(C)]` struct.
    pub fn of<T: NoUninit>(value: &'a T) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// A parameter whose bytes were laid out at run time.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(bytes.as_ptr().cast(), PhantomData)
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<[u32; 2]> for Dim3 {
    fn from([x, y]: [u32; 2]) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}
