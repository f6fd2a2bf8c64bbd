// The 128 threads that own a block, their shared memory, and what they do together.
#pragma once
#include "array/launch.cuh"
#include "array/transform/tables.cuh"

namespace warpfuse::transform {

constexpr u32 N_THREADS = BLOCK_LEN / 32, N_WARPS = N_THREADS / 32;
// The entries of a list whose positions an encoder holds at a time.
constexpr u32 LISTED_LEN = 1024;

struct Workspace {
  // A number for each place of the block. `Pencils` knows where each is.
  f32 numbers[BLOCK_LEN];
  // What warps tell each other at a barrier. Barriers alternate between two, because a fast warp
  // writes the next while a slow one still reads this.
  struct alignas(16) Exchange {
    u64 by_warp[2 * N_WARPS];
    u32 spare;
  } exchanges[2];
  // For a block at an edge: which of each thread's 32 positions exist, and how many come before
  // them.
  u32 present[N_THREADS];
  u16 before[N_THREADS];
  // For a list: a bit for each of each thread's positions, and how many the earlier lanes have set.
  u32 marks[N_THREADS];
  u16 ranks[N_THREADS];
  u32 has_failed;
  // An encoder lists positions here. A decoder keeps the block's words here, and uses more.
  alignas(16) u16 spare[8 + LISTED_LEN];
};
static_assert(sizeof(Workspace) == WORKSPACE_LEN);

struct Team {
  Workspace& shared;
  // The first warp has the low frequencies and the start of each list, and so the most work. Blocks
  // give that part to each of the CTA's warps in turn, which spreads it over the four schedulers.
  const u32 thread, lane, warp;
  u32 turn = 0;

  explicit WF_DEVICE Team(u32 block_idx)
      : shared(*reinterpret_cast<Workspace*>(cta_shared_memory() + CTA_STATE_BYTES)),
        thread((threadIdx.x + 32 * block_idx) % N_THREADS),
        lane(lane_idx()),
        warp(warp_uniform(thread / 32)) {}

  template <class T>
  struct alignas(16) ByWarp {
    T of[N_WARPS];

    // The sum over the first `n` warps.
    WF_DEVICE T sum(u32 n = N_WARPS) const {
      T sum = 0;
      WF_UNROLL for (u32 warp = 0; warp < N_WARPS; warp++) sum += warp < n ? of[warp] : 0;
      return sum;
    }
  };

  // A barrier that gives every thread what the last lane of each warp has.
  template <class T>
  WF_DEVICE ByWarp<T> exchange(T own) {
    static_assert(sizeof(ByWarp<T>) <= sizeof(Workspace::Exchange::by_warp));
    auto& all = reinterpret_cast<ByWarp<T>&>(shared.exchanges[turn ^= 1]);
    if (lane == 31) all.of[warp] = own;
    __syncthreads();
    return all;
  }

  // One thread can send a word along with the next exchange, after which all can receive it.
  WF_DEVICE void send(u32 word) { shared.exchanges[turn ^ 1].spare = word; }
  WF_DEVICE u32 receive() const { return shared.exchanges[turn].spare; }

  // The sum over the earlier threads, and over all. It is an exchange.
  WF_DEVICE u32 scan(u32 own, u32& total) {
    const u32 before = warp_sum_before(own);
    const ByWarp<u32> sums = exchange(before + own);
    total = sums.sum();
    return before + sums.sum(warp % N_WARPS);
  }

  template <class Word>
  struct Pair {
    Word first, second;
  };

  // The greatest of each of two words over all threads. It is an exchange.
  template <class Word>
  WF_DEVICE Pair<Word> greatest(Word first, Word second) {
    const auto all = exchange(Pair<Word>{warp_max(first), warp_max(second)});
    Pair<Word> result = all.of[0];
    WF_UNROLL for (u32 other = 1; other < N_WARPS; other++) {
      result = {max(result.first, all.of[other].first), max(result.second, all.of[other].second)};
    }
    return result;
  }
};

}  // namespace warpfuse::transform
