// The CUDA built-ins, for the host compiler. This header is included before a kernel's source.
// `__global__` and `__launch_bounds__` stay undefined, because the builder finds entries by them.
#pragma once
#include "runtime.h"

#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(condition) ((void)0)

#define threadIdx (uint3{emulator::thread_index(), 0, 0})
#define blockIdx (uint3{emulator::block_index(), 0, 0})
#define blockDim (uint3{emulator::block_size(), 1, 1})
#define gridDim (uint3{emulator::n_ctas(), 1, 1})
constexpr int warpSize = emulator::WARP_SIZE;

// Vector types

#define EMULATOR_PAIR(name, T) \
  struct alignas(2 * sizeof(T)) name { T x, y; }; \
  inline name make_##name(T x, T y) { return {x, y}; }
#define EMULATOR_QUAD(name, T) \
  struct alignas(4 * sizeof(T)) name { T x, y, z, w; }; \
  inline name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

EMULATOR_PAIR(int2, int)
EMULATOR_PAIR(uint2, unsigned)
EMULATOR_PAIR(float2, float)
EMULATOR_PAIR(double2, double)
EMULATOR_PAIR(ulonglong2, unsigned long long)
EMULATOR_QUAD(int4, int)
EMULATOR_QUAD(uint4, unsigned)
EMULATOR_QUAD(float4, float)

// Collectives

namespace emulator {

inline unsigned lane() { return thread_index() % WARP_SIZE; }

template <class T>
struct Lanes {
  T values[WARP_SIZE];
  const T& operator[](unsigned lane) const { return values[lane]; }
};

// Gives every lane of the warp the values of all 32. Warp-wide instructions are built on this:
// `emulator::exchange("ldmatrix", row)[8]` is lane 8's `row`.
template <class T>
EMULATOR_UNCHECKED Lanes<T> exchange(const char* name, T value) {
  static_assert(sizeof(T) <= MAX_EXCHANGE_BYTES);
  Lanes<T> all;
  __builtin_memcpy(&all, meet({name, 0}, ~0u, &value, sizeof value).values, sizeof all);
  return all;
}

// As on a GPU, reading from a lane that is absent gives garbage.
template <class T>
EMULATOR_UNCHECKED T shuffle(Collective collective, unsigned mask, T value, unsigned source) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  const Meeting& meeting = meet(collective, mask, &value, sizeof value);
  if (meeting.arrived >> source & 1) return reinterpret_cast<const T*>(meeting.values)[source];
  __builtin_memset(&value, 0xcd, sizeof value);
  return value;
}

enum class Fold { Add, Or, And, Min, Max };

template <Fold fold, class T>
EMULATOR_UNCHECKED T reduce(Collective collective, unsigned mask, T value) {
  static_assert(sizeof(T) == 4);
  const Meeting& meeting = meet(collective, mask, &value, sizeof value);
  unsigned others = meeting.arrived & ~(1u << thread_index() % WARP_SIZE);
  for (; others; others &= others - 1) {
    T other = reinterpret_cast<const T*>(meeting.values)[__builtin_ctz(others)];
    if (fold == Fold::Add) value = unsigned(value) + unsigned(other);
    if (fold == Fold::Or) value |= other;
    if (fold == Fold::And) value &= other;
    if (fold == Fold::Min && other < value) value = other;
    if (fold == Fold::Max && other > value) value = other;
  }
  return value;
}

}  // namespace emulator

#define EMULATOR_CALLER int line = __builtin_LINE()

inline void __syncthreads(EMULATOR_CALLER) { emulator::sync_cta({"__syncthreads", line}); }

// Lanes may meet at different calls of this one.
inline void __syncwarp(unsigned mask = ~0u) { emulator::meet({"__syncwarp", 0}, mask, nullptr, 0); }

// The unary plus widens a narrow integer, as overload resolution does in CUDA.
template <class T>
auto __shfl_sync(unsigned mask, T value, int source, int width = 32, EMULATOR_CALLER) {
  unsigned from = (emulator::lane() & -width) | (source & (width - 1));
  return emulator::shuffle({"__shfl_sync", line}, mask, +value, from);
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, EMULATOR_CALLER) {
  unsigned lane = emulator::lane(), step = delta % 32;
  unsigned from = (lane & (width - 1)) >= step ? lane - step : lane;
  return emulator::shuffle({"__shfl_up_sync", line}, mask, +value, from);
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, EMULATOR_CALLER) {
  unsigned lane = emulator::lane(), step = delta % 32;
  unsigned from = lane + step <= (lane | (width - 1)) ? lane + step : lane;
  return emulator::shuffle({"__shfl_down_sync", line}, mask, +value, from);
}

template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32, EMULATOR_CALLER) {
  unsigned lane = emulator::lane(), partner = lane ^ (flip & 31);
  unsigned from = partner <= (lane | (width - 1)) ? partner : lane;
  return emulator::shuffle({"__shfl_xor_sync", line}, mask, +value, from);
}

