//! Every element type, through every command.

use bytemuck::cast_slice;
use serde_json::json;
use warpfuse::{DType, bf16, f16};

use crate::sandbox::{Sandbox, npy_with, number, split_npy, waves};

fn header(descr: &str) -> String {
    format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (30, 50), }}")
}

/// Bytes that take every value.
fn bytes(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i * i / 7) as u8).collect()
}

#[test]
fn every_numpy_type_comes_back_exactly() {
    let wide = ["f2", "f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8"].map(|code| {
        let size: usize = code[1..].parse().unwrap();
        (format!("<{code}"), format!("{}{}", &code[..1], 8 * size), size)
    });
    let narrow = [("|i1", "i8"), ("|u1", "u8"), ("|b1", "bool")];
    for (descr, name, size) in wide.into_iter().chain(narrow.map(|(a, b)| (a.into(), b.into(), 1)))
    {
        let values = bytes(1500 * size);
        let sandbox = Sandbox::with("a.npy", &npy_with(&header(&descr), &values));
        sandbox.ok("compress a.npy -o a.wf");
        sandbox.ok("decompress a.wf -o back.npy");
        assert_eq!(split_npy(&sandbox.read("back.npy")), (&header(&descr)[..], values));
        assert_eq!(sandbox.json("info a.wf")["entries"][0]["dtype"], name);
        assert_eq!(sandbox.json("verify a.npy a.wf")["max_error"], 0.0);
        let timed = sandbox.json("bench a.npy --repeat 1 --coder tight");
        assert_eq!((&timed["dtype"], &timed["ok"]), (&json!(name), &json!(true)));
    }
}

#[test]
fn every_8_bit_float_comes_back_exactly_from_a_raw_file() {
    let values = Vec::from_iter((0..1500).map(|i| i as u8));
    for name in DType::ALL.iter().map(DType::to_string).filter(|name| name.starts_with("f8_")) {
        let (sandbox, raw) = (Sandbox::with("a.raw", &values), "a.raw --shape 30x50 --dtype");
        let exact = format!("{name} values are always kept exactly");
        sandbox.fails(&format!("compress {raw} {name} --abs 1"), 2, &exact);
        sandbox.ok(&format!("compress {raw} {name} -o a.wf"));
        assert_eq!(sandbox.json("info a.wf")["entries"][0]["dtype"], name);
        sandbox.ok("decompress a.wf -o back.raw");
        assert_eq!(sandbox.read("back.raw"), values);
        let verified = sandbox.json("verify a.raw a.wf --plot a.png");
        assert_eq!((&verified["max_error"], &verified["ok"]), (&json!(0.0), &json!(true)));
        sandbox.fails("decompress a.wf -o back.npy", 1, &format!(".npy has no type for {name}"));
        assert_eq!(sandbox.json(&format!("bench {raw} {name} --repeat 1 --as f32"))["ok"], true);
        let timed = sandbox.json(&format!("bench {raw} u8 --repeat 1 --as {name}"));
        assert_eq!((&timed["dtype"], &timed["ok"]), (&json!(name), &json!(true)));
    }
}

#[test]
fn a_type_that_safetensors_lacks_is_not_written_there() {
    let sandbox = Sandbox::with("a.raw", &[1, 2]);
    sandbox.ok("compress a.raw -o a.wf --dtype f8_e3m4 --shape 2");
    sandbox.fails("decompress a.wf -o a.safetensors", 1, ".safetensors has no type for f8_e3m4");
}

#[test]
fn verify_sees_the_last_bit_of_a_large_integer() {
    let sandbox = Sandbox::with("a.raw", cast_slice(&[u64::MAX, 5]));
    sandbox.ok("compress a.raw -o a.wf --dtype u64 --shape 2");
    sandbox.write("b.raw", cast_slice(&[u64::MAX - 1, 5]));
    assert_eq!(sandbox.command("verify b.raw a.wf").output().unwrap().status.code(), Some(1));
}

#[test]
fn booleans_take_no_bound_and_integers_no_pointwise_one() {
    let with = |descr| Sandbox::with("a.npy", &npy_with(&header(descr), &[1u8; 1500]));
    let sandbox = with("|b1");
    for args in ["compress a.npy --abs 1", "compress a.npy --rel 1e-3", "bench a.npy --abs 1"] {
        sandbox.fails(args, 2, "bool values are always kept exactly");
    }
    sandbox.ok("compress a.npy --abs 0");
    with("|i1").fails("compress a.npy --pointwise 0.1", 2, "i8 takes abs or rel");
}

#[test]
fn half_floats_keep_the_bound_in_their_own_type() {
    type Conversions = (fn(f32) -> u16, fn(u16) -> f64);
    let f16: Conversions = (|x| f16::from_f32(x).to_bits(), |bits| f16::from_bits(bits).into());
    let bf16: Conversions = (|x| bf16::from_f32(x).to_bits(), |bits| bf16::from_bits(bits).into());
    for (name, (narrow, widen)) in [("f16", f16), ("bf16", bf16)] {
        let values: Vec<u16> = waves(5000).into_iter().map(narrow).collect();
        let sandbox = Sandbox::with("a.raw", cast_slice(&values));
        let args = format!("compress a.raw -o a.wf --dtype {name} --shape 5000 --abs 0.02");
        assert!(number(&sandbox.json(&args)["ratio"]) > 3.0);
        sandbox.ok("decompress a.wf -o back.raw");
        let decoded: Vec<u16> = bytemuck::pod_collect_to_vec(&sandbox.read("back.raw"));
        let errors = values.iter().zip(decoded).map(|(&a, b)| (widen(a) - widen(b)).abs());
        let error = errors.fold(0.0, f64::max);
        assert!(0.0 < error && error <= 0.02);
        assert_eq!(sandbox.json("verify a.raw a.wf")["max_error"], error);
        if name == "bf16" {
            sandbox.fails("decompress a.wf -o back.npy", 1, ".npy has no type for bf16");
        }
    }
}
