//! `.safetensors` files.

use bytemuck::cast_slice;
use serde_json::{Value, json};

use crate::sandbox::{RELIEF, Sandbox, npy_with, split_npy, waves};

fn file(header: &str, values: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), values].concat()
}

fn split(file: &[u8]) -> (Value, &[u8]) {
    let (len, rest) = file.split_first_chunk().unwrap();
    let (header, values) = rest.split_at(u64::from_le_bytes(*len) as usize);
    (serde_json::from_slice(header).unwrap(), values)
}

/// Neither the names nor the header are in the order of the values.
const HEADER: &str = r#"{
    "z.bias": {"dtype": "F32", "shape": [100], "data_offsets": [4000, 4400]},
    "z.weight": {"dtype": "F32", "shape": [20, 50], "data_offsets": [0, 4000]},
    "__metadata__": {"format": "pt", "étape": "7"},
    "a.weight": {"dtype": "BF16", "shape": [10, 10], "data_offsets": [4400, 4600]},
    "step": {"dtype": "I64", "shape": [], "data_offsets": [4600, 4608]},
    "none": {"dtype": "F16", "shape": [0, 3], "data_offsets": [4608, 4608]},
    "mask": {"dtype": "BOOL", "shape": [2, 4], "data_offsets": [4608, 4616]},
    "small": {"dtype": "F8_E4M3", "shape": [4], "data_offsets": [4616, 4620]},
    "nibbles": {"dtype": "F4", "shape": [2, 4], "data_offsets": [4620, 4624]}
}"#;

pub fn model_file() -> Vec<u8> {
    file(HEADER, cast_slice(&waves(1156)))
}

fn model() -> Sandbox {
    Sandbox::with("m.safetensors", &model_file())
}

#[test]
fn without_a_bound_the_very_file_comes_back() {
    let sandbox = model();
    sandbox.ok("compress m.safetensors -o m.wf");
    sandbox.ok("decompress m.wf -o back.safetensors");
    assert!(sandbox.read("back.safetensors") == sandbox.read("m.safetensors"));

    let info = sandbox.json("info m.wf");
    assert_eq!(info["attributes"], json!({ "format": "pt", "étape": "7" }));
    let types = info["entries"].as_array().unwrap().iter().map(|entry| &entry["dtype"]);
    assert!(types.eq(&["f32", "f32", "bf16", "i64", "f16", "bool", "f8_e4m3", "f4"]));
}

#[test]
fn the_frozen_checkpoint_gives_its_original() {
    let sandbox = Sandbox::with("m.wf", include_bytes!("../../../../tests/frozen/checkpoint.wf"));
    sandbox.ok("decompress m.wf -o back.safetensors");
    let original = include_bytes!("../../../../tests/frozen/checkpoint.safetensors");
    assert!(sandbox.read("back.safetensors") == original);

    // It holds its booleans and its 8-bit floats as bytes, with their types in attributes.
    sandbox.write("m.safetensors", original);
    assert_eq!(sandbox.json("verify m.safetensors m.wf")["ok"], true);
    sandbox.ok("decompress m.wf -o mask.npy --tensor mask --region 1");
    assert!(split_npy::<u8>(&sandbox.read("mask.npy")).0.contains("'|b1'"));
}

#[test]
fn complex_numbers_that_were_stored_as_bytes_give_their_original() {
    let archive = include_bytes!("../../../../tests/frozen/complex-bytes.wf");
    let original = include_bytes!("../../../../tests/frozen/complex-bytes.safetensors");
    let sandbox = Sandbox::with("m.wf", archive);
    sandbox.ok("decompress m.wf -o back.safetensors");
    assert!(sandbox.read("back.safetensors") == original);
    assert_eq!(sandbox.json("verify back.safetensors m.wf")["ok"], true);
    sandbox.fails("decompress m.wf -o z.npy", 1, "write a .safetensors or raw file");
}

