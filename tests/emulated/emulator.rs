//! The emulator runs correct kernels correctly, and exposes each kind of mistake.

use std::collections::HashSet;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable, bytes_of};
use warpfuse_tests::emulator::{Buffer, BuildError, Fault, FaultKind, Launch, Module};

const SOURCE: &str = include_str!("emulator.cu");
static MODULE: LazyLock<Module> = LazyLock::new(|| Module::build(SOURCE, &[]).unwrap());

fn fault_kind(result: Result<(), Fault>) -> Option<FaultKind> {
    result.err().map(|fault| fault.kind)
}

#[test]
fn passes_scalars_pointers_and_structs() {
    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    struct Affine {
        input: u64,
        output: u64,
        offset: u64,
        factors: [u32; 200],
    }
    let input = Buffer::from_slice(&Vec::from_iter(0..700u32)).read_only();
    let output = Buffer::garbage(700 * 8);
    let params = Affine {
        input: input.address(),
        output: output.address(),
        offset: 1 << 40,
        factors: std::array::from_fn(|i| i as u32),
    };
    let arguments = [bytes_of(&params), &[2], bytes_of(&7.0f32)];
    MODULE.launch("affine", Launch::new(10, 70), &arguments).unwrap();
    let expected = Vec::from_iter((0..700).map(|i| i * (i % 200) * 4 + (1 << 40) + 7));
    assert_eq!(output.to_vec::<u64>(), expected);

    let refused = Some(FaultKind::Launch);
    assert_eq!(fault_kind(MODULE.launch("affine", Launch::new(1, 129), &arguments)), refused);
    assert_eq!(fault_kind(MODULE.launch("affine", Launch::new(0, 32), &arguments)), refused);
    assert_eq!(fault_kind(MODULE.launch("affine", Launch::new(1, 32), &arguments[1..])), refused);
    assert_eq!(fault_kind(MODULE.launch("absent", Launch::new(1, 32), &arguments)), refused);
}

#[test]
fn collectives_follow_cuda() {
    for seed in 0..20 {
        let output = Buffer::garbage(32 * 12 * 8);
        let launch = Launch { seed, ..Launch::new(1, 32) };
        MODULE.launch("collectives", launch, &[output.arg()]).unwrap();
        for (lane, results) in (0u64..).zip(output.to_vec::<[u64; 12]>()) {
            let expected = [
                3,
                lane / 8 * 8 + 1,
                lane.checked_sub(3).unwrap_or(lane) << 40,
                if lane % 16 < 13 { lane + 3 } else { lane },
                lane ^ 5,
                0x1111_1111,
                u64::from(lane >= 16),
                u64::from(lane < 16),
                if lane < 16 { 120 } else { 376 },
                -7i64 as u64,
                u32::MAX.into(),
                31 - lane,
            ];
            assert_eq!(results, expected, "lane {lane}");
        }
    }
}

#[test]
fn scalar_built_ins_follow_cuda() {
    let output = Buffer::garbage(12 * 4);
    MODULE.launch("scalars", Launch::new(1, 1), &[output.arg()]).unwrap();
    let integers = [0x0044_7722, 0x00ff_8044, 0x1234_5678, 0x0123_4567, 32 + 63 + 41, 3];
    let floats = [0xbdcc_cccc, 0x7f7f_ffff, 0x7fff_ffff, 0x8000_0000, 0x3f80_0000];
    assert_eq!(output.to_vec::<u32>(), [&integers[..], &floats, &[900]].concat());
}

#[test]
fn scans_a_million_values() {
    let mut values = Vec::from_iter((0..1u32 << 20).map(|i| i % 1000));
    let buffer = Buffer::from_slice(&values);
    let arguments = [buffer.arg(), bytes_of(&(1u32 << 20))];
    MODULE.launch("warp_prefix_sums", Launch::new(6, 1024), &arguments).unwrap();
    for warp in values.chunks_mut(32) {
        (1..32).for_each(|lane| warp[lane] += warp[lane - 1]);
    }
    assert!(buffer.to_vec::<u32>() == values);
}

