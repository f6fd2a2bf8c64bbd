//! Checks of accuracy give the same findings on threads that flush subnormal numbers to zero.
#![cfg(target_arch = "x86_64")]

use std::arch::asm;
use std::io::Cursor;

use bytemuck::cast_slice;
use warpfuse::file::{NewArray, Reader, Writer};
use warpfuse::{Accuracy, ArrayView, Bound, DType, Device, Geometry, Memory, Options, Result};

fn flush_subnormals() {
    let mode: u32 = 0x9fc0;
    // SAFETY: it sets the mode of a thread that runs only the library's calls.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
}

#[test]
fn subnormal_values_are_held_to_their_bound() -> Result<()> {
    let values = Vec::from_iter((0..200_000).map(|i| 4e-308 * (f64::from(i) / 300.0).sin()));
    let (options, cpu) = (Options::new(Bound::Relative(1e-2)).with_fill(0.0), &Device::cpu());
    let (geometry, bytes) = (Geometry::new(vec![values.len()], None)?, cast_slice(&values));
    let view = ArrayView::new(DType::F64.into(), geometry, Memory::Host(bytes))?;
    let mut writer = Writer::new(Vec::new())?;
    writer.write_arrays(cpu, &[NewArray::of_view("a", &view, options.clone())?], |_| Ok(()))?;
    let file = writer.finish()?;

    let findings = || -> Result<_> {
        let mut reader = Reader::new(Cursor::new(&file))?;
        let decoded = reader.read_array::<f64>(cpu, "a", u64::MAX)?;
        let original = |at: usize, to: &mut [u8]| {
            to.copy_from_slice(&bytes[at..][..to.len()]);
            Ok(())
        };
        let verified = reader.verify(cpu, "a", original, |_, _| {})?;
        let both = [verified, Accuracy::of(&values, &decoded, &options)?];
        Ok(both.map(|it| (it.n_violations(), it.bound().to_bits(), it.max_error().to_bits())))
    };
    let expected = findings()?;
    assert!(expected.iter().all(|&(n_violations, _, error)| n_violations == 0 && error > 0));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).start_handler(|_| flush_subnormals());
    assert_eq!(pool.build().unwrap().install(findings)?, expected);
    Ok(())
}
