// The adaptive predictor policy. For each block it estimates, from four samples of each brick, what
// differences along each set of axes would cost, and takes the cheapest. `docs/format.md` has the
// rules.
#pragma once
#include "array/origin.cuh"
#include "array/predictors.cuh"

namespace warpfuse {

template <class Shape, bool IS_LOSSLESS_, bool IS_POINTWISE = false>
struct Adaptive {
  static constexpr bool IS_LOSSLESS = IS_LOSSLESS_;
  using Differences = Lorenzo<Shape, true>;
  static constexpr u32 ALL_AXES = Differences::ALL_AXES, N_SETS = ALL_AXES + 1;

  // The first pass takes differences along the cheapest set of axes. If that is only some of the
  // axes, the slots at position 0 of those have no predecessor, so a second pass takes their
  // differences along the other axes. If it is all of them and the block is smooth, a second pass
  // chooses again, for differences of the differences. One loop runs both, to keep the kernel quick
  // to compile.
  template <class Code>
  static WF_DEVICE u32 warp_forward(Code (&brick)[32], Code& anchor, bool counts, u32 lane) {
    u32 head = 0, axes = 0, slots = ALL_SLOTS;
    bool must_choose = true;
    anchor = 0;
    WF_NO_UNROLL for (u32 pass = 0; pass < 2; pass++) {
      bool is_smooth = false;
      if (must_choose) {
        Choice choice = warp_choose(brick, counts, pass == 0 ? AXIS_BONUS : 0,
                                    pass == 0 ? 0 : FIRST_ORDER_BONUS);
        if (pass == 0 &&
            (IS_LOSSLESS || (IS_POINTWISE && choice.cost + ORDER_MARGIN > choice.of_none))) {
          const u32 bits =
              Origin<Shape>::template warp_try<IS_LOSSLESS>(brick, anchor, choice.cost, counts);
          if (bits != 0) return bits;
        }
        axes = choice.axes;
        is_smooth = axes == ALL_AXES &&
                    (Shape::RANK == 1 || choice.dearest_axis >= choice.cost + SMOOTH_MARGIN);
        head |= axes << (pass == 0 ? HEAD_FIRST_AXES_SHIFT : HEAD_SECOND_AXES_SHIFT);
      }
      Differences::forward(brick, lane, axes, slots);
      must_choose = is_smooth;
      if (is_smooth) anchor += warp_take_anchor(brick, lane);
      else if (pass == 1 || is_none_or(ALL_AXES, axes)) break;
      else slots = face(axes, lane), axes ^= ALL_AXES;
    }
    anchor += warp_take_anchor(brick, lane);
    return head;
  }

  template <class Code>
  static WF_DEVICE bool warp_inverse(Code (&brick)[32], Code anchor, u32 head, u32 lane) {
    constexpr u32 AXES_MASK = 7;
    u32 first = head >> HEAD_FIRST_AXES_SHIFT & AXES_MASK;
    u32 second = head >> HEAD_SECOND_AXES_SHIFT & AXES_MASK;
    if (head & HEAD_ORIGIN) {
      Origin<Shape>::undo(brick, anchor, IS_LOSSLESS ? first : FROM_PEAK);
      return first <= (IS_LOSSLESS ? FROM_CENTRE : FROM_PEAK) && second == 0;
    }
    u32 others = first == 0 ? 0 : ALL_AXES & ~first;
    if (lane == 0) brick[0] = 0;
    WF_NO_UNROLL for (u32 pass = second != 0 ? 0 : others != 0 ? 1 : 2; pass < 3; pass++) {
      if (lane == 0 && pass != 0) brick[0] = anchor;
      u32 axes = pass == 0 ? second : pass == 1 ? others : first;
      Differences::inverse(brick, lane, axes, pass == 1 ? face(first, lane) : ALL_SLOTS);
    }
    return (first | second) <= ALL_AXES;
  }

 private:
  // The cheapest set of axes and its cost, then the greatest cost of a single axis, and the cost of
  // taking no differences.
  struct Choice {
    u32 axes, cost, dearest_axis, of_none;
  };

