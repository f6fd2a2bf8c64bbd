//! What comes back, and what `info` and `verify` say of it.

use bytemuck::cast_slice;
use serde_json::json;

use crate::sandbox::{Outcome, RELIEF, Sandbox, max_error, npy, number, split_npy, waves};

#[test]
fn without_a_bound_the_very_file_comes_back() {
    let sandbox = Sandbox::with("relief.npy", RELIEF);
    for (flags, archive) in [("", "relief.npy.wf"), ("--abs 0 -o a.wf", "a.wf")] {
        assert!(sandbox.ok(&format!("compress relief.npy {flags}")).stdout.is_empty());
        sandbox.ok(&format!("decompress {archive} -o back.npy --force"));
        assert!(sandbox.read("back.npy") == RELIEF);
        assert_eq!(sandbox.ok(&format!("info {archive}")).line("bound"), "lossless");
    }
}

#[test]
fn every_command_agrees_on_a_real_field() {
    let sandbox = Sandbox::with("relief.npy", RELIEF);
    let original = split_npy::<f32>(RELIEF).1;
    let (min, max) = original.iter().fold((0f32, 0f32), |(lo, hi), &x| (lo.min(x), hi.max(x)));
    let range = f64::from(max) - f64::from(min);

    let written = sandbox.json("compress relief.npy -o a.wf --rel 1e-3");
    assert_eq!((&written["device"], &written["raw_bytes"]), (&json!("cpu"), &json!(583_200)));
    assert_eq!(written["file_bytes"], sandbox.read("a.wf").len());
    assert!(number(&written["ratio"]) > 3.0);

    let info = sandbox.json("info a.wf");
    let array = &info["entries"][0];
    assert_eq!(info["ratio"], written["ratio"]);
    assert_eq!(
        json!([array["dtype"], array["shape"], array["rel_bound"], array["predictor"]]),
        json!(["f32", [270, 540], 1e-3, "adaptive2d"])
    );
    let bound = number(&array["abs_bound"]);
    assert!((0.999_999e-3 * range..=1e-3 * range).contains(&bound));

    sandbox.ok("decompress a.wf -o back.npy");
    let error = max_error(&original, &split_npy(&sandbox.read("back.npy")).1);
    let verified = sandbox.json("verify relief.npy a.wf");
    assert!((0.9 * bound..=bound).contains(&error));
    assert_eq!((number(&verified["max_error"]), &verified["ok"]), (error, &json!(true)));
    // Errors that are uniform within 1e-3 of the range give 64.8 dB.
    assert!((64.0..66.0).contains(&number(&verified["psnr_db"])));
}

#[test]
fn predictors_change_the_size_but_not_the_values() {
    let sandbox = Sandbox::with("relief.npy", RELIEF);
    let [none, line, square, _] = ["none", "lorenzo1d", "lorenzo2d", "lorenzo3d"].map(|name| {
        sandbox.ok(&format!("compress relief.npy -o {name}.wf --abs 10 --predictor {name}"));
        sandbox.ok(&format!("decompress {name}.wf -o {name}.raw"));
        assert_eq!(sandbox.ok(&format!("info {name}.wf")).line("predictor"), name);
        assert!(sandbox.read(&format!("{name}.raw")) == sandbox.read("none.raw"));
        sandbox.read(&format!("{name}.wf")).len()
    });
    assert!(none > line.max(square));
}

#[test]
fn tiny_and_odd_shapes_keep_their_shape() {
    let lines = [0, 1, 31, 33, 1023, 1025].map(|len| vec![len]);
    let others: [&[usize]; 6] =
        [&[], &[3, 0, 5], &[1, 1, 7], &[3, 5, 7], &[4, 4, 65537], &[6, 10, 83, 83]];
    for shape in lines.iter().map(Vec::as_slice).chain(others) {
        let values = waves(shape.iter().product());
        let sandbox = Sandbox::with("a.npy", &npy(shape, &values));
        sandbox.ok("compress a.npy -o a.wf --rel 1e-3");
        sandbox.ok("decompress a.wf -o back.npy");
        assert!(max_error(&values, &split_npy(&sandbox.read("back.npy")).1) <= 2e-3);
        assert_eq!(sandbox.json("info a.wf")["entries"][0]["shape"], json!(shape));
        assert_eq!(sandbox.json("verify back.npy a.wf")["max_error"], 0.0);
    }
}

