// Chooses the range of keys that a chunk packs. `Fit` in `warpfuse-cpu` is its twin.
#pragma once
#include "encode/piece.cuh"

namespace warpfuse::column {

template <class Word> struct Window {
  Word first;
  u32 width;
  // The rows that lie outside it, by lane, and their number in the whole chunk.
  u32 outside, n_outside;

  WF_DEVICE Word span() const { return width == 0 ? 0 : ~Word(0) >> (BITS<Word> - width); }

  template <class Int> WF_DEVICE void count(const Lanes<Int>& keys) {
    const Word most = span();
    outside = 0;
    WF_UNROLL for (u32 i = 32; i-- > 0;) outside = shift_in_greater(outside, keys.at[i] - first, most);
    n_outside = warp_sum(count_ones(outside));
  }
};

// Sorts one value in each lane.
template <class Word> WF_DEVICE Word warp_sorted(Word value) {
  WF_UNROLL for (u32 size = 2; size <= 32; size *= 2) {
    WF_UNROLL for (u32 step = size / 2; step > 0; step /= 2) {
      const Word other = __shfl_xor_sync(ALL_LANES, value, step);
      const bool keeps_less = bool(lane_idx() & step) == bool(lane_idx() & size);
      value = keeps_less == (other < value) ? other : value;
    }
  }
  return value;
}

// A few sorted keys propose two windows for each width, and an exact count judges them. `best` starts as the
// narrowest window that has all the keys.
template <class Int, class Word> WF_DEVICE void search(const Lanes<Int>& keys, Word greatest, Window<Word>& best) {
  constexpr u32 ENOUGH_PROBES = 23;
  const Word least = best.first, probe = warp_sorted(keys.pick(lane_idx()));
  const auto probe_at = [&](u32 idx) { return __shfl_sync(ALL_LANES, probe, idx % 32); };
  const u32 likely = bit_width(Word(probe_at(28) - probe_at(3))), whole_width = best.width;
  u32 best_bits = CHUNK_ROWS * whole_width;
  WF_NO_UNROLL for (u32 width = max(likely, 2u) - 2; width < min(whole_width, likely + 7); width++) {
    if (CHUNK_ROWS * width >= best_bits) break;
    Window<Word> tried{0, width};
    const Word span = tried.span();
    u32 high = lane_idx();
    WF_UNROLL for (u32 step = 16; step > 0; step /= 2) {
      if (probe_at(high + step) - probe <= span && high + step < 32) high += step;
    }
    const u32 densest = warp_max((high - lane_idx()) * 32 + 31 - lane_idx()), low = 31 - densest % 32;
    if (densest / 32 + 1 < ENOUGH_PROBES) continue;
    const Word lowest = probe_at(low), spare = span - (probe_at(low + densest / 32) - lowest);
    WF_NO_UNROLL for (u32 shift = 1; shift <= 4; shift += 3) {
      const Word first = min(lowest - min(spare >> shift, lowest - least), greatest - span);
      if (shift == 4 && first == tried.first) break;
      tried.first = first;
      tried.count(keys);
      const u32 n_bits = CHUNK_ROWS * width + tried.n_outside * (INDEX_BITS + whole_width);
      if (tried.n_outside <= MAX_PATCHES && n_bits < best_bits) best = tried, best_bits = n_bits;
    }
  }
}

template <bool HAS_PATCHES, class Int> WF_DEVICE auto fit(const Stream& stream, const Lanes<Int>& keys) {
  using Word = typename Lanes<Int>::Word;
  Word least = keys.at[0], greatest = least;
  WF_UNROLL for (u32 i = 1; i < 32; i++) least = min(least, keys.at[i]), greatest = max(greatest, keys.at[i]);
  least = ~warp_max(Word(~least));
  greatest = warp_max(greatest);
  Window<Word> whole{least, bit_width(Word(greatest - least))};
  if constexpr (HAS_PATCHES) {
    if (stream.usual) {
      Window<Word> usual{Word(stream.usual_first), stream.usual_width};
      if (stream.usual == 2) usual = {Word(stream.sign), bit_width(max(summary_of(stream).dictionary_len, u64(1)) - 1)};
      if (least < usual.first || greatest - usual.first > usual.span()) usual.count(keys);
      if (usual.n_outside <= FEW_PATCHES) return usual;
    }
    if (whole.width > stream.patch_above) search(keys, greatest, whole);
  }
  return whole;
}

}  // namespace warpfuse::column
