use warpfuse_plan::{BlockShape, DType, ExternalPredictor, Predictor, WarpFusionSpec};

use crate::assert_refused;

#[test]
fn only_lines_take_fewer_elems_per_lane() {
    let allowed = |predictor| {
        let spec = WarpFusionSpec::new(DType::F32, predictor);
        Vec::from_iter((0..600).filter(|&n| spec.clone().with_elems_per_lane(n).is_ok()))
    };
    assert_eq!(allowed(Predictor::None), [1, 2, 4, 8, 16, 32]);
    assert_eq!(allowed(Predictor::Lorenzo1D), [1, 2, 4, 8, 16, 32]);
    assert_eq!(allowed(Predictor::Lorenzo2D), [32]);
    assert_eq!(allowed(Predictor::Lorenzo3D), [32]);
}

#[test]
fn text_gives_back_the_spec() {
    for spec in WarpFusionSpec::defaults() {
        let spec = spec.clone().with_elems_per_lane(4).unwrap_or(spec);
        assert_eq!(spec.to_string().parse(), Ok(spec));
    }
    assert_eq!("F64/Lorenzo2D".parse(), Ok(WarpFusionSpec::new(DType::F64, Predictor::Lorenzo2D)));
}

#[test]
fn bad_text_names_its_fault() {
    for (text, cause) in [
        ("", "is not a spec"),
        ("f32", "is not a spec"),
        ("f32/none/fast/-1", "is not a spec"),
        ("f32/none/fast/8/8", "is not a spec"),
        ("f8/none", "unknown type 'f8': choose from f32, f64"),
        ("f32/lorenzo4d", "unknown predictor 'lorenzo4d'"),
        ("f32/none/slow", "unknown coder 'slow'"),
        ("f32/none/fast/3", "elems_per_lane is 3"),
        ("f32/lorenzo2d/fast/16", "lorenzo2d needs 32"),
    ] {
        assert_refused(text.parse::<WarpFusionSpec>(), cause);
    }
}

#[test]
fn an_external_name_is_short_and_plain() {
    let named = |name: &str| ExternalPredictor::new(name, 0, BlockShape::Line);
    for name in ["a", "Az09._-", &"x".repeat(64)] {
        assert_eq!(named(name).unwrap().name(), name);
    }
    for name in ["", "a b", "a/b", "a\0", "é", &"x".repeat(65)] {
        assert_refused(named(name), "is not 1 to 64 letters");
    }
}
