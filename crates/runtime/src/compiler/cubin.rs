//! Checks on a caller's cubin.
//!
//! The driver takes a cubin without a length and trusts its ELF headers, so a file that was cut
//! short would make it read past the end.

use crate::{Arch, Error, Result};

const ELF64_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
const MACHINE_CUDA: u64 = 190;
const SECTION_HEADER_BYTES: u64 = 64;
/// Section types from here on are NVIDIA's, and some of them take no room in the file.
const FIRST_VENDOR_SECTION: u64 = 0x7000_0000;
const SECTION_WITHOUT_BYTES: u64 = 8;
/// From this ABI version on, the architecture is the second byte of the flags, not the first.
const ABI_WITH_MOVED_ARCH: u64 = 8;

/// Gives the architecture of `cubin`, once its tables and sections are known to lie inside it.
pub(super) fn check(cubin: &[u8]) -> Result<Arch> {
    if !cubin.starts_with(ELF64_LITTLE_ENDIAN) || field(cubin, 18, 2) != Some(MACHINE_CUDA) {
        return Err(Error::invalid("the bytes are not a cubin: they have no CUDA ELF header"));
    }
    arch_if_whole(cubin).ok_or_else(|| {
        Error::invalid(format!("the cubin is cut short: it refers past its {} bytes", cubin.len()))
    })
}

fn arch_if_whole(cubin: &[u8]) -> Option<Arch> {
    let header = |offset, n_bytes| field(cubin, offset, n_bytes);
    part(cubin, header(32, 8)?, header(54, 2)? * header(56, 2)?)?;
    let sections = part(cubin, header(40, 8)?, SECTION_HEADER_BYTES * header(60, 2)?)?;
    for section in sections.chunks(SECTION_HEADER_BYTES as usize) {
        let kind = field(section, 4, 4)?;
        if kind != SECTION_WITHOUT_BYTES && kind < FIRST_VENDOR_SECTION {
            part(cubin, field(section, 24, 8)?, field(section, 32, 8)?)?;
        }
    }
    let arch_offset = if header(8, 1)? >= ABI_WITH_MOVED_ARCH { 49 } else { 48 };
    Some(Arch::sm(header(arch_offset, 1)? as u32))
}

fn part(bytes: &[u8], offset: u64, n_bytes: u64) -> Option<&[u8]> {
    bytes.get(offset.try_into().ok()?..)?.get(..n_bytes.try_into().ok()?)
}

fn field(bytes: &[u8], offset: u64, n_bytes: u64) -> Option<u64> {
    let bytes = part(bytes, offset, n_bytes)?;
    Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Compiler;

    #[test]
    fn a_whole_cubin_gives_its_architecture_and_a_cut_one_an_error() {
        let source = r#"
            __device__ int table[100000];
            extern "C" __global__ void touch(int* out) {
                __shared__ int tile[10000];
                tile[threadIdx.x] = table[*out]++;
                __syncthreads();
                *out = tile[*out];
            }"#;
        for arch in [75, 80, 90].map(Arch::sm) {
            let compiler = Compiler::builder().disk_cache(None).cross(arch).unwrap();
            let binary = compiler.build(source, &[], &[]).unwrap();
            let cubin = binary.image();
            assert_eq!(check(cubin).unwrap(), arch);
            assert!((0..cubin.len()).all(|len| check(&cubin[..len]).is_err()));
        }
    }
}
