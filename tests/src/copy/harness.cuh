// Puts each side of a copy where it belongs, given an image of it in global memory. Every access
// here is of one element, so any wider one in the machine code is the copy's.
#include "copy.cuh"

namespace warpfuse {

// The first two words of shared memory count the bytes that the copy loads and stores.
WF_DEVICE u32* tallies() { return reinterpret_cast<u32*>(cta_shared_memory()); }

template <class T, u32 ORIGIN> struct InGlobal {
  T* tile;
  WF_DEVICE InGlobal(T* image) : tile(image + ORIGIN) {}
  WF_DEVICE void save(T*) {}
};

template <class T, u32 ORIGIN, u32 LENGTH, u32 BYTE_OFFSET> struct InShared {
  T* storage = reinterpret_cast<T*>(cta_shared_memory() + BYTE_OFFSET);
  T* tile = storage + ORIGIN;
  WF_DEVICE InShared(const T* image) {
    for (u32 i = threadIdx.x; i < LENGTH; i += blockDim.x) storage[i] = image[i];
  }
  WF_DEVICE void save(T* image) {
    for (u32 i = threadIdx.x; i < LENGTH; i += blockDim.x) image[i] = storage[i];
  }
};

template <class T, u32 LENGTH> struct InRegisters {
  T tile[LENGTH];
  WF_DEVICE InRegisters(const T* image) {
    WF_UNROLL for (u32 i = 0; i < LENGTH; i++) tile[i] = image[threadIdx.x * LENGTH + i];
  }
  WF_DEVICE void save(T* image) {
    WF_UNROLL for (u32 i = 0; i < LENGTH; i++) image[threadIdx.x * LENGTH + i] = tile[i];
  }
};

WF_DEVICE void before_copy() {
  if (threadIdx.x == 0) tallies()[0] = tallies()[1] = 0;
  __syncthreads();
}

WF_DEVICE void after_copy(u32* totals) {
  __syncthreads();
  for (u32 i = threadIdx.x; i < 2; i += blockDim.x) totals[i] = tallies()[i];
}

}  // namespace warpfuse
