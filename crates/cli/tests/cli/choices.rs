//! The predictor, the coder and the range that `compress` works with.

use crate::sandbox::{RELIEF, Sandbox, npy, number};

/// A number from 0 to 1 that has nothing to do with its neighbours.
fn noise(seed: usize) -> f32 {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32 / (1 << 24) as f32
}

#[test]
fn auto_finds_the_best_block_shape_where_the_shape_cannot_tell() {
    type Field = fn(usize, usize, usize) -> f32;
    let fields: [(&str, Field); 3] = [
        ("adaptive1d", |z, y, x| noise(64 * z + y) * (x as f32 / 200.0).sin()),
        ("adaptive2d", |z, y, x| noise(64 * z + y) + noise(9999 + 512 * z + x)),
        ("adaptive3d", |_, y, x| noise(512 * y + x)),
    ];
    for (best, field) in fields {
        let values: Vec<f32> = (0..1 << 18).map(|i| field(i >> 15, i >> 9 & 63, i & 511)).collect();
        let sandbox = Sandbox::with("a.npy", &npy(&[8, 64, 512], &values));
        let len = |predictor| {
            let args = format!("compress a.npy -o a.wf -f --abs 1e-4 --predictor {predictor}");
            sandbox.json(&args)["file_bytes"].as_u64()
        };
        let least = ["adaptive1d", "adaptive2d", "adaptive3d"].map(len).into_iter().min();
        assert_eq!(Some(len("auto")), least, "{best}");
        assert_eq!(sandbox.ok("info a.wf").line("predictor"), best);
    }
}

#[test]
fn the_tight_coder_gives_the_same_values_in_fewer_bytes() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    let [fast, tight] = ["fast", "tight"].map(|coder| {
        sandbox.ok(&format!("compress a.npy -o {coder}.wf --rel 1e-3 --coder {coder}"));
        sandbox.ok(&format!("decompress {coder}.wf -o {coder}.raw"));
        assert_eq!(sandbox.ok(&format!("info {coder}.wf")).line("coder"), coder);
        sandbox.read(&format!("{coder}.wf")).len()
    });
    assert!(10 * tight < 9 * fast && sandbox.read("fast.raw") == sandbox.read("tight.raw"));
}

#[test]
fn the_coder_max_takes_a_transform_only_under_a_bound() {
    let wave = |i: usize| ((i % 100) as f32 / 5.0 + (i / 100) as f32 / 7.0).sin();
    let sandbox = Sandbox::with("a.npy", &npy(&[90, 100], &Vec::from_iter((0..9000).map(wave))));
    let [tight, max] = ["tight", "max"].map(|coder| {
        sandbox.ok(&format!("compress a.npy -o {coder}.wf --rel 1e-3 --coder {coder}"));
        sandbox.ok(&format!("verify a.npy {coder}.wf"));
        sandbox.read(&format!("{coder}.wf")).len()
    });
    assert!(3 * max < 2 * tight, "{max} bytes, against {tight}");
    assert_eq!(sandbox.ok("info max.wf").line("predictor"), "transform2d");
    let timed = sandbox.json("bench a.npy --rel 1e-3 --coder max --repeat 1");
    assert!(timed["predictor"] == "transform2d" && timed["ok"] == true, "{timed}");

    for flag in ["--coder max", "--predictor transform2d"] {
        sandbox.ok(&format!("compress a.npy -o exact.wf -f {flag}"));
        assert_eq!(sandbox.ok("info exact.wf").line("coder"), "tight");
    }
}

#[test]
fn a_supplied_range_sets_the_relative_bound() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.ok("compress a.npy -o a.wf --rel 0.01 --range -50:150");
    let verified = sandbox.json("verify a.npy a.wf");
    assert!((1.999_999..=2.0).contains(&number(&verified["abs_bound"])));
    assert_eq!(verified["rel_bound"], 0.01);
    let timed = sandbox.json("bench a.npy --rel 0.01 --range -50:150 --repeat 1");
    assert_eq!(timed["max_error"], verified["max_error"]);

    sandbox.fails("compress a.npy --range 0:1", 2, "--rel");
    sandbox.fails("compress a.npy --range 0:1 --abs 1", 2, "cannot be used with");
    for range in ["1:0", "0:inf", "5", "a:b"] {
        sandbox.fails(&format!("compress a.npy --rel 0.1 --range {range}"), 2, "two rising");
    }
}

#[test]
fn an_undeclared_marker_is_exact_and_does_not_set_the_range() {
    for marker in [1e20, -1e10, 9.96921e36, -9999.0] {
        let values =
            Vec::from_iter((0..5000).map(|i| if i % 100 < 30 { marker } else { noise(i) }));
        let sandbox = Sandbox::with("a.npy", &npy(&[5000], &values));
        for flags in ["--abs 1e-3", "--rel 1e-3"] {
            sandbox.ok(&format!("compress a.npy -o a.wf -f {flags}"));
            assert!(number(&sandbox.json("verify a.npy a.wf")["abs_bound"]) <= 1e-3);
            sandbox.ok("decompress a.wf -o a.raw -f");
            let decoded: Vec<f32> = bytemuck::pod_collect_to_vec(&sandbox.read("a.raw"));
            assert!(values.iter().zip(decoded).all(|(&x, y)| (x == marker) == (y == marker)));
        }
    }
}

#[test]
fn several_fills_can_be_declared() {
    let values = [0.0f32, 0.004, 5.0, -0.004, 2.5, 2.501].repeat(300);
    let sandbox = Sandbox::with("a.npy", &npy(&[1800], &values));
    sandbox.ok("compress a.npy -o a.wf --abs 0.01 --fill 0 --fill 2.5");
    assert_eq!(sandbox.json("info a.wf")["entries"][0]["fills"], serde_json::json!([0.0, 2.5]));
    sandbox.ok("verify a.npy a.wf");
    sandbox.ok("decompress a.wf -o a.raw");
    let decoded: Vec<f32> = bytemuck::pod_collect_to_vec(&sandbox.read("a.raw"));
    let fill = |&x: &f32| [0.0, 2.5].contains(&x).then_some(x);
    assert!(values.iter().map(fill).eq(decoded.iter().map(fill)));
}
