// warpfuse compresses numeric arrays within a guaranteed error bound, on NVIDIA GPUs or the CPU.
//
// These rules hold for every call:
//
// - It returns WARPFUSE_OK or the kind of its failure, and warpfuse_last_error() gives the message.
// - A struct starts as all zeros, with its own size in `struct_size`.
// - A pointer may be NULL only where its call says so. No pointer is kept after the call, except
//   those to the values and the buffers of a warpfuse_batch.
// - Nothing else may write the memory that a call reads, or use the memory that it writes.
//   An array's memory is all that lies between its lowest and its highest address, with any gaps
//   that its strides leave. So two threads may not fill arrays that interleave.
// - Any thread may make any call with any handle, until one of them closes that handle.

#ifndef WARPFUSE_H
#define WARPFUSE_H

// This file is generated from crates/capi/src.

#include <stddef.h>
#include <stdint.h>

// The most axes that an array can have.
#define WARPFUSE_MAX_RANK 32

// The most fill values that an array can have.
#define WARPFUSE_MAX_FILLS 8

// The outcome of a call. Later releases may add kinds of failure.
typedef enum warpfuse_status {
  // It succeeded.
  WARPFUSE_OK = 0,
  // The call is wrong, whatever the data.
  WARPFUSE_ERROR_ARGUMENT = 1,
  // A frame does not fit its buffer.
  WARPFUSE_ERROR_BUFFER_TOO_SMALL = 2,
  // A frame or a file is damaged, cut short, or something else altogether.
  WARPFUSE_ERROR_DAMAGED = 3,
  // A frame or a file needs a newer release, or is past a limit of the format.
  WARPFUSE_ERROR_UNSUPPORTED = 4,
  // There is no such file, array or attribute.
  WARPFUSE_ERROR_NOT_FOUND = 5,
  // A file could not be read or written.
  WARPFUSE_ERROR_IO = 6,
  // The host or the GPU ran out of memory.
  WARPFUSE_ERROR_OUT_OF_MEMORY = 7,
  // There is no such GPU or no driver, or this process was forked after CUDA had started.
  WARPFUSE_ERROR_NO_GPU = 8,
  // The GPU or its driver failed, or NVRTC failed or is missing.
  WARPFUSE_ERROR_GPU = 9,
  // A bug in warpfuse.
  WARPFUSE_ERROR_INTERNAL = 10,
} warpfuse_status;

// The type of an array's values.
typedef enum warpfuse_type {
  // Only in a `warpfuse_info`: a type that C cannot read, such as NumPy's times or floats of 4
  // bits.
  WARPFUSE_OTHER_TYPE = 0,
  WARPFUSE_F32 = 1,
  WARPFUSE_F64 = 2,
  WARPFUSE_F16 = 3,
  WARPFUSE_BF16 = 4,
  // Two floats: the real part, and then the imaginary one.
  WARPFUSE_COMPLEX64 = 5,
  // Two doubles.
  WARPFUSE_COMPLEX128 = 6,
  WARPFUSE_I8 = 7,
  WARPFUSE_I16 = 8,
  WARPFUSE_I32 = 9,
  WARPFUSE_I64 = 10,
  WARPFUSE_U8 = 11,
  WARPFUSE_U16 = 12,
  WARPFUSE_U32 = 13,
  WARPFUSE_U64 = 14,
  // One byte each.
  WARPFUSE_BOOL = 15,
  WARPFUSE_F8_E4M3 = 16,
  WARPFUSE_F8_E4M3FNUZ = 17,
  WARPFUSE_F8_E4M3IEEE = 18,
  WARPFUSE_F8_E4M3B11FNUZ = 19,
  WARPFUSE_F8_E5M2 = 20,
  WARPFUSE_F8_E5M2FNUZ = 21,
  WARPFUSE_F8_E3M4 = 22,
  WARPFUSE_F8_E8M0 = 23,
} warpfuse_type;

// Where some memory is.
typedef enum warpfuse_memory {
  // On the host, pinned or not.
  WARPFUSE_HOST = 0,
  // On the GPU of the call's device, as from cudaMalloc or cudaMallocManaged.
  WARPFUSE_GPU = 1,
} warpfuse_memory;

// How small the data becomes, and how fast. Every coder keeps the bound.
typedef enum warpfuse_coder {
  // For data that stays on the GPU.
  WARPFUSE_CODER_FAST = 0,
  // Smaller, at nearly that speed.
  WARPFUSE_CODER_TIGHT = 1,
  // The smallest, for disks and archives. Compressing its output again can add to the error.
  WARPFUSE_CODER_MAX = 2,
} warpfuse_coder;

