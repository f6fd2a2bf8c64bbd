// Makes the entropy code of a whole wide block. The whole warp calls every function.
//
//   | rests | fields of low bits | 32 streams | patches | their lengths |
//   | code lengths: 2 words | tail |
//
// A value's *symbol* is the four bits of its key above the low ones. The bits above those follow
// from the block's *base*, but for the few floats that are far below its peak, which are *patched*.
#pragma once
#include "array/wide/code.cuh"
#include "array/wide/evidence.cuh"

namespace warpfuse::wide {

template <class Shape, class Bits, class Keys>
class EntropyEncoder {
  using Whole = typename Shape::Block;
  using Values = Vectors<Shape, Bits>;
  using Bytes = typename Keys::Bytes;
  static constexpr u32 N_KEY_WORDS = N_STEPS * Keys::N_WORDS;

 public:
  // The block's size, or at least a raw block's if it has no entropy code.
  u32 n_words = WIDE_BLOCK_WORDS;
  // Whether there is no need to try the parts as well.
  bool is_sure = false;

  // Measures the block, and writes what needs no code to `stage`.
  WF_DEVICE EntropyEncoder(const typename Values::Block& block, bool is_aligned, u32* stage,
                           u32 lane)
      : stage(stage), lane(lane) {
    Bytes keys[N_STEPS], rests[N_STEPS];
    load(block, is_aligned, keys, rests);
    const Evidence evidence = Evidence::warp_of<Whole, Keys>(keys, rests);
    if (evidence.is_ordered) return;
    const u32 patched_steps = choose_window(keys);
    if (warp_sum(count_ones(patched_steps)) > MAX_PATCHED_VECTORS) return;

    WF_UNROLL for (u32 step = 0; step < N_STEPS; step++) {
      if (sizeof(Bits) == 2) Bytes::in(stage, step, lane) = rests[step];
    }
    write_field<4>(keys), write_field<2>(keys), write_field<1>(keys);
    take_symbols(keys);
    if (!choose_code()) return;

    patches_at = Keys::fields_end(n_low()) + (warp_sum(n_stream_bits) + 31) / 32;
    least_bits = ~warp_max(~n_stream_bits);
    width = bit_width(warp_max(n_stream_bits) - least_bits);
    const u32 n_patches = write_patches(block, patched_steps);
    n_words = patches_at + n_patches + width + 3;
    // A symbol of one bit may well be worth less.
    is_sure = evidence.is_noise && n_patches <= MAX_SURE_PATCHES &&
              __all_sync(ALL_LANES, code.n_bits != 1);
  }

  // Completes a block that is smaller than a raw one.
  WF_DEVICE void write() const {
    write_stream();
    u32* lengths = stage + (n_words - 3 - width);
    WF_NO_UNROLL for (u32 plane = 0; plane < width; plane++) {
      const u32 mask = __ballot_sync(ALL_LANES, (n_stream_bits - least_bits) >> plane & 1);
      if (lane == 0) lengths[plane] = mask;
    }
    const u32 low = code.warp_lengths(0, lane), high = code.warp_lengths(1, lane);
    const u32 tail = TAIL_CODED | least_bits << TAIL_LEAST_SHIFT | width << TAIL_WIDTH_SHIFT |
                     n_low() << TAIL_LOW_BITS_SHIFT | base;
    if (lane < 3) lengths[width + lane] = lane == 0 ? low : lane == 1 ? high : tail;
  }

 private:
  WF_DEVICE u32 n_low() const { return Keys::IS_FLOAT ? Keys::MIN_LOW : chosen_low; }

  WF_DEVICE void load(const typename Values::Block& block, bool is_aligned, Bytes (&keys)[N_STEPS],
                      Bytes (&rests)[N_STEPS]) const {
    Vector vectors[N_STEPS];
    if (WF_LIKELY(is_aligned)) {
      WF_UNROLL for (u32 step = 0; step < N_STEPS; step++) {
        vectors[step] = Values::load(block, step, lane);
      }
    } else {
      Values::warp_stage(block, false, stage, lane);
      WF_UNROLL for (u32 step = 0; step < N_STEPS; step++) {
        vectors[step] = Vector::in(stage, step, lane);
      }
      __syncwarp();
    }
    WF_UNROLL for (u32 step = 0; step < N_STEPS; step++) {
      Keys::split(vectors[step], keys[step], rests[step]);
    }
  }

