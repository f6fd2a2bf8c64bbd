// The range pass of a relative bound, and the grid that the encoding kernels make from its result.
#pragma once
#include "array/launch.cuh"
#include "array/tile.cuh"
#include "float.cuh"

namespace warpfuse {

// Integers that sort as the floats do, all above the 0 that scratch starts with.
WF_DEVICE u64 to_key(f64 value) {
  return to_signed(to_bits(value)) < 0 ? ~to_bits(value) : to_bits(value) | 1ull << 63;
}

WF_DEVICE f64 from_key(u64 key) { return to_float(key >> 63 ? key & ~(1ull << 63) : ~key); }

// Few blocks raise a key, and reading it first keeps the others from queueing for an atomic. A
// stale key from this multiprocessor's cache is a lower one, which only costs that atomic.
WF_DEVICE void raise_key(u64& key, f64 value) {
  if (to_key(value) > load_cached(&key)) atomicMax(&key, to_key(value));
}

// Kernel body: the least and the greatest finite value that is not the fill, into zeroed scratch.
template <class Spec>
WF_DEVICE void range(const Params& params, const Buffers& buffers) {
  using Word = typename Spec::Word;
  using Value = decltype(Spec::Grid::value_of(Word()));
  const u32 lane = lane_idx(), block_idx = own_block_idx();
  if (block_idx >= params.n_blocks) return;
  auto block = BlockOf<Spec>::at(params, buffers.values, block_idx);
  Word brick[32];
  Tile<Spec>::warp_load(block, buffers.is_aligned, stage_at<Spec>(warp_idx()), brick, lane);

  Value least = infinity<Value>(), greatest = -infinity<Value>();
  u32 valid = Spec::Shape::slots_within(block.extents, lane);
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    Value value = Spec::Grid::value_of(brick[slot]);
    bool is_fill = params.has_fill && brick[slot] == Word(params.fill_bits);
    if ((valid >> slot & 1) && is_finite(value) && !is_fill) {
      least = lesser(least, value);
      greatest = greater(greatest, value);
    }
  }
  least = warp_reduce(least, [](Value a, Value b) { return lesser(a, b); });
  greatest = warp_reduce(greatest, [](Value a, Value b) { return greater(a, b); });
  Scratch& scratch = scratch_of(buffers);
  if (lane < 2 && least <= greatest) {
    raise_key(lane == 0 ? scratch.max_key : scratch.negated_min_key, lane == 0 ? greatest : -least);
  }
}

// The twin of `Bound::resolve`.
WF_DEVICE f64 absolute_bound(const Params& params, const Buffers& buffers) {
  if (!params.is_relative) return params.bound;
  const Scratch& scratch = scratch_of(buffers);
  if (scratch.max_key == 0) return 0;
  constexpr f64 MAX = 1.7976931348623157e308;
  f64 span = lesser(add(from_key(scratch.max_key), from_key(scratch.negated_min_key)), MAX);
  u64 rounded = to_bits(magnitude(lesser(multiply(span, params.bound), MAX)));
  return to_float(rounded < 2 ? 0 : rounded - 2);
}

// What every encoding kernel keeps at the start of shared memory.
template <class Spec>
struct Quantiser {
  typename Spec::Grid grid;
  f64 bound;

  // The whole CTA calls it, once. It ends with a barrier.
  WF_DEVICE void cta_prepare(const Params& params, const Buffers& buffers) {
    if (threadIdx.x == 0) {
      bound = absolute_bound(params, buffers);
      grid = Spec::Grid::of(bound, typename Spec::Word(params.fill_bits));
    }
    __syncthreads();
  }
};

}  // namespace warpfuse
