// Comparisons of one input with another. `codegen` builds every kind of comparison from
// `exceeding`.
#pragma once
#include "query/numbers.cuh"

namespace warpfuse::column {

// What each side of a comparison is multiplied by, to bring both to the same unit.
struct Factors {
  u64 at[2];
};

// An integer times a factor below 2^63.
struct Product {
  i64 high;
  u64 low;

  WF_DEVICE bool operator>(const Product& other) const {
    return high != other.high ? high > other.high : low > other.low;
  }
};

template <class Number> WF_DEVICE Product product(u64 bits, u64 factor) {
  const u64 value = Number::widen(bits);
  const u64 borrowed = Number::IS_SIGNED ? sign_mask(value) & factor : 0;
  return {i64(__umul64hi(value, factor) - borrowed), value * factor};
}

// The mask of the rows in which `left` is the greater. NaN is greater than any number.
template <class Left, class Right, bool IS_SCALED, u32 N>
WF_DEVICE u32 exceeding(const Rows<N>& left, const Rows<N>& right, u64 left_factor,
                        u64 right_factor) {
  u32 mask = 0;
  WF_UNROLL for (u32 i = left.COUNT; i-- > 0;) {
    const u64 a = left.values[i], b = right.values[i];
    if constexpr (Left::IS_FLOAT || Right::IS_FLOAT) {
      f64 x = Left::to_f64(a), y = Right::to_f64(b);
      if constexpr (IS_SCALED) x = divide(x, f64(right_factor)), y = divide(y, f64(left_factor));
      mask = 2 * mask + (x > y || (x != x && y == y));
    } else if constexpr (!IS_SCALED && Left::IS_SIGNED == Right::IS_SIGNED &&
                         sizeof(typename Left::Word) == sizeof(typename Right::Word)) {
      mask = shift_in_greater(mask, Left::key(a) + 0u, Right::key(b) + 0u);
    } else {
      mask = 2 * mask + (product<Left>(a, left_factor) > product<Right>(b, right_factor));
    }
  }
  return mask;
}

}  // namespace warpfuse::column
