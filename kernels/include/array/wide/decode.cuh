// Decodes the entropy code of an untrusted wide block, whose layout `encode.cuh` shows.
#pragma once
#include "array/wide/code.cuh"
#include "array/wide/keys.cuh"

namespace warpfuse::wide {

// One lane's stream of code words.
class SymbolReader {
 public:
  // A damaged stream is read at most this far past its start.
  static constexpr u32 MAX_WORDS = N_STEPS * 16 * MAX_CODE_BITS / 32 + 3;

  u32 bit;

  WF_DEVICE SymbolReader(const u32* words, u32 first_bit, const u8* table)
      : bit(first_bit), next(words + bit / 32 + 3), table(opaque_shared(table)) {
    high = next[-3], low = next[-2], ahead = next[-1];
  }

  // The table's entries for the next four symbols.
  WF_DEVICE u32 take_four() {
    u32 window = __funnelshift_l(low, high, bit), entries = 0;
    WF_UNROLL for (u32 byte = 0; byte < 4; byte++) {
      const u32 entry = table[window >> (32 - MAX_CODE_BITS)];
      window <<= entry % 16;
      entries = byte == 0 ? entry : multiply_add(entry, 1u << 8 * byte, entries);
    }
    const u32 old_bit = bit;
    bit = __dp4a(entries & LOW_NIBBLES, EACH_BYTE, bit);
    if ((bit ^ old_bit) & 32) high = low, low = ahead, ahead = *next++;
    return entries;
  }

 private:
  const u32* next;
  const u8* table;
  // The word that holds `bit`, and the next two. The last is loaded well before it is needed.
  u32 high, low, ahead;
};

// The whole warp calls it, with the block's `n_words` in `stage`, and shared memory for a `table`
// of `PrefixCode::N_PATTERNS` bytes. It calls `put_step(step, vector)` with each lane's values, and
// then `put(idx, bits)` for each patch. Returns whether the block is well formed.
template <class Bits, class Keys, class PutStep, class Put>
WF_DEVICE bool warp_decode_entropy(u32* stage, u32 n_words, u8* table, u32 lane, PutStep put_step,
                                   Put put) {
  using Bytes = typename Keys::Bytes;
  constexpr u32 LOW_BITS_MASK = 7, WIDTH_MASK = 15, LEAST_MASK = 0xfff;
  const u32 tail = warp_uniform(stage[n_words - 1]);
  const u32 stated_low = tail >> TAIL_LOW_BITS_SHIFT & LOW_BITS_MASK;
  const u32 width = tail >> TAIL_WIDTH_SHIFT & WIDTH_MASK;
  const u32 n_low = Keys::IS_FLOAT ? Keys::MIN_LOW : min(stated_low, Keys::MAX_LOW);
  const u32 base = tail & 0xff, streams_at = Keys::fields_end(n_low);
  if ((tail & TAIL_RESERVED) != 0 || stated_low != n_low || base + N_SYMBOLS > 256u >> n_low) {
    return false;
  }
  if (streams_at + width + 3 > n_words) return false;

  const u32 lengths_at = n_words - 3 - width;
  u32 n_bits = tail >> TAIL_LEAST_SHIFT & LEAST_MASK;
  WF_NO_UNROLL for (u32 plane = 0; plane < width; plane++) {
    n_bits += (stage[lengths_at + plane] >> lane & 1) << plane;
  }
  const u32 patches_at = streams_at + (warp_sum(n_bits) + 31) / 32;
  const PrefixCode code = PrefixCode::of_lengths(stage + n_words - 3, lane);
  if (patches_at > lengths_at || !code.warp_is_complete()) return false;

  // The table has an entry for each pattern. Its high nibble is the symbol less the base, modulo
  // 16, and its low nibble is the length of the code word.
  u8* own = table + code.warp_first_pattern(lane);
  WF_NO_UNROLL for (u32 i = lane / 16; i < code.n_patterns(); i += 2) {
    own[i] = u8((lane - base) << 4 | code.n_bits);
  }
  __syncwarp();

  const u32 first_bit = warp_exclusive_sum(n_bits, lane);
  const u32 least_keys = (base << n_low) * EACH_BYTE;
  SymbolReader reader(stage + streams_at, first_bit, table);
  // Two steps share the words of the widest field.
  WF_UNROLL_TWICE for (u32 step = 0; step < N_STEPS; step++) {
    Bytes keys;
    WF_UNROLL for (u32 i = 0; i < Keys::N_WORDS; i++) {
      // The fields replace the bits below the symbols.
      const u32 entries = reader.take_four();
      keys[i] =
          Keys::MIN_LOW == 4 ? entries : ((entries & ~LOW_NIBBLES) >> (4 - n_low)) + least_keys;
    }
    WF_UNROLL for (u32 n_joined = 2; n_joined <= 8; n_joined *= 2) {
      const u32 field_width = 8 / n_joined, to_bit = n_low & (field_width - 1);
      if ((n_low & field_width) == 0) continue;
      const Bytes joined =
          Bytes::in(stage + Keys::fields_end(n_low, field_width), step / n_joined, lane);
      WF_UNROLL for (u32 i = 0; i < Keys::N_WORDS; i++) {
        const u32 moved = joined[i] >> field_width * (step % n_joined) << to_bit;
        keys[i] = select_bits(((1 << field_width) - 1) * EACH_BYTE << to_bit, moved, keys[i]);
      }
    }
    put_step(step, Keys::join(keys, sizeof(Bits) == 2 ? Bytes::in(stage, step, lane) : keys));
  }

  // One lane puts the patches, in order, after the values that they replace.
  __syncwarp();
  bool is_valid = reader.bit == first_bit + n_bits;
  WF_NO_UNROLL for (u32 at = patches_at; at < lengths_at && lane == 0; at++) {
    const u32 idx = stage[at] & 0xffff;
    is_valid &= idx < 4 * WIDE_BLOCK_WORDS / sizeof(Bits);
    if (is_valid) put(idx, Bits(stage[at] >> 16));
  }
  return __all_sync(ALL_LANES, is_valid);
}

}  // namespace warpfuse::wide
