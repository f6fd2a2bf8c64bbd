//! The forms that input files and arguments take, right and wrong.

use std::fs;

use bytemuck::cast_slice;
use serde_json::json;
use warpfuse::{Device, Options, file::Writer};

use crate::sandbox::{RELIEF, Sandbox, npy, npy_with, split_npy, waves};

#[test]
fn either_axis_order_and_either_byte_order_keep_each_element_in_place() {
    let value = |z: u16, y: u16, x: u16| 100 * z + 10 * y + x;
    let c_order = (0..60).map(|i| value(i / 20, i / 5 % 4, i % 5)).collect::<Vec<_>>();
    let f_order = (0..60).map(|i| value(i % 3, i / 3 % 4, i / 12)).collect::<Vec<_>>();
    // The positions are those of element [1, 2, 3].
    for (fortran_order, values, position) in [("False", c_order, 33), ("True", f_order, 43)] {
        for descr in ["<f4", ">f4", "<f8", ">f8"] {
            let encode = |&value: &u16| match descr {
                "<f4" => f32::from(value).to_le_bytes().to_vec(),
                ">f4" => f32::from(value).to_be_bytes().to_vec(),
                "<f8" => f64::from(value).to_le_bytes().to_vec(),
                _ => f64::from(value).to_be_bytes().to_vec(),
            };
            let header = |descr: &str| {
                format!(
                    "{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': (3, 4, 5), }}"
                )
            };
            let bytes: Vec<u8> = values.iter().flat_map(encode).collect();
            let sandbox = Sandbox::with("a.npy", &npy_with(&header(descr), &bytes));
            sandbox.ok("compress a.npy -o a.wf --abs 0.25");
            sandbox.ok("verify a.npy a.wf");
            sandbox.ok("decompress a.wf -o back.npy");

            let back = sandbox.read("back.npy");
            assert_eq!(split_npy::<u8>(&back).0, header(&descr.replace('>', "<")));
            let element = match &descr[1..] {
                "f4" => split_npy::<f32>(&back).1[position].into(),
                _ => split_npy::<f64>(&back).1[position],
            };
            assert!((element - 123.0).abs() <= 0.25, "{descr} {fortran_order}: {element}");
            let warned = sandbox.ok("decompress a.wf -o back.raw").stderr.contains("5x4x3");
            assert_eq!(warned, fortran_order == "True");
        }
    }
}

#[test]
fn headers_from_other_writers_are_read() {
    let values = waves(6);
    let mut files = [
        r#"{"shape":(2,3),"fortran_order":False,"descr":"<f4"}"#,
        "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2L, 3L), }   \n",
        "{ 'descr' : '=f4' ,\r\n 'fortran_order' : False , 'shape' : ( 2 , 3 , ) }\0\0",
    ]
    .map(|header| npy_with(header, &values))
    .to_vec();
    let plain = npy(&[2, 3], &values);
    for version in [2, 3] {
        files.push([&plain[..6], &[version, 0], &plain[8..10], &[0, 0], &plain[10..]].concat());
    }
    for file in files {
        let sandbox = Sandbox::with("A.NPY", &file);
        sandbox.ok("compress A.NPY -o a.wf");
        assert_eq!(sandbox.json("decompress a.wf -o back.raw")["shape"], json!([2, 3]));
        assert_eq!(sandbox.read("back.raw"), cast_slice::<f32, u8>(&values));
    }
}

