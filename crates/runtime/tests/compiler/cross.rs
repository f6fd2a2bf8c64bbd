//! Compiling for a device that is not there.

use std::panic::{self, AssertUnwindSafe};

use warpfuse_runtime::{Arch, Compiler, Context, Error};

use crate::process::Home;
use crate::{SM_80, SM_90, assert_mentions, compiler, counts, kernel};

#[test]
fn an_sm_target_gives_a_cubin_and_a_report() {
    let source = r#"
        extern "C" __global__ void plain(int* x) { *x = 1; }
        extern "C" __global__ void staged(int* x) {
            __shared__ int tile[256];
            tile[threadIdx.x] = x[threadIdx.x];
            __syncthreads();
            *x = tile[*x];
        }"#;
    for target in ["sm_80", "sm_90", "sm_90a"] {
        let target = target.parse().unwrap();
        let binary = compiler(target).build(source, &[], &[]).unwrap();
        assert!(binary.image().starts_with(b"\x7fELF"));
        assert_eq!((binary.arch(), binary.ptx()), (target, None));

        let [plain, staged] = ["plain", "staged"].map(|name| binary.kernel(name).unwrap());
        assert_eq!((plain.static_shared_bytes, staged.static_shared_bytes), (0, 1024));
        assert!(plain.registers > 0 && !plain.spills(), "{plain}");
    }
}

#[test]
fn a_compute_target_gives_ptx() {
    let binary = compiler(Arch::compute(80)).build(&kernel("as_ptx"), &[], &[]).unwrap();
    assert_mentions(binary.ptx().unwrap(), &[".target sm_80", ".entry as_ptx"]);
    assert_eq!(binary.kernels(), []);
}

#[test]
fn headers_and_options_reach_nvrtc() {
    let source = "#include \"outer.cuh\"\nextern \"C\" __global__ void sum(int* x) { *x = A + B; }";
    let headers = [("outer.cuh", "#include \"sub/a.cuh\""), ("sub/a.cuh", "#define A 1200")];
    let binary = compiler(Arch::compute(80)).build(source, &headers, &["-DB=34"]).unwrap();
    assert_mentions(binary.ptx().unwrap(), &["1234"]);
}

#[test]
fn a_product_and_a_sum_are_fused_only_on_request() {
    let fuses = |options| {
        let binary = compiler(Arch::compute(80)).build(&kernel("fused"), &[], options).unwrap();
        binary.ptx().unwrap().contains("fma.rn.f32")
    };
    assert!(!fuses(&[]));
    assert!(fuses(&["--fmad=true"]));
}

#[test]
fn a_rejected_source_gives_the_log_and_is_not_remembered() {
    let (compiler, source) = (compiler(SM_90), "\n__global__ void broken() { no_such_name(); }");
    for _ in 0..2 {
        let error = compiler.build(source, &[], &[]).unwrap_err();
        assert_mentions(&error, &["sm_90", "kernel.cu(2)", "no_such_name"]);
        let Error::Compile { log, source_text, .. } = error else { panic!("{error:?}") };
        assert_mentions(log, &["no_such_name"]);
        assert_eq!(source_text, source);
    }
    assert_eq!(counts(&compiler), [0; 4]);
}

#[test]
fn the_log_of_a_failure_also_goes_to_tracing() {
    let stderr = Home::new().process().header("#define ANSWER no_such_name").failure();
    let log = stderr.lines().find(|line| line.starts_with("traced log="));
    assert_mentions(log.expect(&stderr), &["no_such_name"]);
}

#[test]
fn bad_options_and_text_are_errors() {
    let (compiler, source) = (compiler(SM_90), kernel("bad_options"));
    let failure = |source, options| compiler.build(source, &[], options).unwrap_err();
    assert_mentions(failure(&source, &["--no-such-option"]), &["--no-such-option"]);
    assert_mentions(failure(&source, &["-arch=sm_80"]), &["-arch=sm_80", "target"]);
    assert_mentions(failure("int a;\0", &[]), &["NUL"]);
}

#[test]
fn a_target_that_nvrtc_does_not_know_is_named() {
    for name in ["sm_10", "sm_999", "compute_81", "sm_80a"] {
        let error =
            compiler(name.parse().unwrap()).build(&kernel("unknown"), &[], &[]).unwrap_err();
        assert!(matches!(error, Error::ArchMismatch { device: None, .. }), "{error:?}");
        assert_mentions(error, &[name, "NVRTC"]);
    }
}

#[test]
fn a_scoped_retarget_restores_the_previous_target() {
    let arch_of = |compiler: &Compiler| compiler.build(&kernel("scoped"), &[], &[]).unwrap().arch();
    let mut compiler = compiler(SM_90);
    let clone = compiler.clone();
    {
        let mut outer = compiler.retarget(SM_80);
        assert_eq!(arch_of(&outer.retarget(Arch::compute(75))), Arch::compute(75));
        assert_eq!((arch_of(&outer), arch_of(&clone)), (SM_80, SM_90));
    }
    assert_eq!(arch_of(&compiler), SM_90);

    let unwound = panic::catch_unwind(AssertUnwindSafe(|| {
        let _scope = compiler.retarget(SM_80);
        panic::resume_unwind(Box::new(()))
    }));
    assert!(unwound.is_err());
    assert_eq!(compiler.target(), SM_90);

    compiler.set_target(SM_80);
    assert_eq!(arch_of(&compiler), SM_80);
}

#[test]
fn a_cross_compiler_cannot_load() {
    let (compiler, source) = (compiler(SM_90), kernel("unloadable"));
    let binary = compiler.build(&source, &[], &[]).unwrap();
    for result in [
        compiler.compile(&source, &[], &[], "unloadable"),
        compiler.load(&binary, "unloadable"),
        compiler.load_cubin(binary.image(), "unloadable"),
    ] {
        assert_mentions(result.unwrap_err(), &["cross-compiler", "sm_90"]);
    }
    assert_mentions(compiler.load_cubin(source.as_bytes(), "x").unwrap_err(), &["not a cubin"]);
}

#[test]
fn without_nvrtc_the_error_says_where_it_looked_and_what_to_install() {
    let home = Home::new();
    let builder = Compiler::builder().disk_cache(None).nvrtc_path(home.path("nowhere"));
    let error = builder.cross(SM_90).unwrap().build(&kernel("no_nvrtc"), &[], &[]).unwrap_err();
    assert!(matches!(error, Error::NoNvrtc { .. }), "{error:?}");
    assert_mentions(error, &["nowhere", "pip install"]);
}

#[test]
fn a_device_that_is_not_there_is_an_error() {
    let error = Context::new(usize::MAX).unwrap_err();
    assert!(matches!(error, Error::NoDriver { .. } | Error::NoDevice { .. }), "{error:?}");
}
