// Names that every header uses. No device header includes a system header.
#pragma once

#define WF_DEVICE __device__ __forceinline__
#define WF_UNROLL _Pragma("unroll")
#define WF_UNROLL_TWICE _Pragma("unroll 2")
#define WF_NO_UNROLL _Pragma("unroll 1")
#define WF_LIKELY(condition) __builtin_expect(bool(condition), true)
#define WF_UNLIKELY(condition) __builtin_expect(bool(condition), false)

namespace warpfuse {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;

constexpr u32 ALL_LANES = 0xffffffffu;
constexpr u32 LOW_NIBBLES = 0x0f0f0f0f;

// Selectors for `permute_bytes`. These take bytes or halves from each of its two words.
constexpr u32 EVEN_BYTES = 0x6420, ODD_BYTES = 0x7531, LOW_HALVES = 0x5410;
// These take bytes from the two words in turn, from their low halves or from their high ones.
constexpr u32 INTERLEAVED_LOW = 0x5140, INTERLEAVED_HIGH = 0x7362;
// This swaps the two bytes in each half of the first word.
constexpr u32 SWAPPED_BYTES = 0x2301;
// These fill the result with the top bit of one byte.
constexpr u32 SIGN_OF_BYTE_0 = 0x8888, SIGN_OF_BYTE_1 = 0x9999;

}  // namespace warpfuse
