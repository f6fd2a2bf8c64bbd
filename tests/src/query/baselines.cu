// What the queries are measured against. The kernels load whole lines, several loads ahead.
#include "warp.cuh"

namespace warpfuse {

WF_DEVICE void add_to(u64* total, u64 mine) {
  mine = warp_reduce(mine, [](u64 a, u64 b) { return a + b; });
  if (lane_idx() == 0) atomicAdd(total, mine);
}

// Reads `n` vectors, and does as little as keeps the loads alive.
extern "C" __global__ void __launch_bounds__(256) read_all(const uint4* vectors, u64 n, u64* total) {
  const u64 stride = u64(gridDim.x) * blockDim.x;
  u32 folded = 0;
  for (u64 first = blockIdx.x * blockDim.x + threadIdx.x; first < n; first += 4 * stride) {
    uint4 words[4] = {};
    WF_UNROLL for (u32 k = 0; k < 4; k++) {
      if (first + k * stride < n) words[k] = __ldg(vectors + first + k * stride);
    }
    WF_UNROLL for (u32 k = 0; k < 4; k++) folded ^= words[k].x ^ words[k].y ^ words[k].z ^ words[k].w;
  }
  add_to(total, folded);
}

// Query 6 over plain columns, with `n_strips` strips of 128 rows. It reads every byte. Its sum is
// only 64 bits wide, which is enough for this data.
extern "C" __global__ void __launch_bounds__(256)
plain_q6(const int2* dates, const ulonglong2* discounts, const ulonglong2* quantities,
         const ulonglong2* prices, u64 n_strips, u64* total) {
  const auto revenue = [](i32 date, i64 discount, i64 quantity, u64 price) {
    const bool is_selected =
        (date >= 8766) & (date < 9131) & (discount >= 5) & (discount <= 7) & (quantity < 2400);
    return price * (is_selected ? discount : 0);
  };
  const u64 stride = u64(gridDim.x) * cta_warps();
  u64 sum = 0;
  for (u64 strip = blockIdx.x * cta_warps() + threadIdx.x / 32; strip < n_strips; strip += stride) {
    int2 date[2];
    ulonglong2 discount[2], quantity[2], price[2];
    WF_UNROLL for (u32 k = 0; k < 2; k++) {
      const u64 pair = 64 * strip + 32 * k + lane_idx();
      date[k] = __ldg(dates + pair);
      discount[k] = __ldg(discounts + pair);
      quantity[k] = __ldg(quantities + pair);
      price[k] = __ldg(prices + pair);
    }
    WF_UNROLL for (u32 k = 0; k < 2; k++) {
      sum += revenue(date[k].x, discount[k].x, quantity[k].x, price[k].x);
      sum += revenue(date[k].y, discount[k].y, quantity[k].y, price[k].y);
    }
  }
  add_to(total, sum);
}

// The filter of query 12 over plain columns, with `n` vectors of four rows. Unless it IS_LAZY, it reads
// every byte.
template <bool IS_LAZY>
WF_DEVICE void q12(const int4* shipped, const int4* committed, const int4* received, const i32* offsets,
                   const u32* text, u64 n, u64* total) {
  constexpr u32 MAIL = 0x4c49414d, SHIP = 0x50494853;
  const auto count = [&](i32 ship, i32 commit, i32 receipt, u64 row) -> u32 {
    const bool is_late = (ship < commit) & (commit < receipt) & (receipt >= 8766) & (receipt < 9131);
    if (IS_LAZY && !is_late) return 0;
    const i32 start = __ldg(offsets + row), end = __ldg(offsets + row + 1);
    const u32 mode = __funnelshift_r(__ldg(text + start / 4), __ldg(text + start / 4 + 1), 8 * start);
    return is_late & (end - start == 4) & ((mode == MAIL) | (mode == SHIP));
  };
  u32 sum = 0;
  for (u64 idx = blockIdx.x * blockDim.x + threadIdx.x; idx < n; idx += u64(gridDim.x) * blockDim.x) {
    const int4 a = __ldg(shipped + idx), b = __ldg(committed + idx), c = __ldg(received + idx);
    sum += count(a.x, b.x, c.x, 4 * idx) + count(a.y, b.y, c.y, 4 * idx + 1) +
           count(a.z, b.z, c.z, 4 * idx + 2) + count(a.w, b.w, c.w, 4 * idx + 3);
  }
  add_to(total, sum);
}

extern "C" __global__ void __launch_bounds__(256)
plain_q12(const int4* shipped, const int4* committed, const int4* received, const i32* offsets,
          const u32* text, u64 n, u64* total) {
  q12<false>(shipped, committed, received, offsets, text, n, total);
}

extern "C" __global__ void __launch_bounds__(256)
lazy_q12(const int4* shipped, const int4* committed, const int4* received, const i32* offsets,
         const u32* text, u64 n, u64* total) {
  q12<true>(shipped, committed, received, offsets, text, n, total);
}

}  // namespace warpfuse
