// The state of one launch, which the scheduler and the checks share.
#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime.h"

namespace emulator {

// The next four types are mirrored in tests/src/emulator/ffi.rs.

struct Region {
  uintptr_t start;
  size_t n_bytes;
  bool writable;

  bool holds(uintptr_t address, size_t size) const {
    return size <= n_bytes && address - start <= n_bytes - size;
  }
};

struct Request {
  const Entry* entry;
  const void* const* arguments;
  const Region* buffers;
  size_t n_buffers;
  uint32_t n_ctas, n_threads, shared_bytes, resident_ctas;
  uint64_t seed;
};

enum class Fault : uint32_t {
  None,
  OutOfBounds,
  ReadOnly,
  Misaligned,
  Undefined,
  Divergence,
  Deadlock,
  Livelock,
  Launch,
};

struct Report {
  Fault fault;
  uint32_t n_frames;
  // Offsets into the module of the calls that led to the fault, innermost first.
  uintptr_t frames[16];
  char message[512];
};

struct Thread;
struct Cta;
struct Machine;

// A warp collective, from its first arrival until its last lane has moved on to another.
struct Rendezvous {
  Collective collective;
  unsigned mask;
  unsigned holders = 0;
  Meeting meeting;
};

// The masks have a bit for each lane.
struct Warp {
  Thread* lanes[WARP_SIZE];
  unsigned live = 0;
  unsigned runnable = 0;
  // This mask has a bit for each rendezvous that still waits for lanes.
  unsigned open = 0;
  // A lane holds at most one, so there is always a free one.
  Rendezvous rendezvous[WARP_SIZE];
};

// A place for a resident CTA. When its threads have exited, it takes the launch's next CTA.
struct Cta {
  unsigned block_idx;
  unsigned n_live = 0;
  unsigned n_at_barrier = 0;
  Collective barrier;
  Region shared;
  std::unique_ptr<Warp[]> warps;
};

// It lies at the top of the thread's stack.
struct Thread {
  void* stack_pointer;
  Machine* machine;
  Cta* cta;
  Warp* warp;
  Rendezvous* held;
  const Region* last_buffer;
  unsigned index;
};

struct Machine {
  const Request& request;
  Report& report;
  uint64_t random_state;
  unsigned warps_per_cta;
  void* host_stack_pointer = nullptr;
  std::vector<Cta> ctas = {};
  unsigned n_started = 0;

  // The CTA that runs for `n_turns` more turns, the warp whose turn it is, and its lanes to come.
  Cta* cta = nullptr;
  unsigned n_turns = 0;
  Warp* warp = nullptr;
  unsigned waiting_lanes = 0;
  unsigned lane = 0, lane_stride = 1;

  // What has happened since a thread last exited or stored to global memory.
  uint64_t n_idle_polls = 0, n_idle_steps = 0;
  int accesses_until_switch = 1;

  void note_progress() { n_idle_polls = n_idle_steps = 0; }
};

// Stacks are aligned to their size, so any address in one leads to its thread. That spares every
// checked access a thread-local lookup, and lets launches run side by side in one process.
constexpr uintptr_t STACK_BYTES = 256 << 10;

inline Thread& thread_of_stack(uintptr_t address) {
  // Staggering the tops keeps them from all competing for one set of the processor's cache.
  uintptr_t stagger = address / STACK_BYTES % 32 * 64;
  return *reinterpret_cast<Thread*>((address | (STACK_BYTES - 1)) - 63 - stagger);
}
static_assert(sizeof(Thread) <= 64);

inline uintptr_t stack_pointer() {
  uintptr_t address;
  asm("mov %%rsp, %0" : "=r"(address));
  return address;
}

inline Thread& current_thread() { return thread_of_stack(stack_pointer()); }

// Lets other threads run, in the middle of a long stretch of memory accesses.
void preempt();

// Ends the launch with a fault of the current thread.
[[noreturn, gnu::format(printf, 2, 3)]] void fail(Fault fault, const char* format, ...);

// The bounds of the loaded module, which the linker defines.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];

}  // namespace emulator
