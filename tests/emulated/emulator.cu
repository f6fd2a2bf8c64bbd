// Small kernels, right and wrong, that test the emulator itself.
#include "ptx.cuh"
using namespace warpfuse;

#define KERNEL extern "C" __global__ void

WF_DEVICE u32* shared_words() { return reinterpret_cast<u32*>(cta_shared_memory()); }

struct Affine {
  const u32* input;
  u64* output;
  u64 offset;
  u32 factors[200];
};

KERNEL __launch_bounds__((32 * 4), 2) affine(const __grid_constant__ Affine params, u8 shift, f32 last) {
  u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  params.output[i] = (params.input[i] * params.factors[i % 200] << shift) + params.offset + u32(last);
}

KERNEL collectives(u64* output) {
  u32 lane = threadIdx.x;
  u32 half = lane < 16 ? 0xffff : 0xffff0000;
  u64 results[] = {
      __shfl_sync(ALL_LANES, lane, 35),
      __shfl_sync(ALL_LANES, lane, 1, 8),
      __shfl_up_sync(ALL_LANES, u64(lane) << 40, 3),
      __shfl_down_sync(ALL_LANES, lane, 3, 16),
      __shfl_xor_sync(ALL_LANES, lane, 5),
      __ballot_sync(ALL_LANES, lane % 4 == 0),
      u64(__any_sync(half, lane == 20)),
      u64(__all_sync(half, lane != 20)),
      __reduce_add_sync(half, lane),
      u64(__reduce_min_sync(ALL_LANES, i32(lane) - 7)),
      __reduce_max_sync(ALL_LANES, lane - 7),
      emulator::exchange("test", make_uint4(0, 0, 0, lane))[31 - lane].w,
  };
  for (u32 i = 0; i < 12; ++i) output[lane * 12 + i] = results[i];
}

KERNEL scalars(u32* output) {
  *output++ = __byte_perm(0x33221100, 0x77665544, 0x04f2);
  *output++ = permute_bytes(0x33221180, 0x77665544, 0x9804);
  *output++ = __funnelshift_l(0x89abcdef, 0x01234567, 36);
  *output++ = __funnelshift_rc(0x89abcdef, 0x01234567, 36);
  *output++ = __clz(0) + __clzll(1) + __ffsll(1ll << 40);
  *output++ = __umul64hi(1ull << 63, 6);
  *output++ = __float_as_uint(__double2float_rz(-0.1));
  *output++ = __float_as_uint(__double2float_rz(1e300));
  *output++ = __float_as_uint(__fadd_rn(__uint_as_float(0xffc01234), 1));
  *output++ = __float_as_uint(fminf(0.0f, -0.0f));
  *output++ = __float_as_uint(fmaxf(__uint_as_float(0x7fc00000), 1));
  *output++ = __CUDA_ARCH__;
}

KERNEL warp_prefix_sums(u32* values, u32 n_values) {
  for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < n_values; i += gridDim.x * blockDim.x) {
    u32 sum = values[i];
    for (u32 step = 1; step < 32; step *= 2) {
      u32 below = __shfl_up_sync(ALL_LANES, sum, step);
      if (threadIdx.x % 32 >= step) sum += below;
    }
    values[i] = sum;
  }
}

// Accesses at `offset` bytes from `base`, or from shared memory if `base` is null.
template <class T>
WF_DEVICE T* at(u8* base, i64 offset) {
  return reinterpret_cast<T*>((base ? base : cta_shared_memory()) + offset);
}
KERNEL read_1(u8* base, i64 offset, u32* sink) { *sink = *at<u8>(base, offset); }
KERNEL read_4(u8* base, i64 offset, u32* sink) { *sink = load_relaxed(at<u32>(base, offset)); }
KERNEL read_16(u8* base, i64 offset, u32* sink) {
  uint4 quad = *at<uint4>(base, offset);
  *sink = quad.x + quad.w;
}
KERNEL write_1(u8* base, i64 offset, u32*) { *at<u8>(base, offset) = 1; }
KERNEL write_4(u8* base, i64 offset, u32*) { atomicAdd(at<u32>(base, offset), 1); }
KERNEL write_16(u8* base, i64 offset, u32*) { *at<uint4>(base, offset) = uint4{1, 2, 3, 4}; }
KERNEL write_3(u8* base, i64 offset, u32* sink) { memcpy(at<u8>(base, offset), sink, 3); }

KERNEL look_up(u32* word) {
  static constexpr u32 TABLE[] = {5, 6, 7};
  *word = TABLE[*word];
}
KERNEL shift(u32* word) { *word = 1u << *word; }
KERNEL divide(u32* word) { *word = 100 / *word; }

// Each thread reads the word of the thread `distance` away, after no barrier (0) or one (1, 2).
KERNEL swap(u32* output, u32 distance, u32 barrier) {
  shared_words()[threadIdx.x] = threadIdx.x;
  if (barrier == 1) __syncwarp();
  if (barrier == 2) __syncthreads();
  output[threadIdx.x] = shared_words()[threadIdx.x ^ distance];
}

KERNEL dump_shared(u32* output) { output[threadIdx.x] = shared_words()[threadIdx.x]; }

KERNEL log_blocks(u32* n_logged, u32* log) {
  for (u32 i = 0; i < 50; ++i) log[atomicAdd(n_logged, 1)] = blockIdx.x;
}

// Each block waits for the one after it.
KERNEL wait_for_next(u32* done) {
  if (threadIdx.x == 0 && blockIdx.x + 1 < gridDim.x) {
    while (!load_relaxed(done + blockIdx.x + 1)) {}
  }
  __syncthreads();
  if (threadIdx.x == 0) atomicExch(done + blockIdx.x, 1);
}

KERNEL odd_warps_exit(u32* count) {
  if (threadIdx.x / 32 % 2) return;
  atomicAdd(count, 1);
  __syncthreads();
  if (threadIdx.x == 0) count[1] = count[0];
}

KERNEL shuffle_meets_ballot(u32* word) {
  *word = threadIdx.x % 2 ? __shfl_sync(ALL_LANES, 1, 0) : __ballot_sync(ALL_LANES, 1);
}

KERNEL two_barriers(u32*) {
  if (threadIdx.x < 32) __syncthreads();
  if (threadIdx.x >= 32) __syncthreads();
}

KERNEL mask_without_caller(u32*) { __syncwarp(1); }

KERNEL shuffle_against_barrier(u32* word) {
  if (threadIdx.x == 0) *word = __shfl_sync(ALL_LANES, 1, 0);
  __syncthreads();
}
