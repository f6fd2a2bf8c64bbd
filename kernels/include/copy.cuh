// The accesses that lowered tile copies are made of. Each function is called by one thread, except
// that all lanes of a warp load or store fragments together.
#pragma once
#include "ptx.cuh"
#include "types.cuh"

namespace warpfuse::tile {

enum Cache { CACHED, STREAMING };
enum Orientation { PLAIN, TRANSPOSED };

// What one access moves. Indexed only by constants, it stays in registers.
template <class T, u32 N> struct Vector {
  T elements[N];
  WF_DEVICE T& operator[](u32 j) { return elements[j]; }
  WF_DEVICE const T& operator[](u32 j) const { return elements[j]; }
};

// The built-in type that a single instruction moves N_BYTES as.
template <u32 N_BYTES> struct Word;
template <> struct Word<1> { using Type = u8; };
template <> struct Word<2> { using Type = u16; };
template <> struct Word<4> { using Type = u32; };
template <> struct Word<8> { using Type = u64; };
template <> struct Word<16> { using Type = uint4; };

template <class To, class From> WF_DEVICE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Loads an element or a vector with one instruction. The address is a multiple of its size.
template <Cache CACHE = CACHED, class T> WF_DEVICE T load(const T* from) {
  const auto* word = reinterpret_cast<const typename Word<sizeof(T)>::Type*>(from);
  if constexpr (CACHE == STREAMING) return same_bits<T>(__ldcs(word));
  else return same_bits<T>(typename Word<sizeof(T)>::Type(*word));
}

// Stores an element or a vector with one instruction. The address is a multiple of its size.
template <Cache CACHE = CACHED, class T, class Value> WF_DEVICE void store(T* to, Value value) {
  using Bits = typename Word<sizeof(T)>::Type;
  const Bits bits = same_bits<Bits, T>(value);
  if constexpr (CACHE == STREAMING) __stcs(reinterpret_cast<Bits*>(to), bits);
  else *reinterpret_cast<Bits*>(to) = bits;
}

// Loads the first `count` elements of a vector, or all N if there are more. The rest are zero.
template <u32 N, Cache CACHE = CACHED, class T>
WF_DEVICE Vector<T, N> load_vector(const T* from, u32 count = N) {
  if (count >= N) return load<CACHE>(reinterpret_cast<const Vector<T, N>*>(from));
  Vector<T, N> vector = {};
  WF_UNROLL for (u32 j = 0; j < N - 1; j++) {
    if (j < count) vector[j] = load<CACHE>(from + j);
  }
  return vector;
}

// Stores the first `count` elements of a vector, or all N if there are more.
template <Cache CACHE = CACHED, class T, u32 N>
WF_DEVICE void store_vector(T* to, const Vector<T, N>& vector, u32 count = N) {
  if (count >= N) return store<CACHE>(reinterpret_cast<Vector<T, N>*>(to), vector);
  WF_UNROLL for (u32 j = 0; j < N - 1; j++) {
    if (j < count) store<CACHE>(to + j, vector[j]);
  }
}

// Loads this lane's pair from each of N / 2 matrices, given the row that the lane points to.
template <u32 N, Orientation ORIENTATION = PLAIN, class T>
WF_DEVICE Vector<T, N> load_fragments(const T* row) {
  Vector<u32, N / 2> pairs;
  load_matrices<ORIENTATION == TRANSPOSED>(row, pairs.elements);
  return same_bits<Vector<T, N>>(pairs);
}

// The inverse of `load_fragments`.
template <Orientation ORIENTATION = PLAIN, class T, u32 N>
WF_DEVICE void store_fragments(T* row, const Vector<T, N>& vector) {
  const auto pairs = same_bits<Vector<u32, N / 2>>(vector);
  store_matrices<ORIENTATION == TRANSPOSED>(row, pairs.elements);
}

// How much of an extent lies at or after `start`.
WF_DEVICE u32 remaining(u32 extent, u32 start) { return extent > start ? extent - start : 0; }

// The address of the element at offset `origin + step` of a swizzled tile. The two must have no bit
// in common among those that the swizzle reads or changes, or below them. Their sum is then an XOR,
// over which the swizzle distributes: `origin` is swizzled once for all steps, and a constant step
// costs an XOR at most, with the rest of it in the instruction's immediate offset.
template <u32 BITS, u32 BASE, u32 SHIFT, class T>
WF_DEVICE T* swizzle(T* tile, u32 origin, u32 step = 0) {
  constexpr u32 CHANGED = (((1u << BITS) - 1) << BASE) / sizeof(T);
  origin ^= (origin >> SHIFT) & CHANGED;
  step ^= (step >> SHIFT) & CHANGED;
  return tile + (origin ^ (step & CHANGED)) + (step & ~CHANGED);
}

}  // namespace warpfuse::tile
