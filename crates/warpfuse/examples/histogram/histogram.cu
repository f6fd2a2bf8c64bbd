// Counts a column's values in bins of one width, without ever writing the values to memory.
#include "warpfuse_decoder.cuh"

// The first and the last bin also take all that lies beyond them.
extern "C" __global__ void histogram(const unsigned char* plan, float bin_width, unsigned n_bins,
                                     unsigned* bins) {
  auto* counts = reinterpret_cast<unsigned*>(warpfuse::spare_shared_memory(plan));
  for (unsigned bin = threadIdx.x; bin < n_bins; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();

  warpfuse::decode_columns(plan, [&](const warpfuse::Values0& values) {
#pragma unroll
    for (unsigned i = 0; i < values.COUNT; i++) {
      const unsigned bin = fminf(fmaxf(values[i] / bin_width, 0), n_bins - 1);
      if (values.has(i)) atomicAdd(&counts[bin], 1);
    }
  });

  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < n_bins; bin += blockDim.x) {
    atomicAdd(&bins[bin], counts[bin]);
  }
}