  // The greatest key in `n` vectors, or with `IS_FLIPPED` 255 less the least. It compares 16-bit
  // halves, with each key in turn as the high byte of one.
  template <bool IS_FLIPPED>
  static WF_DEVICE u32 greatest_key(const Bytes* keys, u32 n) {
    u32 halves = IS_FLIPPED ? ~0u : 0;
    WF_UNROLL for (u32 i = 0; i < n * Keys::N_WORDS; i++) {
      const u32 word = keys[i / Keys::N_WORDS][i % Keys::N_WORDS];
      halves = IS_FLIPPED ? __vminu2(halves, __vminu2(word, word << 8))
                          : __vmaxu2(halves, __vmaxu2(word, word << 8));
    }
    halves = IS_FLIPPED ? ~halves : halves;
    return max(halves, halves << 16) >> 24;
  }

  // Chooses the base and the number of low bits. Returns the steps in which this lane has patches.
  WF_DEVICE u32 choose_window(const Bytes (&keys)[N_STEPS]) {
    if (Keys::MIN_LOW == 4) return 0;
    const u32 greatest = warp_max(greatest_key<false>(keys, N_STEPS));
    if constexpr (!Keys::IS_FLOAT) {
      const u32 least = 255 - warp_max(greatest_key<true>(keys, N_STEPS));
      WF_UNROLL for (u32 n = 0; n < 4; n++) {
        chosen_low += (greatest >> n) - (least >> n) > LAST_SYMBOL;
      }
    }
    base = max(greatest >> n_low(), LAST_SYMBOL) - LAST_SYMBOL;
    u32 steps = 0;
    WF_UNROLL for (u32 step = 0; step < N_STEPS && Keys::IS_FLOAT; step++) {
      if (255 - greatest_key<true>(keys + step, 1) < base << n_low()) steps |= 1 << step;
    }
    return steps;
  }

  // Each byte of a field holds bits of the keys at one place in 8 / WIDTH steps.
  template <u32 WIDTH>
  WF_DEVICE void write_field(const Bytes (&keys)[N_STEPS]) const {
    constexpr u32 N_JOINED = 8 / WIDTH, MASK = ((1 << WIDTH) - 1) * EACH_BYTE;
    if ((n_low() & WIDTH) == 0) return;
    const u32 from_bit = n_low() & (WIDTH - 1);
    WF_UNROLL for (u32 row = 0; row < N_STEPS / N_JOINED; row++) {
      Bytes joined;
      WF_UNROLL for (u32 i = 0; i < Keys::N_WORDS; i++) {
        joined[i] = keys[row * N_JOINED][i] >> from_bit;
        WF_UNROLL for (u32 j = 1; j < N_JOINED; j++) {
          const u32 moved = keys[row * N_JOINED + j][i] >> from_bit << WIDTH * j;
          joined[i] = select_bits(MASK << WIDTH * j, moved, joined[i]);
        }
      }
      Bytes::in(stage + Keys::fields_end(n_low(), WIDTH), row, lane) = joined;
    }
  }

  // Two words of keys give their symbols to the low and the high nibbles of one.
  WF_DEVICE void take_symbols(const Bytes (&keys)[N_STEPS]) {
    WF_UNROLL for (u32 i = 0; i < N_KEY_WORDS; i += 2) {
      const Bytes& pair = keys[i / Keys::N_WORDS];
      symbols[i / 2] = select_bits(LOW_NIBBLES, pair[i % Keys::N_WORDS] >> n_low(),
                                   pair[i % Keys::N_WORDS + 1] << (4 - n_low()));
    }
  }

  // Counts this lane's symbols, two to a word. 32 at a time are turned into four bit planes, in
  // which each symbol is one conjunction.
  WF_DEVICE void count_symbols(u32 (&counts)[8]) const {
    constexpr u32 EVEN_PAIRS = 0x33333333, EVEN_BITS = 0x55555555;
    auto swap = [](u32& a, u32& b, u32 distance, u32 keep) {
      const u32 old_a = a;
      a = select_bits(keep, a, b << distance);
      b = select_bits(keep, old_a >> distance, b);
    };
    WF_UNROLL for (u32 first = 0; first < N_KEY_WORDS / 2; first += 4) {
      u32 planes[4] = {symbols[first], symbols[first + 1], symbols[first + 2], symbols[first + 3]};
      WF_UNROLL for (u32 i = 0; i < 2; i++) swap(planes[i], planes[i + 2], 2, EVEN_PAIRS);
      WF_UNROLL for (u32 i = 0; i < 4; i += 2) swap(planes[i], planes[i + 1], 1, EVEN_BITS);
      WF_UNROLL for (u32 symbol = 0; symbol < N_SYMBOLS; symbol++) {
        auto plane = [&](u32 bit) { return symbol >> bit & 1 ? planes[bit] : ~planes[bit]; };
        const u32 matches = (plane(0) & plane(1)) & plane(2) & plane(3);
        counts[symbol / 2] += count_ones(matches) << 16 * (symbol % 2);
      }
    }
  }

