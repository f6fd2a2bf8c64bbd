// What a block holds: the range of its ordinary values, and the exceptions, which must keep their
// bits.
#pragma once
#include "array/transform/scale.cuh"
#include "array/transform/values.cuh"

namespace warpfuse::transform {

template <class Grid>
struct Contents {
  using Bits = typename Grid::Bits;
  using Word = typename Grid::Word;
  using Real = typename Reals<Grid>::Real;

  u32 present = ~0u;  // The thread's slots that are not padding.
  u32 known = ~0u;    // Those of them that are not exceptions.
  Interval<Real> range;  // Of all known values; empty if there are none.
  bool is_plain;         // Whether every thread knows all its slots.
  bool has_exceptions = false;

  // The whole CTA calls it, and it has a barrier. It assumes that all values are known. If that
  // proves wrong, `is_plain` is false, and `find_exceptions` must be called.
  WF_DEVICE Contents(Team& team, const Setup<Grid>& setup, const Bits (&values)[32]) {
    find_range(team, values);
    is_plain = setup.ordinary.contains(range.first) && setup.ordinary.contains(range.last) &&
               !setup.has_exact_in(range, setup.n_exact);
  }

  // The whole CTA calls it, if the block was not plain after all.
  WF_DEVICE void find_exceptions(Team& team, const Setup<Grid>& setup,
                                 const Block<Shape, Bits>& block, const Bits (&values)[32]) {
    present = Values<Bits>::present(block, team.thread);
    known = slots_whose_value(values, [&](Real value) { return setup.ordinary.contains(value); });
    WF_NO_UNROLL for (u32 i = 0; i < setup.n_exact; i++) {
      known &= ~slots_whose_value(values, [&](Real value) { return value == setup.exact[i]; });
    }
    find_range(team, values);
    has_exceptions = team.greatest(present & ~known, 0u).first != 0;
  }

  // A bit for each slot whose value passes.
  template <class Passes>
  static WF_DEVICE u32 slots_whose_value(const Bits (&values)[32], Passes passes) {
    return slots_where(values, [&](Bits bits) { return passes(Reals<Grid>::widen(bits)); });
  }

  WF_DEVICE bool has_range() const { return range.first <= range.last; }

  WF_DEVICE Real middle() const {
    return multiply_add(add(range.last, -range.first), Real(0.5), range.first);
  }

  // The whole CTA finds whether one value can stand for all of the block's.
  WF_DEVICE bool find_one_value(Team& team, const Setup<Grid>& setup, const Bits (&values)[32],
                                Bits& one) const {
    if (!is_plain && !has_range()) {
      Word greatest = 0, least = ~Word(0);
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        if (!(present >> slot & 1)) continue;
        greatest = max(greatest, Word(values[slot]));
        least = min(least, Word(values[slot]));
      }
      const auto ends = team.greatest(greatest, Word(~least));
      one = Bits(ends.first);
      return ends.first == Word(~ends.second);
    }
    const bool is_wide = add(range.last, -range.first) > add(setup.bound, setup.bound);
    if (WF_LIKELY(has_exceptions || is_wide)) return false;
    auto serves = [&](Real candidate) {
      one = setup.narrow(candidate);
      return setup.allows(range.first, setup.widen(one)) &&
             setup.allows(range.last, setup.widen(one));
    };
    return serves(setup.zero()) || serves(setup.is_extreme(range.first)  ? range.first
                                          : setup.is_extreme(range.last) ? range.last
                                                                         : middle());
  }

 private:
  // Finds the range of the known values. It compares their bits as integers, so that a NaN becomes
  // an end of the range and fails the test for a plain block. Some devices also compare three
  // integers in one instruction.
  WF_DEVICE void find_range(Team& team, const Bits (&values)[32]) {
    auto positive = to_signed(to_bits(Real(-0.0)));
    Word negative = 0, smallest = ~Word(0);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (!(known >> slot & 1)) continue;
      const Word bits = to_bits(Reals<Grid>::widen(values[slot]));
      positive = max(positive, to_signed(bits));
      negative = max(negative, bits);
      smallest = min(smallest, bits);
    }
    Real least = to_float(to_signed(negative) < 0 ? negative : smallest);
    Real greatest = to_float(positive >= 0 ? Word(positive) : smallest);
    if (known == 0) least = infinity<Real>(), greatest = -infinity<Real>();
    const auto ends = team.greatest(Word(~to_sortable(least)), to_sortable(greatest));
    // Adding 0 turns −0 into 0.
    range = {add(from_sortable(Word(~ends.first)), Real(0)),
             add(from_sortable(ends.second), Real(0))};
  }
};

}  // namespace warpfuse::transform
