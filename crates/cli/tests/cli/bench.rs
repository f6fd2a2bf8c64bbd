//! `bench` reports on the same work that `compress` does. No test depends on how long it takes.

use serde_json::json;

use crate::sandbox::{RELIEF, Sandbox, npy, npy_with, number, waves};

#[test]
fn each_predictor_is_measured_and_checked() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    let report = sandbox.json("bench a.npy --rel 1e-3 --predictor auto,none --repeat 1");
    assert_eq!((&report["device"], &report["ok"]), (&json!("cpu"), &json!(true)));
    for key in ["compress_gbps", "decompress_gbps", "copy_gbps"] {
        assert!(number(&report[key]) > 0.0);
    }
    assert_eq!(report["ratio"], report["runs"][0]["ratio"]);

    for (i, predictor) in ["adaptive2d", "none"].into_iter().enumerate() {
        sandbox.ok(&format!("compress a.npy -o a.wf --rel 1e-3 --predictor {predictor} --force"));
        let (run, array) = (&report["runs"][i], &sandbox.json("info a.wf")["entries"][0]);
        assert_eq!(run["predictor"], predictor);
        assert_eq!(run["frame_bytes"], array["stored_bytes"]);
        assert_eq!(run["abs_bound"], array["abs_bound"]);
        assert_eq!(run["max_error"], sandbox.json("verify a.npy a.wf")["max_error"]);
    }
}

#[test]
fn tiles_and_converts_the_array() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    let outcome = sandbox.ok("bench a.npy --abs 5 --tile-to 2x301x411 --as f64 --repeat 1");
    assert_eq!(outcome.line("array"), "2x301x411 f64, 1.9 MiB");
    assert_eq!(outcome.line("violations"), "0");
    assert!((4.9..=5.0).contains(&outcome.line("max error").parse::<f64>().unwrap()));
}

#[test]
fn a_fortran_array_is_tiled_as_its_transpose() {
    let values = waves(40 * 50);
    let sandbox = Sandbox::with("c.npy", &npy(&[40, 50], &values));
    let header = "{'descr': '<f4', 'fortran_order': True, 'shape': (50, 40)}";
    sandbox.write("f.npy", &npy_with(header, &values));
    let [c, f] = ["c.npy --tile-to 64x200", "f.npy --tile-to 200x64"]
        .map(|args| sandbox.json(&format!("bench {args} --abs 1e-3 --repeat 1")));
    assert_eq!((&c["frame_bytes"], &c["psnr_db"]), (&f["frame_bytes"], &f["psnr_db"]));
}

#[test]
fn a_fill_is_left_out_of_the_bound() {
    let sandbox = Sandbox::with("a.npy", &npy(&[4], &[0.0, 1e20, 10.0, f32::NAN]));
    let report = sandbox.json("bench a.npy --rel 0.1 --fill 1e20 --repeat 1");
    assert!((0.99..=1.0).contains(&number(&report["abs_bound"])));
}

#[test]
fn refuses_what_it_cannot_time() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.fails("bench a.npy --tile-to 1000", 1, "[270, 540] cannot be tiled to [1000]");
    sandbox.fails("bench a.npy --tile-to 0x5", 1, "the array is empty");
    sandbox.fails("bench a.npy --tile-to 1000000x1000000x1000000", 1, "cannot allocate");
    sandbox.fails("bench a.npy --tile-to 9999999999x9999999999", 1, "too large");
    sandbox.fails("bench a.npy --repeat 0", 2, "--repeat");
}