// One or more arrays in GPU memory, bound to their buffers there, with their kernels and scratch.
typedef struct warpfuse_batch warpfuse_batch;

// The CPU or a GPU, with its kernels and its pool of memory. Every device writes the same bytes.
// Wherever a call takes a device, NULL is the CPU.
typedef struct warpfuse_device warpfuse_device;

// An open .wf file. Whatever it gives has passed its checksum. Threads and forked children may
// read through it side by side.
typedef struct warpfuse_reader warpfuse_reader;

// A .wf file that is being written. It holds named arrays and attributes, under checksums. Threads
// that share a writer take turns, and a forked child cannot use its parent's.
typedef struct warpfuse_writer warpfuse_writer;

// Values in the caller's memory, for a call to read or to fill.
typedef struct warpfuse_array {
  // sizeof(warpfuse_array).
  size_t struct_size;
  // The value whose indices are all 0.
  void *data;
  // A `warpfuse_type`.
  int32_t type;
  // A `warpfuse_memory`.
  int32_t memory;
  // For GPU memory, the cudaStream_t or CUstream to work on. NULL is the legacy default stream.
  void *stream;
  // The number of axes, which is 0 for a single value.
  size_t rank;
  // The extents, with the slowest axis first, and then zeros.
  size_t shape[WARPFUSE_MAX_RANK];
  // The distance between neighbours along each axis, in values. It may be negative. If all are
  // 0, the values are in C's order with no gaps.
  ptrdiff_t strides[WARPFUSE_MAX_RANK];
} warpfuse_array;

// How to compress. With no bound, every bit comes back. NaN and the infinities always do.
typedef struct warpfuse_options {
  // sizeof(warpfuse_options).
  size_t struct_size;
  // No error is greater than this.
  double abs;
  // No error is greater than this fraction of the values' range. It goes with no other bound.
  double rel;
  // No error is greater than this fraction of its own value's magnitude, or `abs` if that is
  // more.
  double pointwise;
  // Unless both are 0, the least and the greatest value that `rel` refers to. So the parts of
  // one field can share a bound.
  double range[2];
  // How many of `fills` are set. The others must be 0.
  size_t n_fills;
  // Values that mark missing data. They come back exactly, and no other value becomes one.
  double fills[WARPFUSE_MAX_FILLS];
  // A `warpfuse_coder`.
  int32_t coder;
  // Unless it is 0, the least and the greatest value come back exactly, and none decodes outside
  // them. Files and `rel` always do that.
  int32_t exact_extremes;
  // The name of a predictor, such as "transform3d". If it is empty, warpfuse chooses.
  char predictor[32];
} warpfuse_options;

// Memory that has a frame at its start, or is to get one. A frame is one compressed array. It
// records its type, shape and bound, but has no checksum.
typedef struct warpfuse_buffer {
  // sizeof(warpfuse_buffer).
  size_t struct_size;
  // The first byte. In GPU memory, it must be aligned to 4.
  void *data;
  // A `warpfuse_memory`. A buffer in GPU memory is used on its array's stream.
  int32_t memory;
  // How many bytes are there, which may be more than the frame has.
  size_t size;
  // A result, which no call reads: the bytes of the frame that was written, or that did not fit.
  size_t frame_size;
} warpfuse_buffer;

// A description of a compressed array. The caller sets `struct_size`, and a call fills in the
// rest.
typedef struct warpfuse_info {
  // sizeof(warpfuse_info).
  size_t struct_size;
  // A `warpfuse_type`.
  int32_t type;
  // The number of axes.
  size_t rank;
  // The extents, and then zeros.
  size_t shape[WARPFUSE_MAX_RANK];
  // The bytes that the values take, with no gaps. Check it before you allocate for data that you
  // do not trust.
  size_t values_size;
  // The bytes of the frame, or those that the array takes in its file.
  size_t compressed_size;
  // The absolute bound, or the one that a relative bound came to.
  double abs;
  // The pointwise bound. If it and `abs` are 0, every bit comes back.
  double pointwise;
  // How many of `fills` are set.
  size_t n_fills;
  // The declared fill values.
  double fills[WARPFUSE_MAX_FILLS];
} warpfuse_info;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's last call that failed, in UTF-8. It is never NULL, and stays valid
// until another of this thread's calls fails.
const char *warpfuse_last_error(void);

// The library's release, such as "0.1.0".
const char *warpfuse_version(void);

