// Chooses the range of keys that a chunk packs. `Fit` in `warpfuse-cpu` is its twin.
#pragma once
#include "encode/lanes.cuh"
#include "encode/stream.cuh"

namespace warpfuse::column {

template <class Word> struct Window {
  Word first;
  u32 width;
  // The rows that lie outside it, by lane, and their number in the whole chunk.
  u32 outside, n_outside;

  WF_DEVICE Word span() const { return width == 0 ? 0 : ~Word(0) >> (BITS<Word> - width); }

  template <u32 N> WF_DEVICE void count(const Word (&keys)[N]) {
    const Word most = span();
    outside = 0;
    WF_UNROLL for (u32 i = N; i-- > 0;) outside = shift_in_greater(outside, keys[i] - first, most);
    n_outside = 32 / N * warp_sum(count_ones(outside));
  }

  WF_DEVICE u32 n_bits(u32 whole_width) const {
    return CHUNK_ROWS * width + n_outside * (INDEX_BITS + whole_width);
  }

  WF_DEVICE bool beats(const Window& other, u32 whole_width) const {
    return n_outside <= MAX_PATCHES && n_bits(whole_width) < other.n_bits(whole_width);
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

// Looks for a window that takes fewer bits than `whole` once the keys outside it are patched, and
// returns `whole` if it finds none. It sorts 32 of the keys, the *probes*. For each likely width,
// it tries three windows around the most probes that fit. It estimates their patches from a quarter
// of the keys, the *judges*.
template <class Word>
WF_DEVICE Window<Word> search(const Word* keys, const Window<Word>& whole, Word greatest) {
  const u32 lane = lane_idx();
  // The probes lie on a diagonal, so each is in another bank of shared memory.
  const Word probe = warp_sorted(keys[(32 + 1) * lane]);
  Word judges[8];
  WF_UNROLL for (u32 i = 0; i < 8; i++) judges[i] = keys[128 * i + 4 * lane + (lane / 8 + i) % 4];
  const auto probe_at = [&](u32 idx) { return __shfl_sync(ALL_LANES, probe, idx % 32); };
  // Finds the longest run of probes that fits a width. The result is 32 × (count − 1) + 31 − first,
  // so that the lowest of equally long runs wins.
  const auto densest = [&](u32 width) {
    const Word span = Window<Word>{0, width}.span();
    u32 high = lane;
    WF_UNROLL for (u32 step = 16; step > 0; step /= 2) {
      if (probe_at(high + step) - probe <= span && high + step < 32) high += step;
    }
    return warp_max((high - lane) * 32 + 31 - lane);
  };
  // The likeliest width fits all probes but a few at each end. The widths near it are tried too.
  constexpr u32 N_OUTER = 3, N_NARROWER = 2, N_WIDER = 6;
  const u32 likely = bit_width(Word(probe_at(31 - N_OUTER) - probe_at(N_OUTER)));
  const u32 end = min(whole.width, likely + (N_WIDER + 1));
  Window<Word> best = whole;
  u32 width = max(likely, N_NARROWER) - N_NARROWER, wider = densest(width);
  WF_NO_UNROLL for (; width < end && CHUNK_ROWS * width < best.n_bits(whole.width); width++) {
    const u32 low = 31 - wider % 32, more = wider / 32;
    wider = width + 1 < end ? densest(width + 1) : 0;
    if (more + 1 < ENOUGH_PROBES || wider / 32 >= more + PROBES_FOR_A_BIT) continue;
    Window<Word> tried{0, width};
    const Word span = tried.span(), lowest = probe_at(low);
    const Word spare = span - (probe_at(low + more) - lowest);
    const Word below[3] = {spare / 2, spare / 8, spare - spare / 8};
    WF_UNROLL for (u32 k = 0; k < 3; k++) {
      tried.first = min(lowest - min(below[k], lowest - whole.first), greatest - span);
      tried.count(judges);
      if (tried.beats(best, whole.width)) best = tried;
    }
  }
  return best;
}

// If any key lies outside the window, the keys are left in the warp's stash.
template <bool HAS_PATCHES, class Int>
WF_DEVICE auto fit(const Stream& stream, const Lanes<Int>& keys) {
  using Word = typename Lanes<Int>::Word;
  Word least = keys.at[0], greatest = least;
  WF_UNROLL for (u32 i = 1; i < 32; i++) {
    least = min(least, keys.at[i]);
    greatest = max(greatest, keys.at[i]);
  }
  least = ~warp_max(Word(~least));
  greatest = warp_max(greatest);
  const Window<Word> whole{least, bit_width(Word(greatest - least))};
  if constexpr (HAS_PATCHES) {
    if (stream.usual) {
      Window<Word> usual{Word(stream.usual_first), stream.usual_width};
      if (stream.usual == USUAL_OF_CODES) {
        usual = {Word(stream.sign), bit_width(max(summary_of(stream).dictionary_len, u64(1)) - 1)};
      }
      if (least < usual.first || greatest - usual.first > usual.span()) usual.count(keys.at);
      if (usual.n_outside > 0 && usual.n_outside <= FEW_PATCHES) stashed(keys);
      if (usual.n_outside <= FEW_PATCHES) return usual;
    }
    if (whole.width <= stream.patch_above) return whole;
    Window<Word> narrower = search(stashed(keys).rows, whole, greatest);
    if (narrower.width < whole.width) narrower.count(keys.at);
    if (narrower.beats(whole, whole.width)) return narrower;
  }
  return whole;
}

}  // namespace warpfuse::column
