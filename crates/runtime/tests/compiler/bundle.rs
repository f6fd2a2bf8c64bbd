//! Bundles: cubins that answer requests where there is no NVRTC.

use std::{env, fs};

use warpfuse_runtime::{Arch, Bundle, Compiler, Error};

use crate::process::{Answer, FORBID_NVRTC_VAR, HEADERS, Home, SOURCE};
use crate::{SM_80, SM_90, assert_mentions, compiler, counts, kernel};

fn bundle_for(targets: &[Arch]) -> Bundle {
    let mut bundle = Bundle::new();
    for &target in targets {
        bundle.add(&compiler(target), SOURCE, &HEADERS, &[]).unwrap();
    }
    bundle
}

fn without_nvrtc(bundle: Bundle) -> Compiler {
    let builder = Compiler::builder().disk_cache(None).nvrtc_path(Home::new().path("nowhere"));
    let compiler = builder.cross(SM_80).unwrap();
    compiler.add_bundle(bundle);
    compiler
}

#[test]
fn a_bundle_comes_back_from_a_file_with_the_cubins_of_the_jit() {
    let home = Home::new();
    bundle_for(&[SM_90, SM_80, SM_90]).write(home.path("kernels")).unwrap();
    let bundle = Bundle::read(home.path("kernels")).unwrap();
    assert_eq!(bundle.binaries().map(|binary| binary.arch()).collect::<Vec<_>>(), [SM_80, SM_90]);
    assert_eq!(bundle.to_bytes(), bundle_for(&[SM_80, SM_90]).to_bytes());

    let mut offline = without_nvrtc(bundle);
    for target in [SM_80, SM_90] {
        let bundled = offline.retarget(target).build(SOURCE, &HEADERS, &[]).unwrap();
        let compiled = compiler(target).build(SOURCE, &HEADERS, &[]).unwrap();
        assert_eq!(bundled.image(), compiled.image());
        assert_eq!(bundled.kernels(), compiled.kernels());
    }
    assert_eq!(counts(&offline), [2, 0, 0, 0]);
}

#[test]
fn the_newest_cubin_that_runs_on_the_target_is_chosen() {
    let mut offline = without_nvrtc(bundle_for(&[SM_80, Arch::sm(86), SM_90]));
    for (target, chosen) in [
        ("sm_80", Some(80)),
        ("sm_86", Some(86)),
        ("sm_87", None),
        ("sm_89", Some(86)),
        ("sm_90", Some(90)),
        ("sm_75", None),
        ("sm_100", None),
        ("sm_90a", None),
        ("compute_80", None),
    ] {
        let binary = offline.retarget(target.parse().unwrap()).build(SOURCE, &HEADERS, &[]);
        assert_eq!(binary.ok().map(|binary| binary.arch()), chosen.map(Arch::sm), "{target}");
    }
}

#[test]
fn a_request_that_differs_needs_nvrtc() {
    let offline = without_nvrtc(bundle_for(&[SM_80]));
    for result in [
        offline.build(&kernel("unbundled"), &HEADERS, &[]),
        offline.build(SOURCE, &[(HEADERS[0].0, "#define ANSWER 43")], &[]),
        offline.build(SOURCE, &HEADERS, &["-DEXTRA"]),
    ] {
        assert!(matches!(result, Err(Error::NoNvrtc { .. })), "{result:?}");
    }
}

#[test]
fn bundles_named_in_the_environment_keep_nvrtc_unloaded() {
    let home = Home::new();
    bundle_for(&[SM_90]).write(home.path("hopper")).unwrap();
    bundle_for(&[SM_80]).write(home.path("ampere")).unwrap();
    let both = env::join_paths([home.path("hopper"), home.path("ampere")]).unwrap();
    let process = || home.process().env("WARPFUSE_BUNDLE", &both);

    assert_eq!(process().env(FORBID_NVRTC_VAR, "1").answer(), Answer::FromBundle);
    assert_eq!(process().env("WARPFUSE_NVRTC", home.path("nowhere")).answer(), Answer::FromBundle);
    assert_eq!(process().header("#define ANSWER 43").answer(), Answer::Compiled);
}

#[test]
fn every_cut_and_every_edited_byte_is_refused() {
    let whole = bundle_for(&[SM_80]).to_bytes();
    assert_eq!(Bundle::from_bytes(&whole).unwrap().binaries().len(), 1);
    for index in 0..whole.len() {
        let mut edited = whole.clone();
        edited[index] ^= 1 << (index % 8);
        for damaged in [&whole[..index], &edited] {
            let result = Bundle::from_bytes(damaged);
            assert!(matches!(result, Err(Error::BadBundle { .. })), "byte {index}: {result:?}");
        }
    }
}

#[test]
fn a_request_reads_only_the_page_that_has_its_cubin() {
    let (home, mut bytes) = (Home::new(), bundle_for(&[SM_80, SM_90]).to_bytes());
    // Architectures share no page, and those of the newest come last.
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(home.path("new_is_bad"), &bytes).unwrap();
    let process = |name| home.process().env("WARPFUSE_BUNDLE", home.path(name));
    assert_eq!(process("new_is_bad").env(FORBID_NVRTC_VAR, "1").answer(), Answer::FromBundle);
    assert_mentions(Bundle::read(home.path("new_is_bad")).unwrap_err(), &["checksum"]);

    let mut bytes = bundle_for(&[SM_80]).to_bytes();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(home.path("old_is_bad"), &bytes).unwrap();
    assert_mentions(process("old_is_bad").failure(), &["/old_is_bad is not a usable", "checksum"]);
}

#[test]
fn cubins_that_fill_several_pages_come_back_in_their_order() {
    // Two of these fit in a page.
    let sources = (1..=5).map(|fill| format!("__device__ char table[400000] = {{{fill}}};"));
    let sources = Vec::from_iter(sources);
    let mut bundle = Bundle::new();
    sources.iter().for_each(|source| bundle.add(&compiler(SM_80), source, &[], &[]).unwrap());
    let images = |bundle: &Bundle| Vec::from_iter(bundle.binaries().map(|it| it.image().to_vec()));
    let (expected, bytes) = (images(&bundle), bundle.to_bytes());
    assert!(expected.concat().len() > 2_000_000 && bytes.len() < 20_000, "{}", bytes.len());

    let read = Bundle::from_bytes(&bytes).unwrap();
    assert!(images(&read) == expected);
    let offline = without_nvrtc(read);
    assert_eq!(offline.n_bundled(), [(SM_80, 5)].into());
    for (source, image) in sources.iter().zip(expected) {
        assert!(offline.build(source, &[], &[]).unwrap().image() == image);
    }
}

#[test]
fn a_bad_file_is_named() {
    let home = Home::new();
    let whole = bundle_for(&[SM_80]).to_bytes();
    fs::write(home.path("half"), &whole[..whole.len() / 2]).unwrap();
    let failure = |name| home.process().env("WARPFUSE_BUNDLE", home.path(name)).failure();
    assert_mentions(failure("half"), &["/half is not a usable kernel bundle", "cut short"]);
    assert_mentions(failure("absent"), &["cannot read the kernel bundle", "/absent"]);
    assert_mentions(Bundle::new().write(home.path("no/folder")).unwrap_err(), &["no/folder"]);
}

#[test]
fn ptx_cannot_be_bundled() {
    let error = Bundle::new().add(&compiler(Arch::compute(80)), SOURCE, &HEADERS, &[]).unwrap_err();
    assert_mentions(error, &["compute_80", "PTX"]);
}
