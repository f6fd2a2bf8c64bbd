// A CUDA driver whose two GPUs use host memory, and that leaves kernels to a test's callback.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 };

void (*on_launch)(void* stream, void* buffers);
int n_inits, n_allocations, n_frees, n_downloads, n_context_waits, n_stream_waits, is_capturing;

#define GIVES(value) { *result = value; return 0; }
#define COUNTS(name, counter) int name() { ++counter; return 0; }
#define COPIES(name, effect) \
    int name(void* to, void* from, size_t n_bytes) { memcpy(to, from, n_bytes); effect; return 0; }

COUNTS(cuInit, n_inits)
COUNTS(cuCtxSynchronize, n_context_waits)
COUNTS(cuStreamWaitEvent, n_stream_waits)
COPIES(cuMemcpyHtoDAsync_v2, )
COPIES(cuMemcpyDtoDAsync_v2, )
COPIES(cuMemcpyDtoHAsync_v2, ++n_downloads)

int cuDriverGetVersion(int* result) GIVES(13000)
int cuDeviceGetCount(int* result) GIVES(2)
int cuDeviceGetAttribute(int* result, int attribute)
    GIVES(attribute == COMPUTE_CAPABILITY_MAJOR ? 9 : attribute == COMPUTE_CAPABILITY_MINOR ? 0 : 1 << 17)
int cuDevicePrimaryCtxRetain(uintptr_t* result) GIVES(8)
int cuStreamIsCapturing(void* stream, int* result) GIVES(is_capturing)
int cuFuncGetAttribute(int* result) GIVES(1024)
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* result) GIVES(1)
int cuMemHostAlloc(void** result, size_t n_bytes) GIVES(calloc(1, n_bytes))

int cuMemAlloc_v2(void** result, size_t n_bytes) {
    ++n_allocations;
    *result = aligned_alloc(256, (n_bytes + 255) & -256);
    return 0;
}

int cuMemFree_v2(void* address) {
    ++n_frees;
    free(address);
    return 0;
}

int cuMemsetD32Async(uint32_t* to, uint32_t word, size_t n_words) {
    while (n_words--) *to++ = word;
    return 0;
}

int cuLaunchKernel(void* function, int grid_x, int grid_y, int grid_z, int block_x, int block_y,
                   int block_z, int shared_bytes, void* stream, void** arguments) {
    if (on_launch) on_launch(stream, arguments[1]);
    return 0;
}