inline unsigned __ballot_sync(unsigned mask, int predicate, EMULATOR_CALLER) {
  unsigned vote = unsigned(predicate != 0) << emulator::lane();
  return emulator::reduce<emulator::Fold::Or>({"__ballot_sync", line}, mask, vote);
}

inline int __any_sync(unsigned mask, int predicate, EMULATOR_CALLER) {
  return emulator::reduce<emulator::Fold::Or>({"__any_sync", line}, mask, int(predicate != 0));
}

inline int __all_sync(unsigned mask, int predicate, EMULATOR_CALLER) {
  return emulator::reduce<emulator::Fold::And>({"__all_sync", line}, mask, int(predicate != 0));
}

#if __CUDA_ARCH__ >= 800
#define EMULATOR_REDUCE(name, fold, T) \
  inline T name(unsigned mask, T value, EMULATOR_CALLER) { \
    return emulator::reduce<emulator::Fold::fold>({#name, line}, mask, value); \
  }
EMULATOR_REDUCE(__reduce_add_sync, Add, unsigned)
EMULATOR_REDUCE(__reduce_add_sync, Add, int)
EMULATOR_REDUCE(__reduce_min_sync, Min, unsigned)
EMULATOR_REDUCE(__reduce_min_sync, Min, int)
EMULATOR_REDUCE(__reduce_max_sync, Max, unsigned)
EMULATOR_REDUCE(__reduce_max_sync, Max, int)
EMULATOR_REDUCE(__reduce_or_sync, Or, unsigned)
EMULATOR_REDUCE(__reduce_and_sync, And, unsigned)
#endif

// Integers

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (a > b ? 0u + a - b : 0u + b - a); }

// `part` gives the result for the same field of each operand.
#define EMULATOR_FIELDS(name, Field, part) \
  inline unsigned name(unsigned a, unsigned b, unsigned sum = 0) { \
    for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Field)) { \
      unsigned x = (Field)(a >> shift), y = (Field)(b >> shift); \
      sum += part; \
    } \
    return sum; \
  }
EMULATOR_FIELDS(__vsadu4, unsigned char, x > y ? x - y : y - x)
EMULATOR_FIELDS(__dp4a, unsigned char, x * y)
EMULATOR_FIELDS(__vminu2, unsigned short, (x < y ? x : y) << shift)
EMULATOR_FIELDS(__vmaxu2, unsigned short, (x > y ? x : y) << shift)

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

