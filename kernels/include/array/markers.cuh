// Tells missing-data markers from valid values, given a survey, and so settles an array's extremes
// and its bound. It is the twin of `survey.rs` in `warpfuse-plan`, and `docs/format.md` has the
// rule.
#pragma once
#include "array/launch.cuh"
#include "float.cuh"

namespace warpfuse {

// Whether a value is one that is often used to mark missing data, such as −9999.
WF_DEVICE bool is_customary(f64 value) {
  constexpr u32 WHOLE_PARTS[] = CUSTOMARY_MARKERS;
  bool is_one = false;
  WF_UNROLL for (u32 whole : WHOLE_PARTS) {
    is_one |= magnitude(value) >= whole && magnitude(value) < whole + 1;
  }
  return is_one;
}

// One end of a finished survey. The survey holds the grid's keys, which sort as the values do.
template <class Grid>
struct SurveyedEnd {
  const u64* held;

  using Surveyed = typename Grid::Surveyed;

  // The stored bits of the value at `place`, which must exist. `sign` is −1 for the low end, which
  // holds negated values.
  WF_DEVICE typename Grid::Word bits(u32 place, f64 sign) const {
    f64 key = from_sortable(held[place]);
    if constexpr (!Grid::IS_FLOAT) key = inner_value(place);
    return Surveyed::bits_of(typename Surveyed::Key(add(multiply(key, sign), 0.0)));
  }

  // Values fall with `place`, and are −∞ where the array had too few.
  WF_DEVICE f64 value(u32 place) const {
    if (held[place] == 0) return -infinity<f64>();
    if constexpr (Grid::IS_FLOAT) return Surveyed::value_of(bits(place, 1));
    else return from_sortable(held[place]);
  }

  // The same, but the next f64 down if the value may be an integer that was rounded up.
  WF_DEVICE f64 inner_value(u32 place) const {
    const bool is_rounded =
        !Grid::IS_FLOAT && magnitude(value(place)) >= power_of_two<f64>(F64_MANTISSA_BITS + 1);
    return is_rounded ? from_sortable(held[place] - 1) : value(place);
  }

  // Whether the first `n` values are markers, given that the valid values then cover a range of
  // `span`.
  WF_DEVICE bool starts_with_markers(u32 n, f64 span, bool is_relative) const {
    if (n == 0) return true;
    const f64 size = magnitude(value(n - 1)), gap = add(value(n - 1), -value(n));
    bool has_customary = false;
    for (u32 place = 0; place < n; place++) has_customary |= is_customary(value(place));
    bool is_likely = gap > span;
    if (!is_relative && has_customary) is_likely |= gap >= MIN_DISTANCE;
    if (is_relative && !has_customary) {
      is_likely = span > 0 ? is_likely && size == 0 : size >= MIN_LONE_MARKER;
    }
    const bool is_sure = span > 0 && gap > multiply(f64(SURE_GAP), span);
    return is_sure || (is_likely && greater(size, gap) >= MIN_DISTANCE);
  }
};

// The twin of `Bound::resolve`.
WF_DEVICE f64 fraction_of(f64 span, f64 fraction) {
  constexpr f64 MAX = 1.7976931348623157e308;
  u64 rounded = to_bits(magnitude(lesser(multiply(lesser(span, MAX), fraction), MAX)));
  return to_float(rounded < 2 ? 0 : rounded - 2);
}

// Kernel body, for a single CTA: what the encoding kernels need, from the survey in scratch. Each
// lane of the first warp tries one count of markers at each end.
template <class Spec>
WF_DEVICE void settle(const Params& params, const Buffers& buffers, Share) {
  using Grid = typename Spec::Grid;
  if constexpr (Grid::TAKES_BOUND) {
    if (warp_idx() != 0) return;
    Scratch& scratch = scratch_of(buffers);
    const SurveyedEnd<Grid> low{scratch.low_end}, high{scratch.high_end};
    const u32 lane = lane_idx(), n_low = lane / SURVEY_DEPTH % SURVEY_DEPTH;
    const u32 n_high = lane % SURVEY_DEPTH;
    const f64 span = add(high.value(n_high), low.value(n_low));
    const bool is_possible = lane < SURVEY_DEPTH * SURVEY_DEPTH && span >= 0 &&
                             low.starts_with_markers(n_low, span, params.is_relative) &&
                             high.starts_with_markers(n_high, span, params.is_relative);
    // The most markers win, and of those the most at the low end.
    const u32 merit = is_possible ? 32 * (n_low + n_high + 1) + lane : 0;
    if (lane != warp_max(merit) % 32) return;
    const f64 range = is_possible ? add(high.inner_value(n_high), low.inner_value(n_low)) : -1;
    scratch.settled.bound = !params.is_relative ? params.settled.bound
                            : range >= 0        ? fraction_of(range, params.settled.bound)
                                                : 0;
    scratch.settled.extremes[0] = range >= 0 ? low.bits(n_low, -1) : 0;
    scratch.settled.extremes[1] = range >= 0 ? high.bits(n_high, 1) : 0;
  }
}

}  // namespace warpfuse
