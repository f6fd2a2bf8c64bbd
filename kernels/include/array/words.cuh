// Moving the words of a frame.
#pragma once
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse {

// Blocks are aligned to 4 bytes only, so wider values move a word at a time.
template <class Word>
WF_DEVICE Word read_words(const u32* words) {
  if constexpr (sizeof(Word) == 8) return u64(words[1]) << 32 | words[0];
  else return words[0];
}

template <class Word>
WF_DEVICE void write_words(u32* words, Word value) {
  words[0] = u32(value);
  if constexpr (sizeof(Word) == 8) words[1] = u32(value >> 32);
}

// `N_THREADS` threads copy any number of words. A batch's loads are all in flight at once, and a
// batch covers a typical coded block. No thread may read what another wrote before they have
// synchronised.
template <i32 N_THREADS, i32 BATCH = 8>
WF_DEVICE void copy_words(const u32* __restrict__ from, u32* __restrict__ to, u32 n_words,
                          u32 thread) {
  from += thread, to += thread;
  WF_NO_UNROLL for (i32 n_left = n_words - thread; n_left > 0; n_left -= N_THREADS * BATCH) {
    u32 batch[BATCH];
    WF_UNROLL for (i32 i = 0; i < BATCH; i++) {
      if (N_THREADS * i < n_left) batch[i] = from[N_THREADS * i];
    }
    WF_UNROLL for (i32 i = 0; i < BATCH; i++) {
      if (N_THREADS * i < n_left) to[N_THREADS * i] = batch[i];
    }
    from += N_THREADS * BATCH, to += N_THREADS * BATCH;
  }
}

// A warp starts to copy words from global to shared memory, as `start_copy` does.
WF_DEVICE void start_copy_words(const u32* from, u32* to, u32 n_words, u32 lane) {
  constexpr i32 BATCH = 8;
  from += lane, to += lane;
  WF_NO_UNROLL for (i32 n_left = n_words - lane; n_left > 0; n_left -= 32 * BATCH) {
    WF_UNROLL for (i32 i = 0; i < BATCH; i++) {
      if (32 * i < n_left) start_copy(from + 32 * i, to + 32 * i);
    }
    from += 32 * BATCH, to += 32 * BATCH;
  }
}

}  // namespace warpfuse