// Opens the device called "cpu", "cuda:N", "auto" or "prefer-cuda". The last two choose between
// the CPU and the first GPU in each call. Only "cuda:N" takes GPU memory, and "cuda" is "cuda:0".
//
// If `name` is NULL, the environment variable WARPFUSE_DEVICE gives it, or else it is "auto".
enum warpfuse_status warpfuse_device_open(const char *name, struct warpfuse_device **device);

// Fails if "auto" or "prefer-cuda" has had to give the CPU some work because the GPU is broken, is
// full or lacks NVRTC. The message is that of the first such failure.
enum warpfuse_status warpfuse_device_check(const struct warpfuse_device *device);

// Frees the GPU memory that a device called "cuda:N" keeps for its next calls.
enum warpfuse_status warpfuse_device_trim(const struct warpfuse_device *device);

// Closes a device, unless it is NULL. Batches, writers and readers that were made with it go on
// working.
void warpfuse_device_close(struct warpfuse_device *device);

// Gives the most bytes that a frame can take, which is a little more than its values do. Of
// `array`, it reads only the type, the rank and the shape. If `options` is NULL, there is no
// bound.
enum warpfuse_status warpfuse_max_frame_size(const struct warpfuse_array *array,
                                             const struct warpfuse_options *options,
                                             size_t *size);

// Compresses an array into the start of a buffer, and sets its `frame_size`. If `options` is NULL,
// there is no bound.
//
// An array in GPU memory is compressed where it lies, and its buffer may be there or on the host.
// The call waits for the array's stream. Nothing is ever written past the buffer.
enum warpfuse_status warpfuse_compress(const struct warpfuse_device *device,
                                       const struct warpfuse_array *array,
                                       const struct warpfuse_options *options,
                                       struct warpfuse_buffer *buffer);

// Decodes a frame into an array of its type and shape, which may differ by axes of extent 1. It
// waits for the array's stream. Only the array's values are written, even if the frame is damaged.
enum warpfuse_status warpfuse_decompress(const struct warpfuse_device *device,
                                         const struct warpfuse_buffer *buffer,
                                         const struct warpfuse_array *array);

// Decodes the box of a frame that has the shape of `array`, from only the blocks that hold it.
// `start` has the box's first index along each axis. If it is NULL, the box must be the whole
// frame.
enum warpfuse_status warpfuse_decompress_region(const struct warpfuse_device *device,
                                                const struct warpfuse_buffer *buffer,
                                                const size_t *start,
                                                const struct warpfuse_array *array);

// Compresses `count` arrays, each into its own buffer and with the bytes of a single call.
// `n_options` is 0 for no bound, 1 to give all the same options, or `count` to give each its own.
//
// Arrays on the host are compressed side by side. If the buffers are in GPU memory, the arrays
// share their launches, on the stream of the first. A frame that does not fit does not harm the
// others.
enum warpfuse_status warpfuse_compress_many(const struct warpfuse_device *device,
                                            size_t count,
                                            const struct warpfuse_array *arrays,
                                            const struct warpfuse_options *options,
                                            size_t n_options,
                                            struct warpfuse_buffer *buffers);

// Decodes `count` whole frames, each into its own array. They share the work as the arrays of
// `warpfuse_compress_many` do.
enum warpfuse_status warpfuse_decompress_many(const struct warpfuse_device *device,
                                              size_t count,
                                              const struct warpfuse_buffer *buffers,
                                              const struct warpfuse_array *arrays);

// Describes a frame, whose first 512 bytes are enough. For one in GPU memory, this waits for
// `stream`.
enum warpfuse_status warpfuse_frame_info(const struct warpfuse_device *device,
                                         const struct warpfuse_buffer *buffer,
                                         void *stream,
                                         struct warpfuse_info *info);

// Prepares what `warpfuse_compress_many` would do with buffers in GPU memory. This compiles,
// allocates and waits for the arrays' streams. WARPFUSE_CODER_MAX chooses its predictor now, by
// the present values.
//
// The values and the buffers must stay allocated for as long as the batch is used.
enum warpfuse_status warpfuse_prepare_compress(const struct warpfuse_device *device,
                                               size_t count,
                                               const struct warpfuse_array *arrays,
                                               const struct warpfuse_options *options,
                                               size_t n_options,
                                               const struct warpfuse_buffer *buffers,
                                               struct warpfuse_batch **batch);

