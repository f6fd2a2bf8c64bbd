// The only header with inline PTX or a shared-memory declaration. The kernel emulator replaces it
// with a host version, so every other header and all generated source also build as plain C++.
#pragma once
#include "types.cuh"

namespace warpfuse {

// The CTA's dynamic shared memory, 16-byte aligned. Kernels declare no static shared memory.
WF_DEVICE u8* cta_shared_memory() {
  extern __shared__ __align__(16) u8 bytes[];
  return bytes;
}

// Each nibble of `selector` picks one of the eight bytes of `high:low`. With the nibble's top bit
// set, the result byte is filled with that byte's sign, which `__byte_perm` cannot do.
WF_DEVICE u32 permute_bytes(u32 low, u32 high, u32 selector) {
  u32 result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
  return result;
}

// Reads a word that another CTA of the same launch may be writing.
WF_DEVICE u32 load_relaxed(const u32* global) {
  u32 word;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(global) : "memory");
  return word;
}

// Asks for the memory at a valid address to be brought into the L2 cache.
WF_DEVICE void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(global));
}

}  // namespace warpfuse
