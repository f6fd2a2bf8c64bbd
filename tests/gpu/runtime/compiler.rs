//! Loading and launching kernels.

use warpfuse_runtime::{Arch, Arg, Bundle, Compiler, Context, DeviceBuffer, Error};

use super::{Rig, SOURCE, assert_refused, assert_words};

#[test]
#[ignore = "needs a GPU"]
fn a_compiled_kernel_runs() {
    let rig = Rig::new();
    assert_eq!(rig.compiler.target(), rig.context.arch());
    assert_eq!(rig.add.context(), &rig.context);
    rig.assert_works(&rig.stream);
    assert_refused(rig.compiler.compile(SOURCE, &[], &[], "absent"), "no kernel named \"absent\"");
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_has_three_dimensions() {
    let Rig { compiler, stream, .. } = Rig::new();
    let geometry = compiler.compile(SOURCE, &[], &[], "geometry").unwrap();
    let mut extents = DeviceBuffer::<u32>::zeroed(&stream, 6).unwrap();
    let out = stream.write(&mut extents).unwrap();
    // SAFETY: the kernel writes six words, whatever the geometry.
    let launch = |block| unsafe { geometry.launch(&stream, [2, 3, 4], block, 0, &[out.arg()]) };
    let too_large = launch([1024, 2, 1]);
    assert!(
        matches!(too_large, Err(Error::Driver { call: "cuLaunchKernel", .. })),
        "{too_large:?}"
    );
    launch([5, 6, 7]).unwrap();
    drop(out);
    assert_eq!(stream.download_vec(&extents).unwrap(), [2, 3, 4, 5, 6, 7]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_cubin_and_a_bundle_run_without_nvrtc() {
    let mut rig = Rig::new();
    // The option makes this an image that the context has not loaded yet.
    let cubin = rig.compiler.build(SOURCE, &[], &["-Dadd=from_cubin"]).unwrap().image().to_vec();
    let mut bundle = Bundle::new();
    bundle.add(&rig.compiler, SOURCE, &[], &["-Dadd=from_bundle"]).unwrap();

    let empty = tempfile::tempdir().unwrap();
    let builder = Compiler::builder().disk_cache(None).nvrtc_path(empty.path());
    let offline = builder.for_context(&rig.context).unwrap();
    offline.add_bundle(Bundle::from_bytes(&bundle.to_bytes()).unwrap());

    let misaligned = [&[0][..], &cubin].concat();
    rig.add = offline.load_cubin(&misaligned[1..], "from_cubin").unwrap();
    drop(misaligned);
    rig.assert_works(&rig.stream);
    assert_refused(offline.load_cubin(&cubin[..cubin.len() / 2], "from_cubin"), "cut short");

    rig.add = offline.compile(SOURCE, &[], &["-Dadd=from_bundle"], "from_bundle").unwrap();
    rig.assert_works(&rig.stream);
    assert_eq!((offline.stats().bundle_hits, offline.is_nvrtc_loaded()), (1, false));
}

#[test]
#[ignore = "needs a GPU"]
fn ptx_for_an_older_architecture_runs() {
    let mut rig = Rig::new();
    let (nvrtc, _) = rig.compiler.nvrtc().unwrap();
    let result = rig.compiler.retarget(Arch::compute(75)).compile(SOURCE, &[], &[], "add");
    // A driver takes cubins from a later minor release than its own, but not always PTX.
    if let Err(error) = &result
        && nvrtc > Context::driver_version().unwrap()
    {
        assert!(error.to_string().contains("CUDA_ERROR_UNSUPPORTED_PTX_VERSION"), "{error}");
        return;
    }
    rig.add = result.unwrap();
    rig.assert_works(&rig.stream);
}

#[test]
#[ignore = "needs a GPU"]
fn a_target_that_cannot_run_names_both_architectures() {
    let mut rig = Rig::new();
    let device = rig.context.arch();
    let other = Arch::sm(if device.capability() / 10 == 8 { 90 } else { 80 });
    let foreign = rig.compiler.retarget(other).build(SOURCE, &[], &[]).unwrap();
    let mut results = vec![(other, rig.compiler.load_cubin(foreign.image(), "add"))];
    for target in [other, Arch::sm(999), Arch::compute(999), Arch::compute(10)] {
        results.push((target, rig.compiler.retarget(target).compile(SOURCE, &[], &[], "add")));
    }
    for (target, result) in results {
        let error = result.unwrap_err();
        assert!(matches!(error, Error::ArchMismatch { .. }), "{target}: {error:?}");
        let message = error.to_string();
        assert!([target, device].iter().all(|arch| message.contains(&arch.to_string())), "{error}");
    }
    rig.add = rig.compiler.compile(SOURCE, &[], &[], "add").unwrap();
    rig.assert_works(&rig.stream);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_can_have_all_the_shared_memory() {
    let Rig { context, compiler, stream, .. } = Rig::new();
    let reverse = compiler.compile(SOURCE, &[], &[], "reverse").unwrap();
    let most_bytes = reverse.max_dynamic_shared_bytes();
    assert!(most_bytes > 48 << 10, "only {most_bytes} bytes");
    assert!(most_bytes + 1024 <= context.shared_bytes_per_cta(), "{most_bytes} bytes");
    let resident = |n_bytes| reverse.resident_ctas_per_sm(256, n_bytes).unwrap();
    assert_eq!([resident(most_bytes), resident(most_bytes + 1)], [1, 0]);
    assert!(resident(0) >= 4, "only {} CTAs", resident(0));

    let n_words = most_bytes as u32 / 4;
    let mut words = DeviceBuffer::from_slice(&stream, &Vec::from_iter(0..n_words)).unwrap();
    let access = stream.write(&mut words).unwrap();
    let args = [access.arg(), Arg::of(&n_words)];
    // SAFETY: the arguments match, and the buffer and the shared memory both hold `n_words`.
    let launch = |n_bytes| unsafe { reverse.launch(&stream, 1, 256, n_bytes, &args) };
    assert_refused(launch(most_bytes + 1), "dynamic shared memory");
    // SAFETY: no device takes this many CTAs.
    assert_refused(unsafe { reverse.launch(&stream, [1, 1 << 20], 256, 0, &args) }, "CTAs, but");
    launch(most_bytes).unwrap();
    drop(access);
    assert_words(&stream.download_vec(&words).unwrap(), &Vec::from_iter((0..n_words).rev()));
}