  // Whether `axes` is the empty set or `all`, in one comparison.
  static WF_DEVICE bool is_none_or(u32 all, u32 axes) { return axes - 1 >= all - 1; }

  // The lane's slots at position 0 of every one of `axes`.
  static WF_DEVICE u32 face(u32 axes, u32 lane) {
    return (axes & 1 ? Shape::AlongX::face(lane) : ALL_SLOTS) &
           (axes & 2 ? Shape::AlongY::face(lane) : ALL_SLOTS) &
           (axes & 4 ? Shape::AlongZ::face(lane) : ALL_SLOTS);
  }

  template <class Code>
  static WF_DEVICE Choice warp_choose(const Code (&brick)[32], bool counts, u32 axis_bonus,
                                      u32 empty_bonus) {
    Code totals[N_SETS] = {};
    WF_UNROLL for (u32 i = 0; i < 4; i++) add_sizes<0, 0>(brick, Samples<Shape>::slot(i), totals);

    // A cost fits 16 bits, so one warp sum adds up two. Each then gets its set of axes as three low
    // bits, so that `min` finds both the least cost and its set.
    u32 least = ~0u, dearest_axis = 0, of_none = 0;
    WF_UNROLL for (u32 pair = 0; pair < N_SETS; pair += 2) {
      u32 both = warp_sum(Samples<Shape>::cost_of(totals[pair], counts) |
                          Samples<Shape>::cost_of(totals[pair + 1], counts) << 16);
      WF_UNROLL for (u32 axes = pair; axes < pair + 2; axes++) {
        u32 n_axes = (axes & 1) + (axes >> 1 & 1) + (axes >> 2);
        u32 cost = (axes == pair ? both & 0xffff : both >> 16) -
                   (axes == 0 ? empty_bonus : n_axes * axis_bonus);
        least = min(least, 8 * cost + axes);
        if (n_axes == 0) of_none = cost;
        if (n_axes == 1) dearest_axis = max(dearest_axis, cost);
      }
    }
    return {least % 8, least / 8, dearest_axis, of_none};
  }

  template <u32 AXIS>
  static constexpr u32 STRIDE = AXIS == 0   ? 1
                                : AXIS == 1 ? Shape::Brick::X
                                            : Shape::Brick::Y * Shape::Brick::X;

  // A slot's wrapping difference along `AXES`, which the brick has room for.
  template <u32 AXES, class Code>
  static WF_DEVICE Code difference(const Code (&brick)[32], u32 slot) {
    if constexpr (AXES == 0) {
      return brick[slot];
    } else {
      constexpr u32 LAST = AXES >= 2 ? 1 : 0, REST = AXES ^ 1 << LAST;
      return difference<REST>(brick, slot) - difference<REST>(brick, slot - STRIDE<LAST>);
    }
  }

  // Adds the magnitude of a slot's difference to the total of each set of axes, from set number
  // `AXES` on. `LAST` is the highest axis in that set.
  template <u32 AXES, u32 LAST, class Code>
  static WF_DEVICE void add_sizes(const Code (&brick)[32], u32 slot, Code (&totals)[N_SETS]) {
    constexpr u32 REST = AXES & ~(1 << LAST);
    Code before = AXES == 0 ? 0 : difference<REST>(brick, slot - STRIDE<LAST>);
    totals[AXES] = add_distance(totals[AXES], difference<REST>(brick, slot), before);
    if constexpr (AXES != ALL_AXES) {
      add_sizes<AXES + 1, LAST + (AXES + 1 == 2 << LAST)>(brick, slot, totals);
    }
  }

  static WF_DEVICE u32 add_distance(u32 total, u32 a, u32 b) { return __sad(a, b, total); }
  static WF_DEVICE u64 add_distance(u64 total, u64 a, u64 b) {
    return total + (to_signed(a) > to_signed(b) ? a - b : b - a);
  }
};

}  // namespace warpfuse
