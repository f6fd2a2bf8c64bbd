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

}  // namespace warpfuse