/// Runs one access at `offset` from `base`, where 0 stands for shared memory.
fn access(kernel: &str, base: u64, offset: i64, shared_bytes: u32) -> Result<(), Fault> {
    let sink = Buffer::zeroed(4);
    let launch = Launch { shared_bytes, ..Launch::new(1, 1) };
    MODULE.launch(kernel, launch, &[bytes_of(&base), bytes_of(&offset), sink.arg()])
}

const ACCESSES: [(&str, u32); 7] = [
    ("read_1", 1),
    ("read_4", 4),
    ("read_16", 16),
    ("write_1", 1),
    ("write_3", 3),
    ("write_4", 4),
    ("write_16", 16),
];

#[test]
fn bounds_are_exact_at_both_ends() {
    let outside = Some(FaultKind::OutOfBounds);
    for (kernel, size) in ACCESSES {
        for (n_bytes, offset, expected) in [
            (32 + size, 0, None),
            (32 + size, 32, None),
            (31 + size, 32, outside),
            (32 + size, -16, outside),
            (32 + size, 1 << 44, outside),
        ] {
            let buffer = Buffer::zeroed(n_bytes as usize);
            let case = format!("{kernel} at {offset} of {n_bytes}");
            assert_eq!(fault_kind(access(kernel, buffer.address(), offset, 0)), expected, "{case}");
            assert_eq!(fault_kind(access(kernel, 0, offset, n_bytes)), expected, "shared {case}");
        }
        let buffer = Buffer::zeroed(64).misaligned(1);
        assert_eq!(fault_kind(access(kernel, buffer.address(), -1, 0)), outside, "{kernel}");
    }
}

#[test]
fn a_fault_names_the_access_and_its_line() {
    let buffer = Buffer::zeroed(10);
    let message = access("write_1", buffer.address(), 10, 0).unwrap_err().message;
    let line = 1 + SOURCE.lines().position(|line| line.contains("write_1(")).unwrap();
    assert!(message.contains("write of 1 bytes at offset 10 of a buffer of 10 bytes"), "{message}");
    assert!(message.contains(&format!("at kernel.cu:{line}")), "{message}");
}

#[test]
fn a_dropped_buffer_is_out_of_bounds() {
    let address = Buffer::zeroed(64).misaligned(16).address();
    assert_eq!(fault_kind(access("read_1", address, 0, 0)), Some(FaultKind::OutOfBounds));
}

#[test]
fn accesses_need_their_natural_alignment() {
    for (kernel, size) in ACCESSES.into_iter().filter(|&(_, size)| size >= 4) {
        let buffer = Buffer::zeroed(64).misaligned(size as usize / 2);
        let run = |offset: u32| fault_kind(access(kernel, buffer.address(), offset.into(), 0));
        assert_eq!(run(0), Some(FaultKind::Misaligned), "{kernel}");
        assert_eq!(run(size / 2), None, "{kernel}");
    }
}

#[test]
fn a_read_only_buffer_refuses_writes() {
    let buffer = Buffer::zeroed(64).read_only().misaligned(16);
    for (kernel, _) in ACCESSES {
        let expected = kernel.starts_with("write").then_some(FaultKind::ReadOnly);
        assert_eq!(fault_kind(access(kernel, buffer.address(), 0, 0)), expected, "{kernel}");
    }
    assert_eq!(buffer.to_vec::<u8>(), [0; 64]);
}

#[test]
fn undefined_operations_and_broken_collectives_are_faults() {
    for (kernel, block, word, expected) in [
        ("look_up", 1, 2u32, None),
        ("look_up", 1, 3, Some(FaultKind::OutOfBounds)),
        ("shift", 1, 31, None),
        ("shift", 1, 32, Some(FaultKind::Undefined)),
        ("divide", 1, 1, None),
        ("divide", 1, 0, Some(FaultKind::Undefined)),
        ("shuffle_meets_ballot", 32, 0, Some(FaultKind::Divergence)),
        ("two_barriers", 64, 0, Some(FaultKind::Divergence)),
        ("mask_without_caller", 2, 0, Some(FaultKind::Divergence)),
        ("shuffle_against_barrier", 64, 0, Some(FaultKind::Deadlock)),
    ] {
        let buffer = Buffer::from_slice(&[word]);
        let result = MODULE.launch(kernel, Launch::new(1, block), &[buffer.arg()]);
        assert_eq!(fault_kind(result), expected, "{kernel} of {word}");
    }
}

