// Runs a launch's threads as fibers, in an order that the seed decides.
//
// A CTA runs for a random number of turns. In a turn, the runnable lanes of one of its warps each
// run until they block, in a random order. Fibers switch straight to one another, and back to the
// host only when the launch ends.
#include <sys/mman.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "machine.h"

#if !defined(__x86_64__) || !defined(__linux__)
#error "The kernel emulator needs x86-64 Linux."
#endif

// Pushes the callee-saved registers, stores the stack pointer, and undoes both on another stack.
extern "C" void emulator_switch(void** from, void* to);
asm(R"(
  .pushsection .text
  .hidden emulator_switch
  .globl emulator_switch
emulator_switch:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .popsection
)");

namespace emulator {
namespace {

constexpr unsigned N_SAVED_REGISTERS = 6;
constexpr size_t SHARED_GUARD_BYTES = 64 << 10;

// A launch that goes this long without progress is livelocked. A step is an access to global or
// shared memory, and a collective counts as several.
constexpr uint64_t MAX_IDLE_POLLS_PER_THREAD = 20'000;
constexpr uint64_t MAX_IDLE_STEPS = 1ull << 30;
constexpr unsigned STEPS_PER_COLLECTIVE = 4;
constexpr unsigned MEAN_ACCESSES_PER_SWITCH = 512;

// A 64-bit linear congruential generator, of which only the high bits are used.
unsigned random_below(Machine& machine, unsigned limit) {
  machine.random_state = machine.random_state * 6364136223846793005 + 1442695040888963407;
  return (machine.random_state >> 32) * limit >> 32;
}

unsigned lane_bit(const Thread& thread) { return 1u << thread.index % WARP_SIZE; }

void start_next_block(Machine& machine, Cta& cta) {
  cta.block_idx = machine.n_started++;
  cta.n_live = machine.request.n_threads;
  for (unsigned w = 0; w < machine.warps_per_cta; ++w) {
    unsigned n_lanes = std::min(WARP_SIZE, cta.n_live - w * WARP_SIZE);
    cta.warps[w].live = cta.warps[w].runnable = ~0u >> (WARP_SIZE - n_lanes);
  }
  auto* shared = reinterpret_cast<unsigned*>(cta.shared.start);
  std::generate_n(shared, (cta.shared.n_bytes + 3) / 4, [&] { return random_below(machine, ~0u); });
}

Warp* find_runnable_warp(Machine& machine, Cta& cta) {
  // Often the same warp goes on, so that it can get several collectives ahead of the others.
  unsigned n_warps = machine.warps_per_cta, first = random_below(machine, n_warps);
  if (&cta == machine.cta && machine.warp->runnable && random_below(machine, 4)) return machine.warp;
  for (unsigned i = 0; i < n_warps; ++i) {
    Warp& warp = cta.warps[(first + i) % n_warps];
    if (warp.runnable) return &warp;
  }
  return nullptr;
}

// Returns false if no thread can run.
bool start_turn(Machine& machine) {
  Warp* warp = machine.n_turns ? find_runnable_warp(machine, *machine.cta) : nullptr;
  if (!warp) {
    unsigned n_ctas = machine.ctas.size(), first = random_below(machine, n_ctas);
    for (unsigned i = 0; i < n_ctas && !warp; ++i) {
      Cta& cta = machine.ctas[(first + i) % n_ctas];
      if ((warp = find_runnable_warp(machine, cta))) machine.cta = &cta;
    }
    if (!warp) return false;
    machine.n_turns = 1u << random_below(machine, 10);
  }
  machine.n_turns--;
  machine.warp = warp;
  machine.waiting_lanes = warp->runnable;
  machine.lane = random_below(machine, WARP_SIZE);
  machine.lane_stride = random_below(machine, WARP_SIZE) | 1;
  return true;
}

Thread* next_thread(Machine& machine) {
  if (!machine.waiting_lanes && !start_turn(machine)) return nullptr;
  do {
    machine.lane = (machine.lane + machine.lane_stride) % WARP_SIZE;
  } while (!(machine.waiting_lanes >> machine.lane & 1));
  machine.waiting_lanes &= ~(1u << machine.lane);
  return machine.warp->lanes[machine.lane];
}

[[noreturn]] void return_to_host(Thread& self) {
  emulator_switch(&self.stack_pointer, self.machine->host_stack_pointer);
  __builtin_unreachable();
}

// With nothing to run, the launch is either finished or deadlocked.
[[noreturn]] void end_launch(Thread& self) {
  for (Cta& cta : self.machine->ctas) {
    for (unsigned w = 0; w < self.machine->warps_per_cta; ++w) {
      const Warp& warp = cta.warps[w];
      if (!warp.open) continue;
      const Rendezvous& stuck = warp.rendezvous[__builtin_ctz(warp.open)];
      fail(Fault::Deadlock, "lanes %#010x of warp %u of block %u wait at %s for lanes %#010x",
           stuck.meeting.arrived, w, cta.block_idx, stuck.collective.name,
           stuck.mask & warp.live & ~stuck.meeting.arrived);
    }
  }
  return_to_host(self);
}

// Returns once this thread is runnable and its turn has come.
void run_others(Thread& self) {
  Thread* next = next_thread(*self.machine);
  if (!next) end_launch(self);
  if (next != &self) emulator_switch(&self.stack_pointer, next->stack_pointer);
}

void count_steps(Machine& machine, unsigned n_steps) {
  machine.n_idle_steps += n_steps;
  if (machine.n_idle_steps > MAX_IDLE_STEPS) {
    fail(Fault::Livelock, "threads keep running, but none exits or stores to global memory");
  }
}

void release_barrier_if_full(Machine& machine, Cta& cta) {
  if (cta.n_at_barrier < cta.n_live) return;
  cta.n_at_barrier = 0;
  for (unsigned w = 0; w < machine.warps_per_cta; ++w) cta.warps[w].runnable = cta.warps[w].live;
}

void release_lanes_if_full(Warp& warp, unsigned index) {
  const Rendezvous& rendezvous = warp.rendezvous[index];
  if (rendezvous.mask & warp.live & ~rendezvous.meeting.arrived) return;
  warp.open &= ~(1u << index);
  warp.runnable |= rendezvous.meeting.arrived;
}

void check_same(Collective mine, Collective theirs) {
  bool same_name = mine.name == theirs.name || !strcmp(mine.name, theirs.name);
  if (same_name && mine.line == theirs.line) return;
  fail(Fault::Divergence, "this %s meets another thread's %s (line %d)", mine.name, theirs.name,
       theirs.line);
}

// The index of the rendezvous at which the lanes of `mask` are gathering, opened if need be.
unsigned find_rendezvous(Warp& warp, Collective collective, unsigned mask) {
  for (unsigned open = warp.open; open; open &= open - 1) {
    unsigned index = __builtin_ctz(open);
    if (warp.rendezvous[index].mask != mask) continue;
    check_same(collective, warp.rendezvous[index].collective);
    return index;
  }
  unsigned index = 0;
  while (warp.rendezvous[index].holders) ++index;
  Rendezvous& fresh = warp.rendezvous[index];
  fresh.collective = collective;
  fresh.mask = mask;
  fresh.meeting.arrived = 0;
  warp.open |= 1u << index;
  return index;
}

// An exited thread no longer holds up a collective or a barrier.
void exit_thread(Thread& self) {
  Machine& machine = *self.machine;
  Warp& warp = *self.warp;
  Cta& cta = *self.cta;
  machine.note_progress();
  warp.live &= ~lane_bit(self);
  warp.runnable &= ~lane_bit(self);
  for (unsigned open = warp.open; open; open &= open - 1) {
    release_lanes_if_full(warp, __builtin_ctz(open));
  }
  cta.n_live--;
  release_barrier_if_full(machine, cta);
  if (!cta.n_live && machine.n_started < machine.request.n_ctas) start_next_block(machine, cta);
}

// A fiber plays the same thread in each block that its CTA takes.
[[noreturn]] void run_fiber() {
  Thread& self = current_thread();
  const Request& request = self.machine->request;
  for (;;) {
    request.entry->call(request.arguments);
    exit_thread(self);
    run_others(self);
  }
}

Thread* create_thread(uintptr_t stack, Machine& machine, Cta& cta, unsigned index) {
  Thread& thread = thread_of_stack(stack);
  // The first switch pops zeroed registers and returns into `run_fiber`, as if called from null.
  auto* return_address = reinterpret_cast<uintptr_t*>(&thread) - 2;
  *return_address = reinterpret_cast<uintptr_t>(run_fiber);
  Warp* warp = &cta.warps[index / WARP_SIZE];
  thread = {return_address - N_SAVED_REGISTERS, &machine, &cta, warp, nullptr, nullptr, index};
  return &thread;
}

void launch(const Request& request, Report& report) {
  size_t n_ctas = std::min(request.n_ctas, request.resident_ctas);
  size_t shared_stride = (request.shared_bytes + SHARED_GUARD_BYTES) / 16 * 16;
  size_t n_bytes = (n_ctas * request.n_threads + 1) * STACK_BYTES + (n_ctas + 1) * shared_stride;
  void* memory = mmap(nullptr, n_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    report.fault = Fault::Launch;
    snprintf(report.message, sizeof report.message, "cannot map %zu bytes for stacks: %m", n_bytes);
    return;
  }
  // Only the top of each stack is ever touched.
  madvise(memory, n_bytes, MADV_NOHUGEPAGE);

  Machine machine{request, report, request.seed, (request.n_threads + WARP_SIZE - 1) / WARP_SIZE};
  machine.ctas.resize(n_ctas);
  uintptr_t stack = (reinterpret_cast<uintptr_t>(memory) + STACK_BYTES - 1) & -STACK_BYTES;
  uintptr_t shared = stack + n_ctas * request.n_threads * STACK_BYTES + SHARED_GUARD_BYTES / 2;
  for (Cta& cta : machine.ctas) {
    cta.shared = {shared, request.shared_bytes, true};
    shared += shared_stride;
    cta.warps.reset(new Warp[machine.warps_per_cta]);
    for (unsigned t = 0; t < request.n_threads; ++t, stack += STACK_BYTES) {
      cta.warps[t / WARP_SIZE].lanes[t % WARP_SIZE] = create_thread(stack, machine, cta, t);
    }
    start_next_block(machine, cta);
  }
  emulator_switch(&machine.host_stack_pointer, next_thread(machine)->stack_pointer);
  munmap(memory, n_bytes);
}

}  // namespace

unsigned thread_index() { return current_thread().index; }
unsigned block_index() { return current_thread().cta->block_idx; }
unsigned block_size() { return current_thread().machine->request.n_threads; }
unsigned n_ctas() { return current_thread().machine->request.n_ctas; }

unsigned char* shared_memory() {
  return reinterpret_cast<unsigned char*>(current_thread().cta->shared.start);
}

void poll() {
  Thread& self = current_thread();
  Machine& machine = *self.machine;
  uint64_t n_threads = machine.ctas.size() * machine.request.n_threads;
  if (++machine.n_idle_polls > MAX_IDLE_POLLS_PER_THREAD * std::max<uint64_t>(n_threads, 256)) {
    fail(Fault::Livelock, "threads keep polling, but none exits or stores to global memory");
  }
  // A CTA that waits for another soon gives way.
  if (!machine.waiting_lanes) machine.n_turns /= 2;
  run_others(self);
}

void preempt() {
  Thread& self = current_thread();
  Machine& machine = *self.machine;
  count_steps(machine, MEAN_ACCESSES_PER_SWITCH);
  machine.accesses_until_switch = 1 + random_below(machine, 2 * MEAN_ACCESSES_PER_SWITCH);
  run_others(self);
}

void sync_cta(Collective collective) {
  Thread& self = current_thread();
  Cta& cta = *self.cta;
  count_steps(*self.machine, STEPS_PER_COLLECTIVE);
  if (cta.n_at_barrier++ == 0) cta.barrier = collective;
  check_same(collective, cta.barrier);
  self.warp->runnable &= ~lane_bit(self);
  release_barrier_if_full(*self.machine, cta);
  run_others(self);
}

const Meeting& meet(Collective collective, unsigned mask, const void* value, size_t n_bytes) {
  Thread& self = current_thread();
  Warp& warp = *self.warp;
  unsigned bit = lane_bit(self);
  if (!(mask & bit)) {
    fail(Fault::Divergence, "the mask %#010x of %s leaves out its caller", mask, collective.name);
  }
  count_steps(*self.machine, STEPS_PER_COLLECTIVE);
  if (self.held) self.held->holders &= ~bit;

  unsigned index = find_rendezvous(warp, collective, mask);
  Rendezvous& rendezvous = warp.rendezvous[index];
  self.held = &rendezvous;
  rendezvous.holders |= bit;
  rendezvous.meeting.arrived |= bit;
  unsigned char* slot = rendezvous.meeting.values + self.index % WARP_SIZE * n_bytes;
  // The usual size is copied inline.
  if (n_bytes == 4) {
    memcpy(slot, value, 4);
  } else if (n_bytes) {
    memcpy(slot, value, n_bytes);
  }

  warp.runnable &= ~bit;
  release_lanes_if_full(warp, index);
  run_others(self);
  return rendezvous.meeting;
}

void fail(Fault fault, const char* format, ...) {
  Thread& self = current_thread();
  Report& report = self.machine->report;
  report.fault = fault;
  int n_chars = snprintf(report.message, sizeof report.message, "block %u, thread %u: ",
                         self.cta->block_idx, self.index);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(report.message + n_chars, sizeof report.message - n_chars, format, arguments);
  va_end(arguments);

  // A frame holds its caller's frame and then its return address.
  auto* frame = static_cast<uintptr_t*>(__builtin_frame_address(0));
  while (report.n_frames < std::size(report.frames) &&
         &thread_of_stack(reinterpret_cast<uintptr_t>(frame)) == &self && frame[1]) {
    report.frames[report.n_frames++] = frame[1] - 1 - reinterpret_cast<uintptr_t>(__ehdr_start);
    frame = reinterpret_cast<uintptr_t*>(frame[0]);
  }
  return_to_host(self);
}

}  // namespace emulator

extern "C" [[gnu::visibility("default")]] void emulator_launch(const emulator::Request* request,
                                                               emulator::Report* report) {
  emulator::launch(*request, *report);
}