#[test]
fn each_float_tensor_takes_the_first_bound_that_matches() {
    let sandbox = model();
    let rules = "--bound-for *.bias=exact --bound-for z.*=abs:0.25 --bound-for s*=abs:1";
    sandbox.ok(&format!("compress m.safetensors -o m.wf --rel 0.01 {rules}"));
    let verified = sandbox.json("verify m.safetensors m.wf");
    let entries = verified["entries"].as_array().unwrap();
    let [weight, bias, other] = [0, 1, 2].map(|i| &entries[i]);
    assert_eq!((&weight["name"], &weight["abs_bound"]), (&json!("z.weight"), &json!(0.25)));
    assert_eq!((&bias["abs_bound"], &other["rel_bound"]), (&json!(0.0), &json!(0.01)));

    sandbox.ok("decompress m.wf -o back.safetensors");
    let [before, after] = ["m", "back"].map(|stem| sandbox.read(&format!("{stem}.safetensors")));
    let [(old_header, old), (new_header, new)] = [split(&before), split(&after)];
    assert_eq!(old_header, new_header);
    assert!(old[..4000] != new[..4000]);
    assert!(old[4000..4400] == new[4000..4400] && old[4600..] == new[4600..]);

    let refused = |rule, cause| {
        sandbox.fails(&format!("compress m.safetensors --bound-for {rule}"), 2, cause)
    };
    refused("*.bais=exact", "'*.bais' matches no tensor");
    refused("*=abs:1 --bound-for *.bias=exact", "'*.bias' keeps nothing exact");
    refused("*.bias=0.1", "PATTERN=abs:E");
    refused("*.bias=abs:-1", "at least 0");
}

#[test]
fn tensors_can_be_taken_out() {
    let sandbox = model();
    sandbox.ok("compress m.safetensors -o m.wf");
    sandbox.ok("decompress m.wf -o row.npy --tensor z.weight --region 1");
    assert_eq!(split_npy::<f32>(&sandbox.read("row.npy")).1, waves(100)[50..]);
    sandbox.ok("decompress m.wf -o two.safetensors --tensor mask --tensor z.bias");
    let expected = json!({
        "__metadata__": { "format": "pt", "étape": "7" },
        "z.bias": { "dtype": "F32", "shape": [100], "data_offsets": [0, 400] },
        "mask": { "dtype": "BOOL", "shape": [2, 4], "data_offsets": [400, 408] },
    });
    assert_eq!(split(&sandbox.read("two.safetensors")).0, expected);
    sandbox.ok("verify two.safetensors m.wf --tensor mask");
    assert_eq!(sandbox.json("bench m.safetensors --tensor a.weight --repeat 1")["dtype"], "bf16");

    sandbox.fails("verify two.safetensors m.wf", 1, "has no tensor \"z.weight\"");
    sandbox.fails("decompress m.wf -o a.npy --tensor q", 2, "no tensor \"q\"");
    sandbox.fails("decompress m.wf -o a.safetensors --tensor nibbles", 1, "kept as bytes");
    for args in [
        "decompress m.wf -o a.raw",
        "decompress m.wf -o a.safetensors --region 0",
        "bench m.safetensors",
    ] {
        sandbox.fails(args, 2, "takes one array, which --tensor can choose");
    }
}

#[test]
fn a_numpy_array_can_become_a_tensor_unless_it_is_in_fortran_order() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.ok("compress a.npy -o a.wf");
    sandbox.ok("decompress a.wf -o a.safetensors");
    assert_eq!(split(&sandbox.read("a.safetensors")).0["array"]["shape"], json!([270, 540]));
    sandbox.ok("verify a.safetensors a.wf");

    let header = "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3)}";
    sandbox.write("f.npy", &npy_with(header, &waves(6)));
    sandbox.ok("compress f.npy -o f.wf");
    sandbox.fails("decompress f.wf -o f.safetensors", 1, "no Fortran order");
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let one = |shape: &str, offsets: &str| {
        let tensor = format!(r#""dtype":"F32","shape":{shape},"data_offsets":{offsets}"#);
        file(&format!(r#"{{"w":{{{tensor}}}}}"#), &[0; 8])
    };
    for (bytes, cause) in [
        (Vec::new(), "ends inside its .safetensors header"),
        (RELIEF.to_vec(), "not a .safetensors file"),
        (file("[]", &[]), "header is malformed"),
        (file(r#"{"w":{}}"#, &[]), "missing field `dtype`"),
        (one("[3]", "[0,8]"), "takes 12 bytes, but its offsets span 8"),
        (one("[3]", "[0,12]"), "takes 12 bytes, but the file holds 8"),
        (one("[1]", "[4,8]"), "starts at byte 4, not 0"),
        (one("[4294967296,4294967296]", "[0,8]"), "too large"),
    ] {
        Sandbox::with("a.safetensors", &bytes).fails("compress a.safetensors", 1, cause);
    }
}

#[test]
fn a_region_of_packed_values_is_refused_since_it_would_count_bytes() {
    let sandbox = Sandbox::with("m.safetensors", &model_file());
    sandbox.ok("compress m.safetensors -o m.wf");
    let args = "decompress m.wf -o part.raw --tensor nibbles --region 0:2";
    sandbox.fails(args, 2, "f4 is kept as bytes, so it has no regions");
}
