// A CUDA driver with one GPU that has memory, and that claims success but runs no kernel.
// The entry points that are not here succeed and do nothing.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 };

// A status, as the facade documents it, of a call that wrote a frame of 64 KiB.
static const uint64_t SUCCESS[4] = {1 << 16};

#define GIVES(value) { *result = value; return 0; }
#define COPIES(name) \
    int name(void* to, const void* from, size_t n_bytes) { memcpy(to, from, n_bytes); return 0; }

int cuDriverGetVersion(int* result) GIVES(13000)
int cuDeviceGetCount(int* result) GIVES(1)
int cuDeviceGetName(char* name) { strcpy(name, "Idle"); return 0; }
int cuDeviceGetAttribute(int* result, int attribute)
    GIVES(attribute == COMPUTE_CAPABILITY_MAJOR ? 9 : attribute == COMPUTE_CAPABILITY_MINOR ? 0 : 1 << 17)
int cuDevicePrimaryCtxRetain(uintptr_t* result) GIVES(8)
int cuStreamCreate(uintptr_t* result) GIVES(16)
int cuEventElapsedTime(float* result) GIVES(0.5f)
int cuFuncGetAttribute(int* result) GIVES(1024)
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* result) GIVES(1)

int cuMemAlloc_v2(void** result, size_t n_bytes) GIVES(aligned_alloc(256, (n_bytes + 255) & -256))
int cuMemHostAlloc(void** result, size_t n_bytes) GIVES(calloc(1, n_bytes))
int cuMemsetD8Async(void* to, uint8_t byte, size_t n_bytes) { memset(to, byte, n_bytes); return 0; }
COPIES(cuMemcpyHtoDAsync_v2)
COPIES(cuMemcpyDtoDAsync_v2)

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t n_bytes) {
    memcpy(to, n_bytes == sizeof SUCCESS ? SUCCESS : from, n_bytes);
    return 0;
}
