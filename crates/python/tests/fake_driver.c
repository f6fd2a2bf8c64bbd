// A CUDA driver whose two GPUs use host memory, and that leaves kernels to a test's callback.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 };
enum { RELAXED = 2, CAPTURE_UNSUPPORTED = 900 };

void (*on_launch)(void* stream, void* buffers);
int n_inits, n_allocations, n_frees, n_downloads, n_context_waits, n_stream_waits, is_capturing;
int n_launches, capability = 90;

// What calls give in place of success.
int init_status, load_status, allocation_status, launch_status;
// The start of the last module that was loaded.
char image[1024];

// Whether cuMemFree waits for the device, which a driver may or may not do.
int freeing_waits = 1;
// A test sets `is_busy`, and a wait for the whole device clears it.
int is_busy, n_frees_while_busy;
static void (*queued_function)(void*);
static void* queued_data;
// What the runtime allocates only in order to free it.
static char lone_byte;

// Another stream is being captured in global mode. The rules are those seen on driver 580.
int is_other_capturing, n_capture_faults;
static _Thread_local int capture_mode;

#define UNLESS_CAPTURING(allowed) \
    if (is_other_capturing && !(allowed)) { ++n_capture_faults; return CAPTURE_UNSUPPORTED; }

static void finish_all_work(void) {
    if (queued_function) queued_function(queued_data);
    queued_function = NULL;
    is_busy = 0;
}

#define GIVES(value) { *result = value; return 0; }
#define COUNTS(name, counter) int name() { ++counter; return 0; }
#define COPIES(name, effect) \
    int name(void* to, void* from, size_t n_bytes) { memcpy(to, from, n_bytes); effect; return 0; }

COUNTS(cuStreamWaitEvent, n_stream_waits)
COPIES(cuMemcpyHtoDAsync_v2, )
COPIES(cuMemcpyDtoDAsync_v2, )
COPIES(cuMemcpyDtoHAsync_v2, ++n_downloads)

int cuDriverGetVersion(int* result) GIVES(13000)
int cuDeviceGetCount(int* result) GIVES(2)
int cuDeviceGetAttribute(int* result, int attribute)
    GIVES(attribute == COMPUTE_CAPABILITY_MAJOR ? capability / 10
          : attribute == COMPUTE_CAPABILITY_MINOR ? capability % 10 : 1 << 17)
int cuDevicePrimaryCtxRetain(uintptr_t* result) GIVES(8)
int cuStreamIsCapturing(void* stream, int* result) GIVES(is_capturing)
int cuFuncGetAttribute(int* result) GIVES(1024)
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* result) GIVES(1)

int cuInit() {
    ++n_inits;
    return init_status;
}

int cuModuleLoadDataEx(void* module, const char* bytes) {
    strncpy(image, bytes, sizeof image - 1);
    return load_status;
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
    int previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return 0;
}

int cuCtxSynchronize() {
    UNLESS_CAPTURING(0)
    ++n_context_waits;
    finish_all_work();
    return 0;
}

int cuStreamSynchronize() {
    UNLESS_CAPTURING(capture_mode == RELAXED)
    return 0;
}

int cuLaunchHostFunc(void* stream, void (*function)(void*), void* data) {
    queued_function = function;
    queued_data = data;
    return 0;
}

int cuMemHostAlloc(void** result, size_t n_bytes) {
    UNLESS_CAPTURING(capture_mode == RELAXED)
    GIVES(calloc(1, n_bytes))
}

int cuMemAlloc_v2(void** result, size_t n_bytes) {
    UNLESS_CAPTURING(capture_mode == RELAXED)
    if (allocation_status) return allocation_status;
    if (n_bytes == 1) GIVES(&lone_byte)
    ++n_allocations;
    GIVES(memset(aligned_alloc(256, (n_bytes + 255) & -256), 0, n_bytes))
}

int cuMemFree_v2(void* address) {
    UNLESS_CAPTURING(capture_mode == RELAXED)
    if (freeing_waits) finish_all_work();
    if (address == &lone_byte) {
        n_context_waits += freeing_waits;
        return 0;
    }
    ++n_frees;
    n_frees_while_busy += is_busy;
    free(address);
    return 0;
}

int cuMemsetD32Async(uint32_t* to, uint32_t word, size_t n_words) {
    while (n_words--) *to++ = word;
    return 0;
}

int cuLaunchKernel(void* function, int grid_x, int grid_y, int grid_z, int block_x, int block_y,
                   int block_z, int shared_bytes, void* stream, void** arguments) {
    ++n_launches;
    if (launch_status) return launch_status;
    if (on_launch) on_launch(stream, arguments[0]);
    return 0;
}