  // Returns false if there is only one symbol.
  WF_DEVICE bool choose_code() {
    u32 counts[8] = {}, pair = 0;
    count_symbols(counts);
    WF_UNROLL for (u32 i = 0; i < 8; i++) {
      const u32 total = warp_sum(counts[i]);
      if (lane / 2 % 8 == i) pair = total;
    }
    const u32 count = pair >> 16 * (lane % 2) & 0xffff;
    if (__any_sync(ALL_LANES, count == Whole::SIZE)) return false;
    code = PrefixCode::warp_for_counts<Whole::SIZE>(count, lane);
    // Each word of `counts` has two counts, and `lengths` has their two lengths the other way
    // round. So the high half of the product is the sum of each count times its length.
    const u32 lengths = code.n_bits << 16 | __shfl_xor_sync(ALL_LANES, code.n_bits, 1);
    u32 sums = 0;
    WF_UNROLL for (u32 i = 0; i < 8; i++) {
      sums += counts[i] * __shfl_sync(ALL_LANES, lengths, 2 * i);
    }
    n_stream_bits = sums >> 16;
    return true;
  }

  // Writes the patches, and returns their number. The registers no longer hold whole values, so the
  // warp loads again each vector that has a patch.
  WF_DEVICE u32 write_patches(const typename Values::Block& block, u32 own_steps) const {
    u32 n_patches = 0;
    if constexpr (Keys::IS_FLOAT && Keys::MIN_LOW < 4) {
      WF_NO_UNROLL for (u32 steps = warp_or(own_steps); steps != 0; steps &= steps - 1) {
        const u32 step = __ffs(steps) - 1;
        u32 owners = __ballot_sync(ALL_LANES, own_steps >> step & 1);
        WF_NO_UNROLL for (; owners != 0; owners &= owners - 1) {
          const u32 idx = (32 * step + __ffs(owners) - 1) * Values::LEN + lane % Values::LEN;
          const Bits bits = block[Whole::position(idx)];
          const bool is_patch = lane < Values::LEN && Keys::key_of(bits) >> n_low() < base;
          const u32 patches = __ballot_sync(ALL_LANES, is_patch);
          const u32 at = patches_at + n_patches + rank_in(patches, lane);
          if (is_patch && at < WIDE_BLOCK_WORDS) stage[at] = u32(bits) << 16 | idx;
          n_patches += count_ones(patches);
        }
      }
    }
    return n_patches;
  }

  // Streams lie end to end, so two lanes may share a word. Each lane first writes the words that
  // end within its stream. Then it ORs its last bits into the next word, which the next lane has
  // written by then, because every stream has at least 32 bits.
  WF_DEVICE void write_stream() const {
    // The code word is at the top and its length at the bottom, so one funnel shift appends it.
    const u32 entry = code.warp_first_pattern(lane) << (32 - MAX_CODE_BITS) | code.n_bits;
    u32 bit = warp_exclusive_sum(n_stream_bits, lane), latest = 0;
    u32* next = stage + Keys::fields_end(n_low()) + bit / 32;
    WF_UNROLL for (u32 i = 0; i < N_KEY_WORDS; i++) {
      const u32 before = latest, old_bit = bit;
      WF_UNROLL for (u32 byte = 0; byte < 4; byte++) {
        const u32 found = __shfl_sync(ALL_LANES, entry, symbols[i / 2] >> (8 * byte + 4 * (i % 2)));
        latest = __funnelshift_l(found, latest, found);
        bit += found;
      }
      if ((bit ^ old_bit) & 32) {
        *next++ = __funnelshift_r(latest, __funnelshift_l(before, 0, bit - old_bit), bit);
      }
    }
    __syncwarp();
    if (bit % 32 != 0) *next = (lane == 31 ? 0 : *next) | latest << (32 - bit % 32);
  }

  u32* const stage;
  const u32 lane;

  u32 symbols[N_KEY_WORDS / 2];
  PrefixCode code;
  u32 base = 0, chosen_low = 0;
  u32 n_stream_bits, least_bits, width, patches_at;
};

}  // namespace warpfuse::wide
