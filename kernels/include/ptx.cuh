// The only header with inline PTX or a shared-memory declaration. The kernel emulator replaces it
// with a host version, so every other header and all generated source also build as plain C++.
#pragma once
#include "types.cuh"

#if __CUDA_ARCH__ < 750
#error "the kernels of warpfuse need sm_75 or later"
#endif

namespace warpfuse {

// The CTA's dynamic shared memory, 128-byte aligned. Kernels declare no static shared memory.
WF_DEVICE u8* cta_shared_memory() {
  extern __shared__ __align__(128) u8 bytes[];
  return bytes;
}

// Each nibble of `selector` picks one of the eight bytes of `high:low`. With the nibble's top bit
// set, the result byte is filled with that byte's sign, which `__byte_perm` cannot do.
WF_DEVICE u32 permute_bytes(u32 low, u32 high, u32 selector) {
  u32 result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
  return result;
}

// The bits of `chosen` where `mask` is set, and of `other` elsewhere. Written with operators, a
// constant mask and its complement become two constants, and this takes two instructions.
WF_DEVICE u32 select_bits(u32 mask, u32 chosen, u32 other) {
  u32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xe2;" : "=r"(result) : "r"(chosen), "r"(mask), "r"(other));
  return result;
}

// `a × b + c`. Written with operators, a power of two for `b` becomes a shift, which takes its turn
// in the busier of the two integer pipes.
WF_DEVICE u32 multiply_add(u32 a, u32 b, u32 c) {
  asm("mad.lo.u32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

// `sum`, plus `amount` if `condition` holds. Written with operators, it takes a selection as well
// as the addition.
WF_DEVICE u32 add_if(bool condition, u32 sum, u32 amount) {
  asm("{ .reg .pred holds; setp.ne.u32 holds, %1, 0; @holds add.u32 %0, %0, %2; }"
      : "+r"(sum) : "r"(u32(condition)), "r"(amount));
  return sum;
}

// `bits` moved up by one, with the new lowest bit set if `a > b`. That bit is the carry of an
// addition, so it takes no comparison and no selection.
WF_DEVICE u32 shift_in_greater(u32 bits, u32 a, u32 b) {
  asm("{ .reg .u32 sum; add.cc.u32 sum, %1, %2; addc.u32 %0, %0, %0; }"
      : "+r"(bits) : "r"(a), "r"(~b));
  return bits;
}

WF_DEVICE u32 shift_in_greater(u32 bits, u64 a, u64 b) {
  asm("{ .reg .u32 sum; add.cc.u32 sum, %1, %2; addc.cc.u32 sum, %3, %4; addc.u32 %0, %0, %0; }"
      : "+r"(bits) : "r"(u32(a)), "r"(u32(~b)), "r"(u32(a >> 32)), "r"(u32(~b >> 32)));
  return bits;
}

// `value` plus that of the lane `distance` before, if there is one. The shuffle itself says whether
// there is, which halves the instructions of a prefix sum. The whole warp calls it.
WF_DEVICE u32 add_earlier_lane(u32 value, u32 distance) {
  asm volatile(
      "{ .reg .u32 earlier; .reg .pred exists;"
      "  shfl.sync.up.b32 earlier|exists, %0, %1, 0, 0xffffffff; @exists add.u32 %0, %0, earlier; }"
      : "+r"(value) : "r"(distance));
  return value;
}

// `__clz` in one instruction and not two, except that it is ~0 for 0.
WF_DEVICE u32 leading_zeros(u32 word) {
  asm("bfind.shiftamt.u32 %0, %0;" : "+r"(word));
  return word;
}

// `shared + (offset ^ bits)`, for `shared` aligned to 128 bytes and `bits` below that. It adds
// first, so that each further pattern of bits takes one instruction.
WF_DEVICE u8* flipped(u8* shared, u32 offset, u32 bits) {
  const u32 address = u32(__cvta_generic_to_shared(shared)) + offset;
  return static_cast<u8*>(__cvta_shared_to_generic(address ^ bits));
}

// The value of an f16's bits, and the bits of the nearest f16.
WF_DEVICE f32 from_f16(u16 bits) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

WF_DEVICE u16 to_f16(f32 value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// Reads a word that another CTA of the same launch may be writing.
WF_DEVICE u32 load_relaxed(const u32* global) {
  u32 word;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(global) : "memory");
  return word;
}

WF_DEVICE u64 load_relaxed(const u64* global) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(global) : "memory");
  return word;
}

// Asks for the memory at a valid address to be brought into the L2 cache.
WF_DEVICE void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(global));
}