#[test]
fn a_bad_npy_file_is_refused_with_its_cause() {
    let file = |descr: &str, shape: &str| {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
        npy_with(&header, &[0f32; 6])
    };
    let cases = [
        (Vec::new(), "ends inside its .npy header"),
        (b"x,y\n1,2\n3,4\n".to_vec(), "not a .npy file"),
        (b"PK\x03\x04\x14\0\0\0".to_vec(), "not a .npy file"),
        (b"\x93NUMPY\x04\x00".to_vec(), "version 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "claims 4294967295 bytes"),
        (RELIEF[..50].to_vec(), "ends inside its .npy header"),
        (RELIEF[..1128].to_vec(), "takes 583200 bytes, but the file holds 1000"),
        (file("'<f4'", "(5,)"), "takes 20 bytes, but the file holds 24"),
        (file("'<f16'", "(3,)"), "'<f16'; the supported types are float16, float32"),
        (file("'|O'", "(3,)"), "'|O'"),
        (file("[('a', '<f4')]", "(6,)"), "structured type"),
        (file("'<f4'", "(-6,)"), "expected an extent"),
        (file("'<f4'", "(4294967296, 4294967296)"), "too large"),
        (file("'<f4'", &format!("({}6)", "1,".repeat(32))), "33 axes"),
        (npy_with("{'descr': '<f4', 'shape': (1,)}", &[0f32]), "no 'fortran_order'"),
    ];
    for (bytes, cause) in cases {
        Sandbox::with("a.npy", &bytes).fails("compress a.npy", 1, cause);
    }
}

#[test]
fn a_raw_file_needs_a_type_and_a_shape_that_match_its_size() {
    let sandbox = Sandbox::with("a.f32", cast_slice(&waves(60)));
    let sizes = "3x4x6 f32 takes 288 bytes, but the file holds 240";
    for command in ["compress", "bench"] {
        sandbox.fails(&format!("{command} a.f32 --dtype f32 --shape 3x4x6"), 1, sizes);
        sandbox.fails(&format!("{command} a.f32 --dtype f64 --shape 60"), 1, "480 bytes");
        sandbox.fails(&format!("{command} a.f32 --dtype f32"), 2, "needs --dtype and --shape");
    }
    for shape in ["3x4x5", "3,4,5", "3X4X5", "3×4×5"] {
        sandbox.ok(&format!("compress a.f32 --dtype f32 --shape {shape} --force"));
        assert_eq!(sandbox.ok("info a.f32.wf").line("array"), "3x4x5 f32");
    }
    sandbox.ok("verify a.f32 a.f32.wf");
    sandbox.write("short.f32", &[0; 236]);
    sandbox.fails("verify short.f32 a.f32.wf", 1, "takes 240 bytes, but the file holds 236");
}

#[test]
fn a_npy_file_under_another_name_is_pointed_out() {
    let sandbox = Sandbox::with("a.dat", RELIEF);
    for flags in ["", "--dtype f32 --shape 270x540"] {
        sandbox.fails(&format!("compress a.dat {flags}"), 1, "give it the extension .npy");
    }
}

#[test]
fn nonsense_arguments_are_usage_errors() {
    let sandbox = Sandbox::with("a.npy", &npy(&[2, 3], &waves(6)));
    for command in ["compress", "bench"] {
        let refused =
            |flags: &str, cause| sandbox.fails(&format!("{command} a.npy {flags}"), 2, cause);
        for bound in ["-1", "-1e-3", "NaN", "inf", "1e999", "0,1", "1%"] {
            refused(&format!("--abs {bound}"), "finite number that is at least 0");
            refused(&format!("--rel={bound}"), "finite number that is at least 0");
        }
        refused("--abs 1 --rel 1", "cannot be used with");
        refused("--fill 1e40", "overflows f32");
        refused("--predictor best", "transform3d, or auto");
        refused("--coder zip", "choose from fast");
        refused("--device gpu", "auto, prefer-cuda, cpu, cuda or cuda:N");
        refused("--device cuda:-1", "auto, prefer-cuda, cpu, cuda or cuda:N");
        refused("--shape 2x-3", "whole numbers joined by x");
        refused("--shape 3x2", "--shape 3x2 does not fit a.npy, which holds 2x3 f32");
        refused("--dtype f64", "--dtype f64 does not fit a.npy");
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.ok("compress a.npy -o a.wf");
    sandbox.write("a.parquet", b"PAR1");
    fs::create_dir(sandbox.path("folder.npy")).unwrap();
    sandbox.fails("compress missing.npy", 1, "cannot read missing.npy");
    sandbox.fails("compress folder.npy", 1, "it is a folder");
    sandbox.fails("compress a.parquet", 1, "cannot read a.parquet");
    sandbox.fails("compress a.npz", 1, ".npz files are not supported");
    sandbox.fails("compress a.wf", 1, "names a compressed file");
    sandbox.fails("compress a.npy -o b.npy", 2, "b.npy would not be a .npy file");
    sandbox.fails("decompress a.wf -o b.wf", 1, "names a compressed file");
    for args in ["info a.npy", "decompress a.npy -o b.npy", "verify a.wf a.npy"] {
        sandbox.fails(args, 1, "not a .wf file");
    }
}

#[test]
fn an_archive_of_several_arrays_is_listed_but_does_not_fit_one_file() {
    let mut writer = Writer::new(Vec::new()).unwrap();
    for name in ["u", "v"] {
        let written = writer.write_array(&Device::cpu(), name, &[1f32], &[1], &Options::default());
        written.unwrap().insert("units".into(), "m/s".into());
    }
    let sandbox = Sandbox::with("a.wf", &writer.finish().unwrap());
    let second = &sandbox.json("info a.wf")["entries"][1];
    assert_eq!((&second["name"], &second["attributes"]), (&json!("v"), &json!({ "units": "m/s" })));
    sandbox.fails("decompress a.wf -o a.npy", 2, "the file has \"u\", \"v\"");
}
