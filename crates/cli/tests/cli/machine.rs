//! `--device`, `doctor` and `cache`, on a machine whose GPUs are hidden or absent.

use serde_json::json;
use warpfuse::cuda::{Arch, Bundle, Compiler, DiskCache};

use crate::sandbox::{Outcome, RELIEF, Sandbox};

#[test]
fn auto_uses_the_cpu_but_cuda_does_not() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    let outcome = sandbox.ok("--device auto --json compress a.npy -o a.wf");
    assert_eq!((&outcome.json()["device"], outcome.stderr.as_str()), (&json!("cpu"), ""));
    for args in ["compress a.npy", "decompress a.wf -o b.npy", "verify a.npy a.wf", "bench a.npy"] {
        sandbox.fails(&format!("{args} --device cuda"), 1, "cannot use cuda:0");
        sandbox.fails(&format!("{args} --device cuda:3"), 1, "cannot use cuda:3");
    }
    sandbox.ok("info a.wf --device cuda");
}

#[test]
fn doctor_says_what_is_missing_and_fails_only_for_the_chosen_device() {
    let sandbox = Sandbox::new();
    let doctor = |flags, status| {
        let mut command = sandbox.command(&format!("doctor {flags}"));
        Outcome::of(command.env("WARPFUSE_NVRTC", "/nowhere/libnvrtc.so"), status)
    };
    let report = doctor("--json", 0).json();
    assert_eq!(json!([report["device"], report["gpus"], report["ok"]]), json!(["cpu", [], true]));
    let problem = report["nvrtc"]["problem"].as_str().unwrap();
    assert!(problem.contains("/nowhere/libnvrtc.so") && problem.contains("pip install"));
    assert_eq!(doctor("", 0).line("device"), "cpu: a test array round-trips");
    assert_eq!(doctor("--device cuda --json", 1).json()["ok"], false);
}

#[test]
fn doctor_counts_bundled_kernels_and_a_build_from_source_has_none() {
    let (sandbox, mut bundle) = (Sandbox::new(), Bundle::new());
    for arch in [80, 90].map(Arch::sm) {
        let compiler = Compiler::builder().disk_cache(None).cross(arch).unwrap();
        bundle.add(&compiler, r#"extern "C" __global__ void bundled() {}"#, &[], &[]).unwrap();
    }
    sandbox.write("a.bundle", &bundle.to_bytes());
    let doctor =
        |args, bundles| Outcome::of(sandbox.command(args).env("WARPFUSE_BUNDLE", bundles), 0);
    assert_eq!(doctor("doctor", "").line("bundled"), "no kernels");
    assert_eq!(doctor("doctor", "a.bundle").line("bundled"), "kernels: 1 for sm_80, 1 for sm_90");
    let twice = doctor("doctor --json", "a.bundle:a.bundle").json();
    assert_eq!(twice["bundled"], json!({ "sm_80": 1, "sm_90": 1 }));
}

#[test]
fn the_cache_is_listed_and_cleared() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("cache list")["entries"], json!([]));
    let cache = Some(DiskCache::at(sandbox.path("cache")));
    let compiler = Compiler::builder().disk_cache(cache).cross(Arch::sm(80)).unwrap();
    compiler.build(r#"extern "C" __global__ void idle() {}"#, &[], &[]).unwrap();
    sandbox.write("cache/notes.txt", b"mine");

    let (listed, doctor) = (sandbox.json("cache list"), sandbox.json("doctor"));
    let entry = &listed["entries"][0];
    assert_eq!(json!([entry["arch"], entry["kernels"]]), json!(["sm_80", ["idle"]]));
    assert_eq!((&doctor["cache"]["entries"], &listed["bytes"]), (&json!(1), &entry["bytes"]));
    assert!(sandbox.ok("cache list").line("sm_80").ends_with("idle"));

    let off = Outcome::of(sandbox.command("cache clear --json").env("WARPFUSE_CACHE", "off"), 0);
    assert_eq!(off.json(), json!({ "dir": null, "removed": 0 }));
    assert_eq!(sandbox.json("cache clear")["removed"], 1);
    assert_eq!(sandbox.json("cache list")["entries"], json!([]));
    assert_eq!(sandbox.read("cache/notes.txt"), b"mine");
}
