// What the emulator's runtime offers to the code that stands in for the GPU: cuda.h and ptx.cuh.
// Like a device header, it includes no system header.
#pragma once

using size_t = decltype(sizeof 0);

struct uint3 {
  unsigned x, y, z;
};

namespace emulator {

constexpr unsigned WARP_SIZE = 32;
constexpr unsigned MAX_EXCHANGE_BYTES = 64;

// These are constant for as long as a thread runs a kernel.
[[gnu::const]] unsigned thread_index();
[[gnu::const]] unsigned block_index();
[[gnu::const]] unsigned block_size();
[[gnu::const]] unsigned n_ctas();
[[gnu::const]] unsigned char* shared_memory();

// Fault unless the bytes lie in the right memory and `address` is a multiple of `alignment`.
void check_read(const void* address, size_t n_bytes, size_t alignment = 1);
void check_write(const void* address, size_t n_bytes, size_t alignment = 1);
void check_shared(const void* address, size_t n_bytes, size_t alignment = 1);

// Lets other threads run before the caller looks at a word that they may change. A launch that
// only polls is livelocked.
void poll();

// Names a collective and the source line that calls it. Threads that meet must agree on both.
struct Collective {
  const char* name;
  int line;
};

void sync_cta(Collective collective);

// What the lanes of a warp brought to a collective. It is valid until the caller's next one.
struct Meeting {
  unsigned arrived;
  // Lane i's value starts at byte i * n_bytes.
  alignas(16) unsigned char values[WARP_SIZE * MAX_EXCHANGE_BYTES];
};

// Waits until every lane of `mask` has either brought its value or exited.
const Meeting& meet(Collective collective, unsigned mask, const void* value, size_t n_bytes);

// A kernel, as the runtime calls it.
struct Entry {
  void (*call)(const void* const* arguments);
  const size_t* argument_bytes;
  size_t n_arguments;
  unsigned max_block_size;
};

}  // namespace emulator

// Marks a function whose accesses are the emulator's own, and so are not checked.
#define EMULATOR_UNCHECKED __attribute__((no_sanitize("thread", "undefined")))