// Prepares what `warpfuse_decompress_many` would do, in the same way. Each buffer must hold a
// frame already. The batch then decodes any frame there of that type, shape, coder and predictor,
// such as all those that one compressing batch writes.
enum warpfuse_status warpfuse_prepare_decompress(const struct warpfuse_device *device,
                                                 size_t count,
                                                 const struct warpfuse_buffer *buffers,
                                                 const struct warpfuse_array *arrays,
                                                 struct warpfuse_batch **batch);

// Queues a batch on any stream of its GPU, for whatever its memory holds by then. It does not wait
// for the GPU, compile or allocate GPU memory, so it can be captured in a CUDA graph.
//
// Threads take turns with a batch, so this does wait for another thread's `warpfuse_batch_wait` on
// it.
enum warpfuse_status warpfuse_batch_enqueue(struct warpfuse_batch *batch, void *stream);

// Waits for the stream, and gives the error of the first array that failed in the batch's last
// run, if any did. An array that fails does not harm the others.
//
// Unless `frame_sizes` is NULL, it gets a size for each array: that of its frame, whether or not
// the frame had room, or 0 if the frame is damaged.
enum warpfuse_status warpfuse_batch_wait(struct warpfuse_batch *batch, void *stream, size_t *frame_sizes);

// Frees a batch, unless it is NULL. Its work may still be queued, but no graph that captured it
// may be running or be launched again.
void warpfuse_batch_close(struct warpfuse_batch *batch);

// Starts a file. Until it is closed, nothing appears at `path`, and any old file there stays as it
// was.
enum warpfuse_status warpfuse_writer_open(const struct warpfuse_device *device,
                                          const char *path,
                                          struct warpfuse_writer **writer);

// Adds an array under a new name, in UTF-8. If `options` is NULL, there is no bound. An array in
// GPU memory is compressed where it lies, after the work on its stream.
//
// If the name, the array or the options are refused, the writer stays as it was.
enum warpfuse_status warpfuse_write(struct warpfuse_writer *writer,
                                    const char *name,
                                    const struct warpfuse_array *array,
                                    const struct warpfuse_options *options);

// Sets an attribute of the array called `name`, which has been written, or of the file if that is
// NULL. Its value is any `size` bytes. Keys that start with "warpfuse." are reserved.
enum warpfuse_status warpfuse_write_attribute(struct warpfuse_writer *writer,
                                              const char *name,
                                              const char *key,
                                              const void *value,
                                              size_t size);

// Completes the file, gives it its name, and waits until both are on disk. It frees the writer
// even if it fails, and any old file then stays.
enum warpfuse_status warpfuse_writer_close(struct warpfuse_writer *writer);

// Frees a writer, unless it is NULL, and leaves nothing of its file behind.
void warpfuse_writer_discard(struct warpfuse_writer *writer);

// Opens a file, and checks its directory.
enum warpfuse_status warpfuse_reader_open(const struct warpfuse_device *device,
                                          const char *path,
                                          struct warpfuse_reader **reader);

// Gives the number of arrays in a file. Tables do not count.
enum warpfuse_status warpfuse_reader_count(const struct warpfuse_reader *reader, size_t *count);

// Gives the name of an array, by the order of writing. It is valid until the reader is closed.
enum warpfuse_status warpfuse_reader_name(const struct warpfuse_reader *reader,
                                          size_t index,
                                          const char **name);

// Describes the array called `name`.
enum warpfuse_status warpfuse_reader_info(const struct warpfuse_reader *reader,
                                          const char *name,
                                          struct warpfuse_info *info);

// Decodes the array called `name` into one of its type and shape, which may differ by axes of
// extent 1. For an array in GPU memory, only compressed bytes cross the bus.
enum warpfuse_status warpfuse_read(const struct warpfuse_reader *reader,
                                   const char *name,
                                   const struct warpfuse_array *array);

// Decodes the box that has the shape of `array`, from only the parts of the file that hold it.
// `start` is as for `warpfuse_decompress_region`.
enum warpfuse_status warpfuse_read_region(const struct warpfuse_reader *reader,
                                          const char *name,
                                          const size_t *start,
                                          const struct warpfuse_array *array);

// Gives an attribute of the array called `name`, or of the file if that is NULL. Its `size` bytes
// are not aligned and have no zero added. They are valid until the reader is closed.
enum warpfuse_status warpfuse_read_attribute(const struct warpfuse_reader *reader,
                                             const char *name,
                                             const char *key,
                                             const void **value,
                                             size_t *size);

// Closes a reader, unless it is NULL.
void warpfuse_reader_close(struct warpfuse_reader *reader);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WARPFUSE_H */