#[test]
fn a_missing_barrier_changes_the_result() {
    let (none, warp, cta) = (0u32, 1u32, 2u32);
    let always_right = |distance: u32, barrier: u32| {
        (0..4).all(|seed| {
            let output = Buffer::garbage(256);
            let launch = Launch { shared_bytes: 256, seed, ..Launch::new(1, 64) };
            let arguments = [output.arg(), bytes_of(&distance), bytes_of(&barrier)];
            MODULE.launch("swap", launch, &arguments).unwrap();
            output.to_vec::<u32>() == Vec::from_iter((0..64).map(|thread| thread ^ distance))
        })
    };
    assert!(!always_right(1, none));
    assert!(always_right(1, warp));
    assert!(!always_right(32, warp));
    assert!(always_right(32, cta));
}

#[test]
fn shared_memory_starts_as_garbage() {
    let output = Buffer::zeroed(128);
    let launch = Launch { shared_bytes: 128, ..Launch::new(1, 32) };
    MODULE.launch("dump_shared", launch, &[output.arg()]).unwrap();
    assert_eq!(HashSet::<u32>::from_iter(output.to_vec()).len(), 32);
}

#[test]
fn resident_ctas_interleave_as_the_seed_decides() {
    let order = |resident_ctas, seed| {
        let (n_logged, log) = (Buffer::zeroed(4), Buffer::garbage(6 * 50 * 4));
        let launch = Launch { resident_ctas, seed, ..Launch::new(6, 1) };
        MODULE.launch("log_blocks", launch, &[n_logged.arg(), log.arg()]).unwrap();
        assert_eq!(n_logged.to_vec::<u32>(), [300]);
        log.to_vec::<u32>()
    };
    assert!(order(1, 0).is_sorted());
    assert!(order(3, 0).chunk_by(u32::eq).count() > 20);
    assert_eq!(order(3, 1), order(3, 1));
    assert_ne!(order(3, 1), order(3, 2));
}

#[test]
fn waiting_for_a_cta_that_is_not_resident_is_a_livelock() {
    for (resident_ctas, expected) in [(3, None), (2, Some(FaultKind::Livelock))] {
        let done = Buffer::zeroed(12);
        let launch = Launch { resident_ctas, ..Launch::new(3, 64) };
        assert_eq!(fault_kind(MODULE.launch("wait_for_next", launch, &[done.arg()])), expected);
    }
}

#[test]
fn exited_warps_do_not_hold_up_a_barrier() {
    for seed in 0..20 {
        let count = Buffer::zeroed(8);
        let launch = Launch { seed, ..Launch::new(1, 256) };
        MODULE.launch("odd_warps_exit", launch, &[count.arg()]).unwrap();
        assert_eq!(count.to_vec::<u32>(), [128, 128]);
    }
}

#[test]
fn the_cache_tells_headers_and_architectures_apart() {
    let source = r#"#include "extra.cuh"
        extern "C" __global__ void get(int* word) { *word = EXTRA + __CUDA_ARCH__; }"#;
    for (extra, arch) in [(1, 900), (2, 900), (2, 750)] {
        let header = format!("constexpr int EXTRA = {extra};");
        let module = Module::build_for_arch(source, &[("extra.cuh", &header)], arch).unwrap();
        let word = Buffer::zeroed(4);
        module.launch("get", Launch::new(1, 1), &[word.arg()]).unwrap();
        assert_eq!(word.to_vec::<u32>(), [extra + arch]);
    }
}

#[test]
fn a_build_error_carries_the_log() {
    let Err(BuildError::Compiler(log)) = Module::build("\nint x = undeclared;", &[]) else {
        panic!("the source should not compile");
    };
    assert!(log.contains("kernel.cu:2") && log.contains("undeclared"), "{log}");
}