#[test]
fn special_values_and_the_fill_keep_their_bits() {
    let nan = f32::from_bits(0x7fc0_1234);
    let values = [1.0, nan, f32::INFINITY, f32::NEG_INFINITY, -0.0, -9.96921e36, 2.0];
    let sandbox = Sandbox::with("a.npy", &npy(&[7], &values));
    sandbox.ok("compress a.npy -o a.wf --rel 0.01 --fill -9.96921e36");
    sandbox.ok("verify a.npy a.wf");
    sandbox.ok("decompress a.wf -o back.npy");
    let decoded = split_npy::<f32>(&sandbox.read("back.npy")).1;
    for (i, (value, decoded)) in values.into_iter().zip(decoded).enumerate() {
        match i {
            0 | 4 | 6 => assert!((value - decoded).abs() <= 0.02),
            _ => assert_eq!(value.to_bits(), decoded.to_bits()),
        }
    }
}

#[test]
fn a_constant_array_is_exact_and_tiny() {
    let sandbox = Sandbox::with("a.npy", &npy(&[1025], &[7f32; 1025]));
    assert!(number(&sandbox.json("compress a.npy -o a.wf --rel 1e-3")["file_bytes"]) < 200.0);
    sandbox.ok("decompress a.wf -o back.raw");
    assert_eq!(sandbox.read("back.raw"), cast_slice::<f32, u8>(&[7.0; 1025]));
}

#[test]
fn a_second_generation_changes_nothing() {
    let sandbox = Sandbox::with("0.npy", RELIEF);
    for i in 0..2 {
        sandbox.ok(&format!("compress {i}.npy --abs 3.3"));
        sandbox.ok(&format!("decompress {i}.npy.wf -o {}.npy", i + 1));
    }
    assert!(sandbox.read("1.npy") != RELIEF && sandbox.read("1.npy") == sandbox.read("2.npy"));
}

#[test]
fn an_array_of_several_segments_shares_one_bound() {
    // One layer of blocks is more than a segment, so the values do not come back in file order.
    let values: Vec<f64> = (0..8 * 768 * 704).map(|i| f64::from(i % 5003 + i / 1000)).collect();
    let sandbox = Sandbox::with("a.raw", cast_slice(&values));
    sandbox.ok("compress a.raw -o a.wf --dtype f64 --shape 8x768x704 --rel 1e-4");
    let array = &sandbox.json("info a.wf")["entries"][0];
    assert_eq!(array["segments"], 2);
    let bound = 1e-4 * values.iter().copied().fold(0.0, f64::max);
    assert!((0.999_999 * bound..=bound).contains(&number(&array["abs_bound"])));

    sandbox.ok("decompress a.wf -o back.npy");
    let decoded = split_npy::<f64>(&sandbox.read("back.npy")).1;
    assert_eq!(decoded.len(), values.len());
    assert!(values.iter().zip(&decoded).all(|(a, b)| (a - b).abs() <= bound));
    sandbox.ok("verify a.raw a.wf");
}

#[test]
fn the_number_of_threads_does_not_change_the_file() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    let [one, many] = ["1", "7"].map(|n_threads| {
        let mut command = sandbox.command("compress a.npy -o a.wf --rel 1e-4 --force");
        Outcome::of(command.env("RAYON_NUM_THREADS", n_threads), 0);
        sandbox.read("a.wf")
    });
    assert!(one == many);
}

