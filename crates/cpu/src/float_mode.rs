//! Shields our arithmetic from the calling program's floating-point mode.
//!
//! A program can tell a thread to flush subnormal numbers to zero, or to round another way, as
//! `torch.set_flush_denormal` and `-ffast-math` do. Threads inherit that from the one that starts
//! them, so a thread pool may have it too. The formats assume the default mode.

/// Does `work` with subnormal numbers kept, rounding to nearest and no traps, and then gives this
/// thread its own mode back. Work that goes on to other threads must call it there again.
pub fn in_default_float_mode<R>(work: impl FnOnce() -> R) -> R {
    /// The compiler is free to move inlined arithmetic across a change of the mode.
    #[inline(never)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        std::hint::black_box(work)()
    }

    struct Restore(register::Mode);
    impl Drop for Restore {
        fn drop(&mut self) {
            register::set(self.0);
        }
    }

    let _restore = Restore(register::get());
    register::set(register::DEFAULT);
    std::hint::black_box(call(work))
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod register {
    use std::arch::asm;

    /// MXCSR.
    pub type Mode = u32;
    pub const DEFAULT: Mode = 0x1f80;

    pub fn get() -> Mode {
        let mut mode = 0;
        // SAFETY: it writes four bytes to `mode`, and nothing else.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack)) };
        mode
    }

    pub fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that this thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR.
    pub type Mode = u64;
    pub const DEFAULT: Mode = 0;

    pub fn get() -> Mode {
        let mode;
        // SAFETY: it only reads a register that every program may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack)) };
        mode
    }

    pub fn set(mode: Mode) {
        // SAFETY: the mode is the one that Rust assumes, or the one that this thread came with.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

/// Other processors are left in the mode that they have.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Mode = ();
    pub const DEFAULT: Mode = ();

    pub fn get() -> Mode {}
    pub fn set(_: Mode) {}
}
