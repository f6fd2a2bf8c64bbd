// Describes a kernel to the runtime. The builder appends one `describe` for each entry it finds.
#pragma once
#include "runtime.h"

namespace warpfuse {}

namespace emulator {

template <auto kernel, class Signature = decltype(kernel)>
struct Caller;

template <auto kernel, class... Parameters>
struct Caller<kernel, void (*)(Parameters...)> {
  static constexpr size_t N_ARGUMENTS = sizeof...(Parameters);
  static constexpr size_t ARGUMENT_BYTES[] = {sizeof(Parameters)..., 0};

  // Takes the next argument from its bytes, which need not be aligned.
  template <class Next, class... Rest, class... Taken>
  EMULATOR_UNCHECKED static void take(const void* const* arguments, const Taken&... taken) {
    alignas(Next) unsigned char bytes[sizeof(Next)];
    __builtin_memcpy(bytes, *arguments, sizeof bytes);
    const Next& next = *reinterpret_cast<const Next*>(bytes);
    if constexpr (sizeof...(Rest) == 0) {
      kernel(taken..., next);
    } else {
      take<Rest...>(arguments + 1, taken..., next);
    }
  }

  static void call([[maybe_unused]] const void* const* arguments) {
    if constexpr (N_ARGUMENTS == 0) {
      kernel();
    } else {
      take<Parameters...>(arguments);
    }
  }
};

// Takes the arguments of the kernel's `__launch_bounds__`.
template <auto kernel>
constexpr Entry describe(unsigned max_block_size = 1024, unsigned = 0, unsigned = 0) {
  using Kernel = Caller<kernel>;
  return {Kernel::call, Kernel::ARGUMENT_BYTES, Kernel::N_ARGUMENTS, max_block_size};
}

}  // namespace emulator