namespace emulator {
inline unsigned long long join(unsigned low, unsigned high) { return 1ull * high << 32 | low; }
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int byte = 0; byte < 4; ++byte) {
    unsigned source = selector >> 4 * byte & 7;
    result |= (emulator::join(low, high) >> 8 * source & 0xff) << 8 * byte;
  }
  return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return emulator::join(low, high) << (shift < 32 ? shift : 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return emulator::join(low, high) >> (shift < 32 ? shift : 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

// CUDA has an overload for each pair of one width. A mixed pair compares as unsigned.
#define EMULATOR_MIN_MAX(Result, A, B) \
  inline Result min(A a, B b) { Result x = a, y = b; return x < y ? x : y; } \
  inline Result max(A a, B b) { Result x = a, y = b; return x > y ? x : y; }
#define EMULATOR_INTEGER(T) \
  EMULATOR_MIN_MAX(T, T, T) \
  EMULATOR_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  EMULATOR_MIN_MAX(unsigned T, T, unsigned T) \
  EMULATOR_MIN_MAX(unsigned T, unsigned T, T) \
  inline T abs(T x) { return x < 0 ? 0ull - x : x; }
EMULATOR_INTEGER(int)
EMULATOR_INTEGER(long)
EMULATOR_INTEGER(long long)

// Floats

#define EMULATOR_BIT_CAST(name, To, From) \
  inline To name(From x) { return __builtin_bit_cast(To, x); }
EMULATOR_BIT_CAST(__float_as_int, int, float)
EMULATOR_BIT_CAST(__float_as_uint, unsigned, float)
EMULATOR_BIT_CAST(__int_as_float, float, int)
EMULATOR_BIT_CAST(__uint_as_float, float, unsigned)
EMULATOR_BIT_CAST(__double_as_longlong, long long, double)
EMULATOR_BIT_CAST(__longlong_as_double, double, long long)

inline int __double2loint(double x) { return __double_as_longlong(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(emulator::join(low, high));
}

namespace emulator {
// A GPU's f32 arithmetic has one NaN, where the host's keeps an operand's payload.
inline float result(float x) { return x == x ? x : __uint_as_float(0x7fffffff); }
inline double result(double x) { return x; }
}  // namespace emulator

// `f` is the suffix of the C library's function for `T`, and `letter` is CUDA's for it.
#define EMULATOR_FLOAT(T, f, letter) \
  inline T __fma##f##_rn(T a, T b, T c) { return emulator::result(__builtin_fma##f(a, b, c)); } \
  inline T __##letter##add_rn(T a, T b) { return emulator::result(a + b); } \
  inline T __##letter##sub_rn(T a, T b) { return emulator::result(a - b); } \
  inline T __##letter##mul_rn(T a, T b) { return emulator::result(a * b); } \
  inline T __##letter##div_rn(T a, T b) { return emulator::result(a / b); } \
  inline T __##letter##rcp_rn(T x) { return emulator::result(1 / x); } \
  inline T fma(T a, T b, T c) { return __fma##f##_rn(a, b, c); } \
  inline T fabs(T x) { return __builtin_fabs##f(x); } \
  inline T rint(T x) { return __builtin_rint##f(x); } \
  inline T copysign(T x, T sign) { return __builtin_copysign##f(x, sign); } \
  inline bool isnan(T x) { return x != x; } \
  inline bool isinf(T x) { return __builtin_isinf(x); } \
  inline bool isfinite(T x) { return __builtin_isfinite(x); } \
  inline bool signbit(T x) { return __builtin_signbit(x); } \
  /* These ignore a NaN, and put -0 below +0. */ \
  inline T fmin(T a, T b) { return emulator::result(b != b || a < b || (a == b && signbit(a)) ? a : b); } \
  inline T fmax(T a, T b) { return emulator::result(b != b || a > b || (a == b && signbit(b)) ? a : b); } \
  inline T min(T a, T b) { return fmin(a, b); } \
  inline T max(T a, T b) { return fmax(a, b); }
EMULATOR_FLOAT(float, f, f)
EMULATOR_FLOAT(double, , d)

inline float fmaf(float a, float b, float c) { return fma(a, b, c); }
inline float fabsf(float x) { return fabs(x); }
inline float rintf(float x) { return rint(x); }
inline float copysignf(float x, float sign) { return copysign(x, sign); }
inline float fminf(float a, float b) { return fmin(a, b); }
inline float fmaxf(float a, float b) { return fmax(a, b); }
inline float __saturatef(float x) { return fmin(fmax(x, 0.0f), 1.0f); }
inline float __fsqrt_rn(float x) { return __builtin_sqrtf(x); }

inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline double __ll2double_rn(long long x) { return x; }
inline double __ull2double_rn(unsigned long long x) { return x; }
inline float __double2float_rn(double x) { return x; }

inline float __double2float_rz(double x) {
  float nearest = x;
  return fabs(double(nearest)) > fabs(x) ? __uint_as_float(__float_as_uint(nearest) - 1) : nearest;
}

// Memory. Threads run one at a time, so every access is already ordered.

inline void __threadfence() { emulator::poll(); }
inline void __threadfence_block() { emulator::poll(); }
inline void __nanosleep(unsigned) { emulator::poll(); }

namespace emulator {

// Keeps an argument out of template deduction, so that it converts to the pointer's type.
template <class T>
struct Identity {
  using Type = T;
};
template <class T>
using Operand = typename Identity<T>::Type;

template <class T, class Update>
T atomic(T* word, Update update) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  poll();
  T old = *word, updated = update(old);
  // A store counts as progress, which a spin on an unchanged word is not.
  if (updated != old) *word = updated;
  return old;
}

}  // namespace emulator

#define EMULATOR_ATOMIC(name, updated) \
  template <class T> \
  T name(T* word, emulator::Operand<T> value) { \
    return emulator::atomic(word, [=]([[maybe_unused]] T old) -> T { return updated; }); \
  }
EMULATOR_ATOMIC(atomicAdd, old + value)
EMULATOR_ATOMIC(atomicSub, old - value)
EMULATOR_ATOMIC(atomicMin, min(old, value))
EMULATOR_ATOMIC(atomicMax, max(old, value))
EMULATOR_ATOMIC(atomicAnd, old & value)
EMULATOR_ATOMIC(atomicOr, old | value)
EMULATOR_ATOMIC(atomicXor, old ^ value)
EMULATOR_ATOMIC(atomicExch, value)

template <class T>
T atomicCAS(T* word, emulator::Operand<T> expected, emulator::Operand<T> value) {
  return emulator::atomic(word, [=](T old) { return old == expected ? value : old; });
}

template <class T> T __ldg(const T* from) { return *from; }
template <class T> T __ldca(const T* from) { return *from; }
template <class T> T __ldcg(const T* from) { return *from; }
template <class T> T __ldcs(const T* from) { return *from; }
template <class T> void __stcg(T* to, emulator::Operand<T> value) { *to = value; }
template <class T> void __stcs(T* to, emulator::Operand<T> value) { *to = value; }

// The compiler does not instrument these two.
inline void* memcpy(void* to, const void* from, size_t n_bytes) {
  emulator::check_read(from, n_bytes);
  emulator::check_write(to, n_bytes);
  return __builtin_memcpy(to, from, n_bytes);
}

inline void* memset(void* to, int byte, size_t n_bytes) {
  emulator::check_write(to, n_bytes);
  return __builtin_memset(to, byte, n_bytes);
}
