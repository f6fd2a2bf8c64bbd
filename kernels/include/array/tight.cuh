// The `tight` coder policy: the Rice code, or the bit planes of `fast` for a block where those are
// smaller. So `tight` is never the larger of the two.
#pragma once
#include "array/abi.cuh"
#include "array/bit_planes.cuh"
#include "array/rice.cuh"

namespace warpfuse {

template <class Word, u32 BRICKS>
struct Tight {
  using Planes = BitPlanes<Word, BRICKS, false>;
  static constexpr u32 HEAD_BITS = HEAD_CODER | HEAD_PLANES;
  static constexpr bool IS_THOROUGH = true;

  Rice<Word, BRICKS> rice;
  Planes planes;
  bool has_planes;
  u32 n_words;

  WF_DEVICE u32 head() const { return has_planes ? HEAD_PLANES | planes.head() : rice.head(); }

  static WF_DEVICE Tight warp_measure(Word (&residuals)[32], u32 lane) {
    Word used;
    const auto rice = Rice<Word, BRICKS>::warp_measure(residuals, used, lane);
    const Planes planes = Planes::warp_of_bits(used, lane);
    return {rice, planes, planes.n_words < rice.n_words, min(planes.n_words, rice.n_words)};
  }

  WF_DEVICE void warp_write(const Word (&mapped)[32], u32* words, u32 lane) const {
    if (WF_UNLIKELY(has_planes)) planes.warp_write(mapped, words, lane);
    else rice.warp_write(mapped, words, lane);
  }

  static WF_DEVICE Tight warp_parse(u32 head, const u32* words, u32 available, u32 lane) {
    if (WF_UNLIKELY(head & HEAD_PLANES)) {
      const Planes planes = Planes::warp_parse(head & HEAD_CODER, words, available, lane);
      return {{}, planes, true, planes.n_words};
    }
    const auto rice = Rice<Word, BRICKS>::warp_parse(head, words, available, lane);
    return {rice, {}, false, rice.n_words};
  }

  WF_DEVICE bool warp_read(const u32* words, Word (&residuals)[32], u32 lane) const {
    if (WF_UNLIKELY(has_planes)) return planes.warp_read(words, residuals, lane);
    return rice.warp_read(words, residuals, lane);
  }
};

}  // namespace warpfuse
