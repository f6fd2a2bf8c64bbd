// Checks every memory access of a kernel before it happens.
//
// Kernels are compiled with the thread and undefined-behaviour sanitizers, but linked to this file
// in place of their libraries. The first makes the compiler report each access with its size. The
// second checks pointers against the alignment of their types, and arithmetic that would trap or
// give another result on a GPU.
#include "machine.h"

namespace emulator {
namespace {

// The distance in bytes from `address` to the nearest byte of `region`.
uintptr_t distance(const Region& region, uintptr_t address) {
  if (address < region.start) return region.start - address;
  return address - region.start < region.n_bytes ? 0 : address - region.start - region.n_bytes;
}

[[noreturn]] void fail_out_of_bounds(const char* verb, uintptr_t address, size_t n_bytes) {
  const Thread& self = current_thread();
  const Request& request = self.machine->request;
  const Region* nearest = &self.cta->shared;
  for (size_t i = 0; i < request.n_buffers; ++i) {
    const Region& buffer = request.buffers[i];
    if (distance(buffer, address) < distance(*nearest, address)) nearest = &buffer;
  }
  if (distance(*nearest, address) > 1u << 30) {
    fail(Fault::OutOfBounds, "%s of %zu bytes at %#zx, far from any buffer", verb, n_bytes, address);
  }
  fail(Fault::OutOfBounds, "%s of %zu bytes at offset %td of %s of %zu bytes", verb, n_bytes,
       static_cast<intptr_t>(address - nearest->start),
       nearest == &self.cta->shared ? "shared memory" : "a buffer", nearest->n_bytes);
}

const Region* find_buffer(Thread& self, uintptr_t address, size_t n_bytes) {
  if (self.last_buffer && self.last_buffer->holds(address, n_bytes)) return self.last_buffer;
  const Request& request = self.machine->request;
  for (size_t i = 0; i < request.n_buffers; ++i) {
    if (request.buffers[i].holds(address, n_bytes)) return self.last_buffer = &request.buffers[i];
  }
  return nullptr;
}

// The module holds the kernel's constant tables.
bool is_in_module(uintptr_t address, size_t n_bytes) {
  auto start = reinterpret_cast<uintptr_t>(__ehdr_start);
  return Region{start, reinterpret_cast<uintptr_t>(_end) - start, false}.holds(address, n_bytes);
}

enum class Access { Read, Write };

template <Access access>
[[gnu::noinline]] void check_beyond_stack(uintptr_t address, size_t n_bytes) {
  Thread& self = current_thread();
  if (self.cta->shared.holds(address, n_bytes)) return;
  const Region* buffer = find_buffer(self, address, n_bytes);
  if (access == Access::Read) {
    if (!buffer && !is_in_module(address, n_bytes)) fail_out_of_bounds("read", address, n_bytes);
    return;
  }
  if (!buffer) fail_out_of_bounds("write", address, n_bytes);
  if (!buffer->writable) {
    fail(Fault::ReadOnly, "write of %zu bytes at offset %zu of a read-only buffer of %zu bytes",
         n_bytes, address - buffer->start, buffer->n_bytes);
  }
  self.machine->note_progress();
}

// An access by compiled code. Other threads may run first, except inside an atomic, which is why
// only reads give way: an atomic's write follows its read at once.
template <Access access>
[[gnu::always_inline]] inline void check(const void* pointer, size_t n_bytes) {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  Thread& self = current_thread();
  Region stack{stack_pointer(), reinterpret_cast<uintptr_t>(&self) - stack_pointer(), true};
  if (stack.holds(address, n_bytes)) return;
  if (access == Access::Read && --self.machine->accesses_until_switch == 0) preempt();
  check_beyond_stack<access>(address, n_bytes);
}

void check_alignment(const void* address, size_t alignment) {
  if (size_t excess = reinterpret_cast<uintptr_t>(address) % alignment) {
    fail(Fault::Misaligned, "an access that needs %zu-byte alignment is %zu bytes past it",
         alignment, excess);
  }
}

}  // namespace

void check_read(const void* address, size_t n_bytes, size_t alignment) {
  check_alignment(address, alignment);
  if (n_bytes) check<Access::Read>(address, n_bytes);
}

void check_write(const void* address, size_t n_bytes, size_t alignment) {
  check_alignment(address, alignment);
  if (n_bytes) check<Access::Write>(address, n_bytes);
}

void check_shared(const void* pointer, size_t n_bytes, size_t alignment) {
  check_alignment(pointer, alignment);
  auto address = reinterpret_cast<uintptr_t>(pointer);
  if (!current_thread().cta->shared.holds(address, n_bytes)) {
    fail_out_of_bounds("shared-memory access", address, n_bytes);
  }
}

extern "C" {

#define EMULATOR_ACCESS_HOOKS(n) \
  void __tsan_read##n(void* address) { check<Access::Read>(address, n); } \
  void __tsan_write##n(void* address) { check<Access::Write>(address, n); }
EMULATOR_ACCESS_HOOKS(1)
EMULATOR_ACCESS_HOOKS(2)
EMULATOR_ACCESS_HOOKS(4)
EMULATOR_ACCESS_HOOKS(8)
EMULATOR_ACCESS_HOOKS(16)

void __tsan_read_range(void* address, size_t n_bytes) { check_read(address, n_bytes); }
void __tsan_write_range(void* address, size_t n_bytes) { check_write(address, n_bytes); }
void __tsan_init() {}
void __tsan_func_exit() {}

// Half of each stack is kept free, so that an overflow is seen before it does harm.
void __tsan_func_entry(void*) {
  if (stack_pointer() % STACK_BYTES < STACK_BYTES / 2) {
    fail(Fault::OutOfBounds, "the thread's stack passes %zu bytes", STACK_BYTES / 2);
  }
}

struct TypeMismatch {
  const char* file;
  uint32_t line, column;
  const void* type;
  uint8_t log2_alignment;
};

void __ubsan_handle_type_mismatch_v1_abort(const TypeMismatch* mismatch, void* address) {
  check_alignment(address, size_t{1} << mismatch->log2_alignment);
  fail(Fault::OutOfBounds, "an access through a null pointer");
}

void __ubsan_handle_out_of_bounds_abort(void*, intptr_t index) {
  fail(Fault::OutOfBounds, "the index %td is outside its array", index);
}

void __ubsan_handle_shift_out_of_bounds_abort(void*, uintptr_t, uintptr_t shift) {
  fail(Fault::Undefined, "a shift by %d is too wide for its type", static_cast<int>(shift));
}

void __ubsan_handle_divrem_overflow_abort(void*, uintptr_t, uintptr_t) {
  fail(Fault::Undefined, "an integer division by zero");
}

}  // extern "C"

}  // namespace emulator
