//! Which specs a bundle has kernels for.

use std::collections::HashSet;

use warpfuse_plan::{Bound, Coder, DType, Predictor, WarpFusionSpec};

/// One bound for each quantiser. A spec does not depend on a bound's amount, and a relative bound
/// uses the same kernels as an absolute one.
const BOUNDS: [Bound; 3] =
    [Bound::Lossless, Bound::Absolute(1.0), Bound::Pointwise { fraction: 0.5, absolute: 0.0 }];

/// The specs that a bundle has kernels for. They are every spec that a call can use if its only
/// option is a bound, the rest of the [defaults](WarpFusionSpec::defaults), and `more` with their
/// lossless forms. A transform in `more` adds every spec that `max` may choose for its type.
#[doc(hidden)]
pub fn bundled_specs(more: &[WarpFusionSpec]) -> Vec<WarpFusionSpec> {
    let plain = DType::ALL.iter().flat_map(|&dtype| without_options(dtype));
    let more = more.iter().flat_map(with_rivals).flat_map(|it| [it.clone(), it.lossless()]);
    let mut seen = HashSet::new();
    let all = plain.chain(WarpFusionSpec::defaults()).chain(more);
    all.filter(|spec| seen.insert(spec.clone())).collect()
}

/// The adaptive predictors, under each kind of bound that the type takes.
fn without_options(dtype: DType) -> impl Iterator<Item = WarpFusionSpec> {
    // Booleans and 8-bit floats are always kept exactly.
    let may_lose = dtype.is_float() || dtype.is_integer();
    let takes = move |bound: &Bound| bound.is_zero() || may_lose && bound.suits(dtype);
    BOUNDS.into_iter().filter(takes).flat_map(move |bound| {
        let adaptive = Predictor::BUILT_IN.iter().filter(|predictor| predictor.is_adaptive());
        adaptive.map(move |predictor| WarpFusionSpec::new(dtype, predictor.clone()).under(bound))
    })
}

/// For a transform, all that `max` may choose for its type. Any other spec stands alone.
fn with_rivals(spec: &WarpFusionSpec) -> Vec<WarpFusionSpec> {
    if !spec.predictor().is_transform() {
        return vec![spec.clone()];
    }
    let rivals = Predictor::BUILT_IN.iter().filter(|it| it.is_adaptive() || it.is_transform());
    rivals.map(|it| WarpFusionSpec::new(spec.dtype(), it.clone()).with_coder(Coder::Max)).collect()
}