// Copies a word with no register and no wait. It has arrived once this thread has called
// `await_copies`.
WF_DEVICE void start_copy(const u32* global, u32* shared) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
               : : "r"(u32(__cvta_generic_to_shared(shared))), "l"(global) : "memory");
#else
  *shared = *global;
#endif
}

WF_DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

// An address in global memory as a pointer. After a plain cast, each access would be a generic one.
template <class T> WF_DEVICE T* global(u64 address) {
  // NVRTC 13.0 ignores the assumption on a cast, and can hang on `__cvta_global_to_generic`.
  T* pointer;
  asm("mov.b64 %0, %1;" : "=l"(pointer) : "l"(address));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// Computes an address in global memory here and hides its derivation. The compiler then adds each
// later offset to it, where it would otherwise rebuild every address from the start of the array.
template <class T> WF_DEVICE T* opaque(T* global) {
  asm volatile("" : "+l"(global));
  __builtin_assume(__isGlobal(global));
  return global;
}

// The same for shared memory.
template <class T> WF_DEVICE T* opaque_shared(T* shared) {
  u32 address = __cvta_generic_to_shared(shared);
  asm volatile("" : "+r"(address));
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// Returns `word`, but hides that from the compiler. It must then compute again whatever it derives
// from the result, and so does not keep earlier results in registers.
WF_DEVICE u32 afresh(u32 word) {
  asm volatile("" : "+r"(word));
  return word;
}

// `ldmatrix`: a warp loads N (1, 2 or 4) matrices of 8 x 8 16-bit elements from shared memory. Lane
// 8 * m + r points to the 16 aligned bytes of row r of matrix m. Each lane receives two elements of
// each matrix: those at row lane / 4 from column 2 * (lane % 4) on, or the same of its transpose.
template <bool TRANSPOSED, u32 N> WF_DEVICE void load_matrices(const void* row, u32 (&pairs)[N]) {
  static_assert(N == 1 || N == 2 || N == 4);
  const u32 address = __cvta_generic_to_shared(row);
#define WF_LDMATRIX(form, operands, ...)                                        \
  asm volatile("ldmatrix.sync.aligned.m8n8" form ".shared.b16 " operands ";"    \
               : __VA_ARGS__ : "r"(address) : "memory")
#define WF_EITHER(count, ...)                                                   \
  if constexpr (TRANSPOSED) WF_LDMATRIX(count ".trans", __VA_ARGS__);           \
  else WF_LDMATRIX(count, __VA_ARGS__)
  if constexpr (N == 1) {
    WF_EITHER(".x1", "{%0}, [%1]", "=r"(pairs[0]));
  } else if constexpr (N == 2) {
    WF_EITHER(".x2", "{%0, %1}, [%2]", "=r"(pairs[0]), "=r"(pairs[1]));
  } else {
    WF_EITHER(".x4", "{%0, %1, %2, %3}, [%4]", "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]),
              "=r"(pairs[3]));
  }
#undef WF_EITHER
#undef WF_LDMATRIX
}

// `stmatrix`, the inverse of `load_matrices`. It needs sm_90.
template <bool TRANSPOSED, u32 N> WF_DEVICE void store_matrices(void* row, const u32 (&pairs)[N]) {
  static_assert(N == 1 || N == 2 || N == 4);
  const u32 address = __cvta_generic_to_shared(row);
#define WF_STMATRIX(form, operands, ...)                                              \
  asm volatile("stmatrix.sync.aligned.m8n8" form ".shared.b16 [%0], " operands ";"    \
               : : "r"(address), __VA_ARGS__ : "memory")
#define WF_EITHER(count, ...)                                                         \
  if constexpr (TRANSPOSED) WF_STMATRIX(count ".trans", __VA_ARGS__);                 \
  else WF_STMATRIX(count, __VA_ARGS__)
  if constexpr (N == 1) {
    WF_EITHER(".x1", "{%1}", "r"(pairs[0]));
  } else if constexpr (N == 2) {
    WF_EITHER(".x2", "{%1, %2}", "r"(pairs[0]), "r"(pairs[1]));
  } else {
    WF_EITHER(".x4", "{%1, %2, %3, %4}", "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]),
              "r"(pairs[3]));
  }
#undef WF_EITHER
#undef WF_STMATRIX
}

// `mma.m16n8k16`: a warp adds the product of f16 matrices A (16 x 16) and B (16 x 8) to `sums`. The
// operands are pairs as `load_matrices` gives them, B's from its transpose. A lane's sums are at
// rows lane / 4 and 8 further down, from column 2 * (lane % 4) on. It needs sm_80.
WF_DEVICE void multiply_matrices(const u32 (&a)[4], const u32 (&b)[2], f32 (&sums)[4]) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace warpfuse
