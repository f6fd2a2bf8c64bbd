//! A bundle has the specs that default calls use.

use std::collections::HashSet;

use warpfuse::{Bound, DType, Options, WarpFusionSpec};
use warpfuse_codegen::array::bundled_specs;

#[test]
fn a_bundle_has_the_specs_of_all_calls_with_only_a_bound_and_no_others_but_the_defaults() {
    let shapes: [&[usize]; 5] = [&[], &[1 << 20], &[512, 512], &[64, 64, 64], &[64, 64, 64, 3]];
    let bounds = [0.0, 1e-30, 1e-3, 0.5, 1e3].into_iter().flat_map(|amount| {
        let pointwise = |fraction, absolute| Bound::Pointwise { fraction, absolute };
        let (absolute, relative) = (Bound::Absolute(amount), Bound::Relative(amount));
        [Bound::Lossless, absolute, relative, pointwise(amount, 0.0), pointwise(1e-30, amount)]
    });
    let mut used = HashSet::from_iter(WarpFusionSpec::defaults());
    for options in bounds.map(Options::new) {
        for &dtype in DType::ALL {
            // A type refuses the bounds that do not suit it.
            let descriptors = shapes.iter().flat_map(|shape| options.descriptor(dtype, shape));
            used.extend(descriptors.map(|it| it.spec().clone().with_components(1).unwrap()));
        }
    }
    let bundled = HashSet::<_>::from_iter(bundled_specs(&[]));
    let strays = used.symmetric_difference(&bundled).map(WarpFusionSpec::to_string);
    assert_eq!(Vec::from_iter(strays), [""; 0]);
}
