// The sinks that copy the token of each code. The whole warp calls every function here.
#pragma once
#include "column/tables.cuh"

namespace warpfuse::column {

// Where a warp writes the tokens of one chunk. All of these are addresses.
struct TokenWriter {
  // The bytes that the chunk must write. No other is touched.
  u64 from, to;
  // Where the bytes in `staged` go, or the next token if there are none.
  u64 at;
  // The warp's shared memory, and how many bytes wait at its start.
  u32* staged;
  u32 n_staged;
  // The last staged bytes, if they end part way through a word.
  u32 partial;

  // Padded tokens are gathered in shared memory, at the alignment that they will have.
  WF_DEVICE void align() {
    n_staged = at % 16;
    at -= n_staged;
  }

  // Appends the tokens of one strip, which are padded to WORDS words.
  template <u32 WORDS> WF_DEVICE void add_padded(const TokenTable& table, const u32 (&codes)[4]) {
    using Token = Vector<u32, WORDS>;
    const Token* padded = global<const Token>(table.padded);
    const u8* all_lengths = reinterpret_cast<const u8*>(padded + table.n_tokens + 1);
    Token tokens[4];
    u32 lengths[4], mine = 0;
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      tokens[j] = padded[codes[j]];
      mine += lengths[j] = all_lengths[codes[j]];
    }
    u32 end = warp_sum_before(mine) + mine;

    // A lane stores each word that its tokens complete, with zeros for the bytes of earlier lanes.
    // Those lanes add their bytes afterwards.
    u32 place = n_staged + end - mine, carry = lane_idx() == 0 ? partial : 0;
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      const u32 shift = place * 8, n_bytes = place % 4 + lengths[j];
      u32* words = staged + place / 4;
      carry |= __funnelshift_l(0, tokens[j].at[0], shift);
      WF_UNROLL for (u32 k = 0; k < WORDS; k++) {
        const u32 next = k + 1 < WORDS ? tokens[j].at[(k + 1) % WORDS] : 0;
        if (n_bytes >= 4 * (k + 1)) {
          words[k] = carry;
          carry = __funnelshift_l(tokens[j].at[k], next, shift);
        }
      }
      place += lengths[j];
    }
    if (lane_idx() == 31) staged[place / 4] = carry;
    __syncwarp();
    if (lane_idx() != 31 && carry != 0) atomicOr(&staged[place / 4], carry);
    __syncwarp();
    flush(__shfl_sync(ALL_LANES, place, 31));
  }

  // Writes the whole vectors among `n_bytes` that are staged, and moves the rest to the start.
  WF_DEVICE void flush(u32 n_bytes) {
    const u32 n_vectors = n_bytes / 16;
    const bool is_all_wanted = from <= at && at + 16 * n_vectors <= to;
    WF_NO_UNROLL for (u32 idx = lane_idx(); idx < n_vectors; idx += 32) {
      const u64 address = at + 16 * idx;
      if (is_all_wanted || (from <= address && address + 16 <= to)) {
        *global<Vector<u32, 4>>(address) = reinterpret_cast<const Vector<u32, 4>*>(staged)[idx];
      }
    }
    if (!is_all_wanted) {
      // Half of the warp takes the vector that `from` cuts, and half the one that `to` cuts.
      const u64 cut = lane_idx() < 16 ? from : to, address = cut / 16 * 16 + lane_idx() % 16;
      const bool is_second = lane_idx() >= 16 && from % 16 != 0 && from / 16 == to / 16;
      const bool is_wanted = cut % 16 != 0 && from <= address && address < to && !is_second;
      if (is_wanted && address - at < 16 * n_vectors) *global<u8>(address) = staged_byte(address);
    }
    const u32 moved = staged[4 * n_vectors + lane_idx() % 4];
    partial = staged[n_bytes / 4];
    __syncwarp();
    if (lane_idx() < 4) staged[lane_idx()] = moved;
    __syncwarp();
    at += 16 * n_vectors;
    n_staged = n_bytes % 16;
  }

  // Appends the tokens of one strip, which have any lengths. Each lane makes eight bytes at a time,
  // from whichever tokens lie there.
  WF_DEVICE void add_long(const TokenTable& table, const u32 (&codes)[4]) {
    u64* ends = reinterpret_cast<u64*>(staged);
    // For each token, what to add to the address of a byte in the output to get its address in the
    // table.
    u64* moves = ends + STRIP_ROWS;
    Place places[4];
    u64 mine = 0;
    WF_UNROLL for (u32 j = 0; j < 4; j++) mine += (places[j] = place_of(table, codes[j])).length;
    u64 end = at + warp_exclusive_sum(mine, lane_idx());
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      moves[4 * lane_idx() + j] = places[j].address - end;
      ends[4 * lane_idx() + j] = end += places[j].length;
    }
    __syncwarp();

    const u64 first = max(at, from);
    at = ends[STRIP_ROWS - 1];
    const u64 last = min(at, to);
    WF_NO_UNROLL for (u64 word = first / 8 * 8 + 8 * lane_idx(); word < last; word += 8 * 32) {
      u32 row = 0;
      WF_UNROLL for (u32 step = STRIP_ROWS / 2; step > 0; step /= 2) {
        if (ends[row + step - 1] <= word) row += step;
      }
      const bool is_whole = first <= word && word + 8 <= last;
      u64 bytes = 0, row_end = ends[row], move = moves[row];
      WF_UNROLL for (u32 k = 0; k < 8; k++) {
        if (!is_whole && (word + k < first || word + k >= last)) continue;
        for (; row_end <= word + k; move = moves[row]) row_end = ends[++row];
        const u8 byte = *global<const u8>(word + k + move);
        bytes |= u64(byte) << 8 * k;
        if (!is_whole) *global<u8>(word + k) = byte;
      }
      if (is_whole) *global<u64>(word) = bytes;
    }
    __syncwarp();
  }

  // Writes what is still staged, and then zeros if the tokens fell short.
  WF_DEVICE void finish() {
    WF_NO_UNROLL for (u64 address = max(at, from) + lane_idx(); address < to; address += 32) {
      *global<u8>(address) = address - at < n_staged ? staged_byte(address) : 0;
    }
    __syncwarp();
  }

  WF_DEVICE u8 staged_byte(u64 address) const {
    return reinterpret_cast<const u8*>(staged)[address - at];
  }
};

}  // namespace warpfuse::column
