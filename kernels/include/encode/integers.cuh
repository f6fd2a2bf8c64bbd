// The steps that turn a chunk's rows into integers with no holes. A *hole* is a row that is null,
// past the end, or an exception. `Chunk` in `warpfuse-cpu` is their twin.
#pragma once
#include "encode/lines.cuh"
#include "encode/load.cuh"
#include "query/numbers.cuh"

namespace warpfuse::column {

// Maps each value through `function(value, is_exact)`, which sets `is_exact` to false if it cannot
// represent the value. Such rows are added to `piece.inexact`.
template <class To, class From, class Function>
WF_DEVICE Lanes<To> convert(Piece& piece, const Lanes<From>& rows, Function function) {
  Lanes<To> converted;
  WF_UNROLL for (u32 i = 0; i < 32; i++) {
    bool is_exact = true;
    converted.at[i] = To(function(rows.at[i], is_exact));
    if (!is_exact) piece.inexact |= 1u << i;
  }
  return converted;
}

template <class Number, class Int>
WF_DEVICE void find_extremes(const Piece& piece, const Lanes<Int>& rows, Tally& tally) {
  const u32 holes = piece.holes_by_lane();
  typename Lanes<Int>::Word greatest = 0, complement = 0;
  WF_UNROLL for (u32 i = 0; i < 32; i++) {
    const decltype(greatest) key = Number::key(rows.at[i]);
    if (!(holes >> i & 1)) greatest = max(greatest, key), complement = max(complement, ~key);
  }
  if (__any_sync(ALL_LANES, ~holes)) {
    tally.meet(Tally::KEY, ~warp_max(complement), warp_max(greatest));
  }
}

// Turns the bits of each f64 into those of an f32. A value is inexact if it would lose a bit, or
// would be subnormal or too large as an f32.
WF_DEVICE Lanes<u32> narrow(const Stream&, Piece& piece, const Lanes<u64>& rows) {
  constexpr u32 N_DROPPED = F64_MANTISSA_BITS - F32_MANTISSA_BITS, REBIAS = F64_BIAS - F32_BIAS;
  return convert<u32>(piece, rows, [](u64 bits, bool& is_exact) {
    const u32 high = bits >> 32, exponent = high << 1 >> (F64_MANTISSA_BITS - 31);
    const u32 mantissa = u32(bits >> N_DROPPED) & ((1 << F32_MANTISSA_BITS) - 1);
    const bool is_zero = bits << 1 == 0;
    is_exact = (exponent - (REBIAS + 1) < F32_NOT_FINITE - 1 || exponent == F64_NOT_FINITE ||
                is_zero) && u32(bits) << (32 - N_DROPPED) == 0;
    return (high & SIGN<u32>) |
           (is_zero ? 0 : min(exponent - REBIAS, F32_NOT_FINITE) << F32_MANTISSA_BITS | mantissa);
  });
}

// Adding 1.5 times a power of two rounds a float to a whole number, which is then in the low bits.
template <class Int>
WF_DEVICE Lanes<Int> decimals(const Stream& stream, Piece& piece, const Lanes<Int>& rows) {
  using Float = decltype(to_float(Int()));
  constexpr Float LIMIT = u64(1) << (Floating<Int>::MANTISSA_BITS - 1), ROUNDER = 3 * LIMIT;
  const Float up = to_float(Int(stream.powers[0])), down = to_float(Int(stream.powers[1]));
  const Float back_up = to_float(Int(stream.powers[2]));
  const Float back_down = to_float(Int(stream.powers[3]));
  return convert<Int>(piece, rows, [&](Int bits, bool& is_exact) {
    const Float scaled = multiply(multiply(to_float(bits), up), down);
    const Float sum = warpfuse::add(scaled, ROUNDER);
    const Float back = multiply(multiply(warpfuse::add(sum, -ROUNDER), back_up), back_down);
    is_exact = magnitude(scaled) < LIMIT && to_bits(back) == bits;
    return to_bits(sum) - to_bits(ROUNDER);
  });
}

// The *left part* of each float, which is its bits above the `scalars[0]` of its *right part*. An
// f64's lies in its high word, so the low word is loaded only if another step needs it.
template <class Int>
WF_DEVICE Lanes<u16> left_parts(const Stream& stream, Piece& piece, const Lanes<Int>& rows) {
  constexpr u32 LOW_BITS = sizeof(Int) == 8 ? 32 : 0;
  const u32 shift = stream.scalars[0] - LOW_BITS;
  return convert<u16>(piece, rows, [&](Int bits, bool&) { return u32(bits >> LOW_BITS) >> shift; });
}

// Packs the right parts, with zeros for holes, straight into the frame.
template <class Int>
WF_DEVICE void store_right_parts(const Stream& stream, const Piece& piece, Lanes<Int>& rows) {
  const u32 width = stream.scalars[0], holes = piece.holes_by_lane();
  if (__any_sync(ALL_LANES, holes)) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] = holes >> i & 1 ? 0 : rows.at[i];
  }
  u32* lines = reinterpret_cast<u32*>(Stash<Int>::own().rows);
  pack_lines(rows, Int(0), width, lines);
  __syncwarp();
  Quad* to =
      global<Quad>(summary_of(stream).places[RIGHT_LINES] + u64(piece.idx) * width * LINE_BYTES);
  WF_UNROLL_TWICE for (u32 idx = lane_idx(); idx < LINE_QUADS * width; idx += 32) {
    to[idx] = laid_out<Int>(lines, width, idx);
  }
  __syncwarp();
}