#[test]
fn verify_fails_on_one_value_out_of_bound_or_another_shape() {
    let mut values = waves(3000);
    let sandbox = Sandbox::with("a.npy", &npy(&[30, 100], &values));
    sandbox.ok("compress a.npy -o a.wf --abs 0.01");
    values[2999] += 0.03;
    sandbox.write("b.npy", &npy(&[30, 100], &values));
    let outcome = Outcome::of(&mut sandbox.command("verify b.npy a.wf --json"), 1);
    let report = outcome.json();
    assert_eq!((&report["ok"], &report["violations"]), (&json!(false), &json!(1)));
    assert!(outcome.stderr.contains("position 2999"), "{}", outcome.stderr);

    sandbox.write("c.npy", &npy(&[100, 30], &values));
    sandbox.fails("verify c.npy a.wf", 1, "c.npy holds 100x30 f32, but a.wf holds 30x100 f32");
}

#[test]
fn verify_shows_the_bias_of_drizzle_that_rounds_to_nothing() {
    let rain: Vec<f32> = (0..4000)
        .map(|i| if i % 100 == 0 { i / 2 } else { i % 7 })
        .map(|n| n as f32 / 50.0)
        .collect();
    let sandbox = Sandbox::with("a.npy", &npy(&[4000], &rain));
    sandbox.ok("compress a.npy -o a.wf --abs 0.5");
    sandbox.ok("decompress a.wf -o b.npy");
    let decoded = split_npy::<f32>(&sandbox.read("b.npy")).1;
    let errors = || decoded.iter().zip(&rain).map(|(&b, &a)| f64::from(b) - f64::from(a));
    let mean = errors().sum::<f64>() / 4000.0;
    let rms = (errors().map(|error| error * error).sum::<f64>() / 4000.0).sqrt();
    assert!(mean < -0.05, "{mean}");

    let (report, text) = (sandbox.json("verify a.npy a.wf"), sandbox.ok("verify a.npy a.wf"));
    for (key, label, expected) in
        [("mean_error", "mean error", mean), ("rms_error", "RMS error", rms)]
    {
        assert!((number(&report[key]) - expected).abs() < 1e-12, "{report}");
        assert_eq!(report["entries"][0][key], report[key]);
        assert_eq!(text.line(label), format!("{expected:.5e}"));
    }
}

fn assert_broken(sandbox: &Sandbox, args: &str, cause: &str) {
    let Outcome { stderr, .. } = Outcome::of(&mut sandbox.command(args), 1);
    assert!(stderr.contains(cause), "{stderr}");
}

/// These archives are of a version whose frames had no extremes, and that took markers for data.
#[test]
fn verify_finds_the_archives_that_a_marker_has_ruined() {
    let mut values: Vec<f32> = (0..64).map(|i| i as f32 * 1.25).collect();
    let sandbox = Sandbox::with("plain.npy", &npy(&[64], &values));
    sandbox.write("plain.wf", include_bytes!("archives/plain-rel.wf"));
    sandbox.ok("verify plain.npy plain.wf");

    values[63] = -9999.0;
    sandbox.write("a.npy", &npy(&[64], &values));
    sandbox.write("abs.wf", include_bytes!("archives/marker-abs.wf"));
    assert_broken(&sandbox, "verify a.npy abs.wf", "first at position 63; violations: 1");
    sandbox.write("rel.wf", include_bytes!("archives/marker-rel.wf"));
    assert_broken(&sandbox, "verify a.npy rel.wf", "first at position 1; violations: 63");
}

#[test]
fn verify_holds_an_archive_to_its_extremes() {
    let sandbox = Sandbox::with("a.npy", &npy(&[4], &[0f32, 3.0, 7.0, 10.0]));
    sandbox.ok("compress a.npy -o a.wf --abs 1");
    sandbox.ok("verify a.npy a.wf");
    sandbox.write("b.npy", &npy(&[4], &[0f32, 3.0, 7.0, 10.25]));
    assert_broken(&sandbox, "verify b.npy a.wf", "first at position 3; violations: 1");
}
