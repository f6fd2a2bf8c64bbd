// The few calls of NVIDIA's driver that the GPU test makes. It loads them itself, so it builds without CUDA.

#ifndef DRIVER_H
#define DRIVER_H

#include "check.h"

#include <dlfcn.h>

#define DRIVER_CALLS(X)                                       \
  X(cuInit, unsigned)                                         \
  X(cuDevicePrimaryCtxRetain, void **, int)                   \
  X(cuCtxSetCurrent, void *)                                  \
  X(cuStreamCreate, void **, unsigned)                        \
  X(cuStreamSynchronize, void *)                              \
  X(cuMemAlloc_v2, void **, size_t)                           \
  X(cuMemsetD8Async, void *, unsigned char, size_t, void *)   \
  X(cuMemcpyAsync, void *, const void *, size_t, void *)      \
  X(cuLaunchHostFunc, void *, void (*)(void *), void *)       \
  X(cuStreamBeginCapture_v2, void *, int)                     \
  X(cuStreamEndCapture, void *, void **)                      \
  X(cuGraphInstantiateWithFlags, void **, void *, uint64_t)   \
  X(cuGraphLaunch, void *, void *)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
#define LOAD(name, ...) CHECK((*(void **)&name = dlsym(driver, #name)) != NULL);
#define CUDA(call) CHECK((call) == 0)

DRIVER_CALLS(DECLARE)

// Makes the first GPU's primary context current, as the CUDA runtime would.
static void start_driver(void) {
  void *context, *driver = dlopen("libcuda.so.1", RTLD_NOW);
  CHECK(driver != NULL);
  DRIVER_CALLS(LOAD)
  CUDA(cuInit(0));
  CUDA(cuDevicePrimaryCtxRetain(&context, 0));
  CUDA(cuCtxSetCurrent(context));
}

// A stream that is not ordered with the default one.
static void *new_stream(void) {
  void *stream;
  CUDA(cuStreamCreate(&stream, 1));
  return stream;
}

// GPU memory that stays until the test ends.
static void *gpu_alloc(size_t size) {
  void *memory;
  CUDA(cuMemAlloc_v2(&memory, size));
  return memory;
}

// Copies in any direction, and waits.
static void copy(void *to, const void *from, size_t size, void *stream) {
  CUDA(cuMemcpyAsync(to, from, size, stream));
  CUDA(cuStreamSynchronize(stream));
}

#endif