template <bool IS_SIGNED, class Int>
WF_DEVICE Lanes<Int> divide(const Stream& stream, Piece& piece, const Lanes<Int>& rows) {
  const u32 shift = stream.division[0];
  const Int remainder = stream.remainder, inverse = stream.division[1], least = stream.division[2];
  const Int span = stream.division[3], low = (Int(1) << shift) - 1;
  return convert<Int>(piece, rows, [&](Int value, bool& is_exact) {
    const Int multiple = value - remainder;
    const Int quotient =
        (IS_SIGNED ? Int(to_signed(multiple) >> shift) : multiple >> shift) * inverse;
    is_exact = (multiple & low) == 0 && quotient - least <= span;
    return quotient;
  });
}

template <bool IS_SIGNED>
WF_DEVICE Lanes<u32> shorten(const Stream&, Piece& piece, const Lanes<u64>& rows) {
  return convert<u32>(piece, rows, [](u64 value, bool& is_exact) {
    is_exact = u32(value >> 32) == (IS_SIGNED ? u32(i32(value) >> 31) : 0);
    return value;
  });
}

// Records the exceptions. Then gives each hole the value before it, and those at the start the
// first value.
template <class Int>
WF_DEVICE void fill(const Stream& stream, Piece& piece, Lanes<Int>& rows, Tally& tally) {
  u32 holes = piece.absent;
  if (__any_sync(ALL_LANES, piece.inexact)) {
    const u32 exceptions = transposed(piece.inexact) & ~holes;
    const u32 count = list_rows(exceptions, global<u16>(stream.lists[1]) + piece.first_row());
    piece.record.counts += u64(count) << EXCEPTIONS_SHIFT;
    tally.add(Tally::EXCEPTIONS, count);
    holes |= exceptions;
  }
  const u32 with_holes = __ballot_sync(ALL_LANES, holes);
  const u32 with_values = __ballot_sync(ALL_LANES, ~holes);
  if (with_holes == 0) return;
  typename Lanes<Int>::Word carry = Int(stream.filler);
  if (with_values && __shfl_sync(ALL_LANES, holes, 0) & 1) {
    const u32 first = __ffs(with_values) - 1;
    carry =
        __shfl_sync(ALL_LANES, rows.pick(first), __ffs(~__shfl_sync(ALL_LANES, holes, first)) - 1);
  }
  WF_UNROLL for (u32 i = 0; i < 32; i++) {
    if (!(with_holes >> i & 1)) continue;
    if (i > 0) carry = __shfl_sync(ALL_LANES, rows.at[(i + 31) % 32], 31);
    const u32 so_far = ~__shfl_sync(ALL_LANES, holes, i) & low_bits(lane_idx() + 1);
    const auto latest = __shfl_sync(ALL_LANES, rows.at[i], (bit_width(so_far) + 31) % 32);
    rows.at[i] = so_far ? latest : carry;
  }
}

}  // namespace warpfuse::column
