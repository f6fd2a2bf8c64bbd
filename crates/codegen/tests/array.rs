//! The source that is generated for the array codec.

use warpfuse_codegen::array::{Kernel, source};
use warpfuse_plan::{BlockShape, DType, ExternalPredictor, Predictor, WarpFusionSpec};

#[test]
fn default_and_other_specs() {
    let others = [
        "f32/lorenzo1d/fast/2",
        "f32/adaptive3d/tight",
        "u8/adaptive2d",
        "i64/none",
        "f32/adaptive1d/lossless",
        "f8_e4m3/adaptive2d/tight/lossless",
        "f16/adaptive1d/pointwise",
        "i32/adaptive1d/integer",
        "f32/transform3d",
        "f64/transform2d",
    ];
    // A lossless spec differs from another only in the names of its policies.
    let defaults = WarpFusionSpec::defaults().filter(|spec| !spec.is_lossless());
    for spec in defaults.chain(others.map(|text| text.parse().unwrap())) {
        let text = source(&spec, &Kernel::ALL, None).unwrap().text;
        insta::assert_snapshot!(spec.to_string().replace('/', "_"), text);
    }
}

#[test]
fn definitions_shared_with_the_host() {
    let headers = source(&"f32/none".parse().unwrap(), &[], None).unwrap().headers;
    let (_, abi) = headers.iter().find(|(name, _)| *name == "array/abi.cuh").unwrap();
    insta::assert_snapshot!(abi);
}

#[test]
fn an_external_predictor_brings_its_policy_but_not_its_name() {
    let id = ExternalPredictor::new("distinctive", 3, BlockShape::Square).unwrap();
    let spec = WarpFusionSpec::new(DType::F32, Predictor::External(id));
    assert!(source(&spec, &[Kernel::Decompress], None).is_err());

    let source = source(&spec, &[Kernel::Decompress], Some("struct Predictor;")).unwrap();
    assert!(source.headers.iter().any(|(_, text)| *text == "struct Predictor;"));
    assert!(!source.text.contains("distinctive"));
    insta::assert_snapshot!(source.text);
}
