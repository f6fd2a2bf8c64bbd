// The host version of kernels/include/ptx.cuh, which documents these functions.
#pragma once
#include "types.cuh"

namespace warpfuse {

WF_DEVICE u8* cta_shared_memory() { return emulator::shared_memory(); }

WF_DEVICE u32 permute_bytes(u32 low, u32 high, u32 selector) {
  u32 result = __byte_perm(low, high, selector);
  for (u32 byte = 0; byte < 4; ++byte) {
    if (!(selector >> 4 * byte & 8)) continue;
    u32 mask = 0xffu << 8 * byte;
    result = result >> 8 * byte & 0x80 ? result | mask : result & ~mask;
  }
  return result;
}

WF_DEVICE u32 load_relaxed(const u32* global) {
  emulator::poll();
  return *global;
}

WF_DEVICE void prefetch(const void* global) { emulator::check_read(global, 1); }

}  // namespace warpfuse
