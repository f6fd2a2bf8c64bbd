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

WF_DEVICE u32 select_bits(u32 mask, u32 chosen, u32 other) {
  return (chosen & mask) | (other & ~mask);
}

WF_DEVICE u32 multiply_add(u32 a, u32 b, u32 c) { return a * b + c; }

WF_DEVICE u32 add_if(bool condition, u32 sum, u32 amount) { return sum + condition * amount; }

WF_DEVICE u32 shift_in_greater(u32 bits, u32 a, u32 b) { return bits << 1 | (a > b); }
WF_DEVICE u32 shift_in_greater(u32 bits, u64 a, u64 b) { return bits << 1 | (a > b); }

WF_DEVICE u32 add_earlier_lane(u32 value, u32 distance) {
  const u32 earlier = __shfl_up_sync(ALL_LANES, value, distance);
  return emulator::lane() >= distance ? value + earlier : value;
}

WF_DEVICE u32 leading_zeros(u32 word) { return word == 0 ? ~0u : __clz(word); }

WF_DEVICE u8* flipped(u8* shared, u32 offset, u32 bits) { return shared + (offset ^ bits); }

WF_DEVICE f32 from_f16(u16 bits) {
  const u32 magnitude = (bits & 0x7fff) << 13;
  const f32 value = (bits & 0x7c00) != 0x7c00 ? __uint_as_float(magnitude) * 0x1p112f
                                              : __uint_as_float(magnitude | 0x7f800000);
  return bits & 0x8000 ? -value : value;
}

WF_DEVICE u16 to_f16(f32 value) {
  const u32 sign = __float_as_uint(value) >> 16 & 0x8000;
  if (!(fabs(value) < 65520)) return u16(sign | (value == value ? 0x7c00 : 0x7fff));
  const f32 gap = fmax(__uint_as_float(__float_as_uint(value) & 0x7f800000) * 0x1p-10f, 0x1p-24f);
  return u16(sign | __float_as_uint(rint(fabs(value) / gap) * gap * 0x1p-112f) >> 13);
}

template <class Word> WF_DEVICE Word load_relaxed(const Word* global) {
  emulator::poll();
  return *global;
}

WF_DEVICE void prefetch(const void* global) { emulator::check_read(global, 1); }

WF_DEVICE void start_copy(const u32* global, u32* shared) { *shared = *global; }
WF_DEVICE void await_copies() {}

template <class T> WF_DEVICE T* global(u64 address) { return reinterpret_cast<T*>(address); }

template <class T> WF_DEVICE T* opaque(T* global) { return global; }

template <class T> WF_DEVICE T* opaque_shared(T* shared) { return shared; }

WF_DEVICE u32 afresh(u32 word) { return word; }

// The element of a matrix that is `half` of this lane's pair, given every lane's row.
template <bool TRANSPOSED, class T>
WF_DEVICE T& matrix_element(const emulator::Lanes<T*>& rows, u32 matrix, u32 half) {
  const u32 group = emulator::lane() / 4, place = emulator::lane() % 4 * 2 + half;
  T* row = rows[8 * matrix + (TRANSPOSED ? place : group)];
  emulator::check_shared(row, 16, 16);
  return row[TRANSPOSED ? group : place];
}

template <bool TRANSPOSED, u32 N> WF_DEVICE void load_matrices(const void* row, u32 (&pairs)[N]) {
  const auto rows = emulator::exchange("ldmatrix", static_cast<const u16*>(row));
  for (u32 m = 0; m < N; ++m) {
    pairs[m] = matrix_element<TRANSPOSED>(rows, m, 0);
    pairs[m] |= u32(matrix_element<TRANSPOSED>(rows, m, 1)) << 16;
  }
}

template <bool TRANSPOSED, u32 N> WF_DEVICE void store_matrices(void* row, const u32 (&pairs)[N]) {
  const auto rows = emulator::exchange("stmatrix", static_cast<u16*>(row));
  for (u32 m = 0; m < N; ++m) {
    matrix_element<TRANSPOSED>(rows, m, 0) = pairs[m];
    matrix_element<TRANSPOSED>(rows, m, 1) = pairs[m] >> 16;
  }
}

// The sums are rounded after each term, which a tensor core does not promise.
WF_DEVICE void multiply_matrices(const u32 (&a)[4], const u32 (&b)[2], f32 (&sums)[4]) {
  struct Operands {
    u32 a[4], b[2];
  };
  const auto lanes = emulator::exchange("mma", Operands{{a[0], a[1], a[2], a[3]}, {b[0], b[1]}});
  const auto widen = [](u32 pair, u32 k) { return from_f16(u16(pair >> k % 2 * 16)); };
  for (u32 i = 0; i < 4; ++i) {
    const u32 row = emulator::lane() / 4 + i / 2 * 8, column = emulator::lane() % 4 * 2 + i % 2;
    for (u32 k = 0; k < 16; ++k) {
      sums[i] += widen(lanes[row % 8 * 4 + k % 8 / 2].a[k / 8 * 2 + row / 8], k) *
                 widen(lanes[column * 4 + k % 8 / 2].b[k / 8], k);
    }
  }
}

}  // namespace warpfuse
