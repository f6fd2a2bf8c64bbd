// Grows an input on the device, and compares what a codec decoded with it.

namespace warpfuse {

using u32 = unsigned int;
using u64 = unsigned long long;

// The twin of `Growth` in kernels.rs. Extents are slowest first.
struct Growth {
  u64 from[3], to[3];
  u64 words_per_value;
  u64 is_mirrored;
};

// The twin of `Errors` in record.rs. Doubles that are not negative sort as their bits do.
struct Tally {
  u64 n_wrong, max_error_bits;
};

__device__ inline u64 first_idx() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline u64 n_threads() { return u64(gridDim.x) * blockDim.x; }

__device__ inline u64 source_position(u64 position, u64 extent, bool is_mirrored) {
  const u64 lap = position / extent, offset = position % extent;
  return is_mirrored && lap % 2 ? extent - 1 - offset : offset;
}

template <class Bits>
__device__ void compare_bits(const void* original, const void* decoded, u64 n_values, Tally* tally) {
  u64 n_wrong = 0;
  for (u64 i = first_idx(); i < n_values; i += n_threads()) {
    n_wrong += ((const Bits*)original)[i] != ((const Bits*)decoded)[i];
  }
  if (n_wrong) atomicAdd(&tally->n_wrong, n_wrong);
}

template <class Float>
__device__ void compare_floats(const void* original, const void* decoded, u64 n_values,
                               double bound, Tally* tally) {
  constexpr double LARGEST = 1.7976931348623157e308;
  u64 n_wrong = 0;
  double max_error = 0;
  for (u64 i = first_idx(); i < n_values; i += n_threads()) {
    const double a = ((const Float*)original)[i], b = ((const Float*)decoded)[i];
    if (a == b || (a != a && b != b)) continue;
    // A NaN or an infinity on one side only is the largest error there is.
    const double error = fabs(a - b) < LARGEST ? fabs(a - b) : LARGEST;
    n_wrong += error > bound;
    max_error = fmax(max_error, error);
  }
  if (n_wrong) atomicAdd(&tally->n_wrong, n_wrong);
  atomicMax(&tally->max_error_bits, u64(__double_as_longlong(max_error)));
}

extern "C" __global__ void grow(const u32* seed, u32* grown, Growth g) {
  const u64 n_values = g.to[0] * g.to[1] * g.to[2];
  for (u64 i = first_idx(); i < n_values; i += n_threads()) {
    const u64 row = i / g.to[2];
    const u64 z = source_position(row / g.to[1], g.from[0], g.is_mirrored);
    const u64 y = source_position(row % g.to[1], g.from[1], g.is_mirrored);
    const u64 x = source_position(i % g.to[2], g.from[2], g.is_mirrored);
    const u64 source = (z * g.from[1] + y) * g.from[2] + x;
    for (u64 word = 0; word < g.words_per_value; ++word) {
      grown[i * g.words_per_value + word] = seed[source * g.words_per_value + word];
    }
  }
}

// Values have `size` bytes. They must match bit for bit if `bound` is 0, and are floats otherwise.
extern "C" __global__ void compare(const void* original, const void* decoded, u64 n_values,
                                   u64 size, double bound, Tally* tally) {
  if (bound > 0 && size == 4) return compare_floats<float>(original, decoded, n_values, bound, tally);
  if (bound > 0) return compare_floats<double>(original, decoded, n_values, bound, tally);
  switch (size) {
    case 1: return compare_bits<unsigned char>(original, decoded, n_values, tally);
    case 2: return compare_bits<unsigned short>(original, decoded, n_values, tally);
    case 4: return compare_bits<u32>(original, decoded, n_values, tally);
    default: return compare_bits<u64>(original, decoded, n_values, tally);
  }
}

}  // namespace warpfuse
