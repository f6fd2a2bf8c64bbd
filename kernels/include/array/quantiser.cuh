// A grid, together with the values that must come back exactly: an array's extremes, the markers
// outside them, and its fills. Every encoding kernel keeps one at the start of shared memory.
#pragma once
#include "array/extremes.cuh"
#include "array/launch.cuh"

namespace warpfuse {

template <class Grid>
struct Quantiser {
  using Word = typename Grid::Word;
  using Key = typename Grid::Key;

  Grid grid;
  // The values that `Grid::encode_plain` can take, and that neither are nor decode to a fill.
  Interval<Key> plain;
  // `plain`, widened to include the extremes, if `encode_plain` can take their stand-ins. Otherwise
  // it is empty.
  Interval<Key> plain_or_extreme;
  // Whether `plain` is narrower than the grid's own, which is quicker to test.
  bool is_narrowed;
  bool has_extremes;
  Extremes<Grid> extremes;
  // What each extreme is quantised as: a value that decodes to it or beyond it.
  Word stand_in_for_least, stand_in_for_greatest;
  Settled settled;

  // The whole CTA calls it, once. It ends with a barrier.
  WF_DEVICE void cta_prepare(const Params& params, const Buffers& buffers) {
    if (threadIdx.x == 0) {
      settled = params.needs_survey ? scratch_of(buffers).settled : params.settled;
      if constexpr (Grid::IS_POINTWISE) grid = Grid::of(settled.bound, params.pointwise);
      else grid = Grid::of(settled.bound);
      const Interval<Key> widest = grid.plain_keys();
      plain = widest;
      has_extremes = params.has_extremes && !grid.is_exact();
      extremes = Extremes<Grid>::of(settled.extremes[0], settled.extremes[1]);
      WF_NO_UNROLL for (u32 i = 0; i < params.n_fills; i++) add_fill(Word(params.fills[i]));
      plain_or_extreme = {1, 0};
      if (has_extremes) add_extremes();
      is_narrowed = plain.first != widest.first || plain.last != widest.last;
    }
    __syncthreads();
  }

  // Whether a value is a marker or a fill.
  WF_DEVICE bool is_missing(const Params& params, Word bits) const {
    return is_outside(Grid::key_of(bits)) || is_fill(params, Grid::key_of(bits));
  }

  // What a value is quantised as, if there are extremes.
  WF_DEVICE Word stand_in(Word bits) const {
    const Key key = Grid::key_of(bits);
    if (Grid::IS_POINTWISE && key == 0) return bits;  // Each zero has a code of its own.
    return key == extremes.least ? stand_in_for_least
           : key == extremes.greatest ? stand_in_for_greatest : bits;
  }

  // Quantises any value, plain or not.
  WF_DEVICE Point<Word> encode(const Params& params, Word bits) const {
    const Key key = Grid::key_of(bits);
    Point<Word> point = grid.encode(has_extremes ? stand_in(bits) : bits);
    if constexpr (Grid::TAKES_BOUND) {
      if (has_extremes) point.decoded = extremes.clamp(point.decoded);
    }
    point.is_exception |= is_outside(key);
    if (params.n_fills != 0) {
      point.is_exception |= is_fill(params, key) || is_fill(params, Grid::key_of(point.decoded));
    }
    return point;
  }

 private:
  WF_DEVICE bool is_outside(Key key) const {
    return has_extremes && (key < extremes.least || key > extremes.greatest);
  }

  // An exact grid has no use for a fill of zero, which is its cheapest value.
  WF_DEVICE bool is_fill(const Params& params, Key key) const {
    return is_declared_fill<Grid>(params, key) && (key != 0 || !grid.is_exact());
  }

  WF_DEVICE void add_extremes() {
    const Word least = Word(settled.extremes[0]), greatest = Word(settled.extremes[1]);
    const Point<Word> low = grid.encode(least), high = grid.encode(greatest);
    const Interval<Key> decoded{Grid::key_of(low.decoded), Grid::key_of(high.decoded)};
    const bool is_low_inside = decoded.first > extremes.least && !low.is_exception;
    const bool is_high_inside = decoded.last < extremes.greatest && !high.is_exception;
    stand_in_for_least = is_low_inside ? grid.decode_any(low.code - 1) : least;
    stand_in_for_greatest = is_high_inside ? grid.decode_any(high.code + 1) : greatest;
    if (plain.contains(Grid::key_of(stand_in_for_least)) &&
        plain.contains(Grid::key_of(stand_in_for_greatest))) {
      plain_or_extreme = plain.within({extremes.least, extremes.greatest});
    }
    plain = plain.within(decoded).within({extremes.least, extremes.greatest});
  }

  // A fill cuts the plain interval in two. The part nearer zero stays, or the positive one.
  WF_DEVICE void add_fill(Word bits) {
    const Key key = Grid::key_of(bits);
    if (is_outside(key) || (key == 0 && grid.is_exact())) return;
    const Point<Word> point = grid.encode(key == 0 ? 0 : bits);
    const bool is_above = Grid::key_of(point.decoded) > 0;
    const Key beside = Grid::key_of(grid.decode_any(is_above ? point.code - 1 : point.code + 1));
    plain = plain.within({is_above ? plain.first : beside, is_above ? beside : plain.last});
  }
};

}  // namespace warpfuse
