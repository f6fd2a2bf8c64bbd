// Spins for `delay_cycles`, then adds. A use of either buffer that fails to wait for this kernel
// has ample time to get in first.
extern "C" __global__ void add(const unsigned* from, unsigned* to, unsigned amount,
                               long long delay_cycles) {
  const long long start = clock64();
  while (clock64() - start < delay_cycles) {
  }
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  to[index] = from[index] + amount;
}

// Reverses `n_words` by way of dynamic shared memory, beside 1 KiB of static. One CTA of 256.
extern "C" __global__ void reverse(unsigned* words, unsigned n_words) {
  extern __shared__ unsigned staged[];
  __shared__ unsigned last_index[256];
  last_index[threadIdx.x] = n_words - 1;
  for (unsigned i = threadIdx.x; i < n_words; i += 256) staged[i] = words[i];
  __syncthreads();
  for (unsigned i = threadIdx.x; i < n_words; i += 256) words[i] = staged[last_index[i % 251] - i];
}

extern "C" __global__ void geometry(unsigned* out) {
  if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z > 0) return;
  const unsigned extents[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
  for (int i = 0; i < 6; ++i) out[i] = extents[i];
}
