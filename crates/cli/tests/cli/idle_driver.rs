//! What the command line does with a GPU that it cannot use, or that gives wrong results.

use std::process::Command;

use serde_json::json;

use crate::sandbox::{FLIGHTS, Outcome, RELIEF, Sandbox, npy, waves};

/// A folder with the sample and the driver of `idle_driver.c`.
fn sandbox() -> Sandbox {
    let declarations = include_str!("../../../runtime/src/driver/api.rs").split(" fn cu").skip(1);
    let others: String = declarations
        .map(|declaration| declaration.split('(').next().unwrap())
        .chain(["GetErrorName", "GetErrorString"])
        .map(|name| format!("__attribute__((weak)) int cu{name}() {{ return 0; }}\n"))
        .collect();
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.write("driver.c", include_bytes!("idle_driver.c"));
    sandbox.write("others.c", others.as_bytes());
    let args = [
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        "-o",
        "libcuda.so.1",
        "driver.c",
        "others.c",
    ];
    Outcome::of(sandbox.program("cc").args(args), 0);
    sandbox
}

fn with_driver(sandbox: &Sandbox, args: &str) -> Command {
    let mut command = sandbox.command(args);
    command.env("LD_PRELOAD", sandbox.path("libcuda.so.1")).env_remove("WARPFUSE_BUNDLE");
    command
}

#[test]
fn without_nvrtc_auto_says_how_to_get_it_and_uses_the_cpu() {
    let sandbox = sandbox();
    let run = |args, status| {
        Outcome::of(with_driver(&sandbox, args).env("WARPFUSE_NVRTC", "/nowhere"), status)
    };
    let remedy = "pip install 'nvidia-cuda-nvrtc==13.*'";
    assert!(run("compress a.npy -o a.wf --device cuda", 1).stderr.contains(remedy));
    assert!(run("compress a.npy -o a.wf --device cuda:1", 1).stderr.contains("the driver sees 1"));

    let small = run("compress a.npy -o a.wf --json", 0);
    assert_eq!((&small.json()["device"], small.stderr.as_str()), (&json!("cpu"), ""));

    sandbox.write("b.npy", &npy(&[1 << 18], &waves(1 << 18)));
    let auto = run("compress b.npy -o b.wf --json --device prefer-cuda", 0);
    assert_eq!(auto.json()["device"], "cpu");
    assert_eq!(auto.stderr.matches(remedy).count(), 1, "{}", auto.stderr);
    sandbox.ok("verify b.npy b.wf");

    let doctor = run("doctor", 0);
    assert!(doctor.line("cuda:0").starts_with("Idle, sm_90"));
    assert_eq!(doctor.line("device"), "cpu: a test array round-trips");
}

#[test]
fn a_gpu_that_computes_nothing_fails_bench_and_doctor() {
    let sandbox = sandbox();
    for flags in ["", "--two-pass"] {
        let args = format!("bench a.npy --abs 1 --json {flags}");
        let outcome = Outcome::of(&mut with_driver(&sandbox, &args), 1);
        assert!(outcome.stderr.contains("the bound is broken"), "{}", outcome.stderr);
        let report = outcome.json();
        assert_eq!(
            json!([report["device"], report["violations"], report["driver_allocations"]]),
            json!(["cuda:0 (Idle)", 270 * 540, 0])
        );
        // The driver says that everything takes half a millisecond.
        assert_eq!(json!([report["compress_gbps"], report["copy_gbps"]]), json!([1.1664, 2.3328]));
    }
    assert_eq!(Outcome::of(&mut with_driver(&sandbox, "doctor --json"), 1).json()["ok"], false);
}

#[test]
fn tables_are_decoded_on_the_gpu_and_checked_against_the_cpu() {
    let sandbox = sandbox();
    sandbox.write("t.parquet", FLIGHTS);
    sandbox.ok("compress t.parquet -o t.wf");
    let mut without_nvrtc = with_driver(&sandbox, "verify t.parquet t.wf --device cuda");
    let outcome = Outcome::of(without_nvrtc.env("WARPFUSE_NVRTC", "/nowhere"), 1);
    assert!(outcome.stderr.contains("NVRTC"), "{}", outcome.stderr);

    sandbox.ok("decompress t.wf -o hours.arrow --column hour --column minute");
    let args = "bench hours.arrow --tile-to 60000 --repeat 1 --json";
    let outcome = Outcome::of(&mut with_driver(&sandbox, args), 1);
    assert!(outcome.stderr.contains("values differ"), "{}", outcome.stderr);
    let report = outcome.json();
    assert_eq!(json!([report["ok"], report["decoded_bytes"]]), json!([false, 3 * 27_004 * 8]));
    assert_eq!(report["executors"]["specialised"]["decompress_gbps"], 1.296192);
}
