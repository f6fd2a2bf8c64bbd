// Null, misaligned and absurd arguments get errors that name them.

#include "check.h"

static float values[64];
static char room[4096];
static const warpfuse_array GOOD = {sizeof GOOD, values, WARPFUSE_F32, .rank = 1, .shape = {64}};
static warpfuse_buffer buffer = {.struct_size = sizeof buffer, .data = room, .size = sizeof room};

// The good array with one change must be refused in both directions.
#define REFUSES_ARRAY(change, words)                                        \
  do {                                                                      \
    warpfuse_array array = GOOD;                                            \
    change;                                                                 \
    FAILS(warpfuse_decompress(NULL, &buffer, &array), ARGUMENT, words);     \
    FAILS(warpfuse_compress(NULL, &array, NULL, &buffer), ARGUMENT, words); \
  } while (0)

#define REFUSES_OPTIONS(words, ...) \
  FAILS(warpfuse_compress(NULL, &GOOD, &OPTIONS(__VA_ARGS__), &buffer), ARGUMENT, words)

static void *off_by_one(const void *pointer) { return (void *)((uintptr_t)pointer + 1); }

static void arrays(void) {
  REFUSES_ARRAY(array.struct_size = 0, "struct_size of array is 0");
  REFUSES_ARRAY(array.struct_size += 8, "struct_size");
  REFUSES_ARRAY(array.data = NULL, "data is NULL");
  REFUSES_ARRAY(array.data = off_by_one(values), "aligned");
  REFUSES_ARRAY(array.data = (void *)(UINTPTR_MAX - 3), "end of memory");
  REFUSES_ARRAY(array.data = room, "overlaps");
  REFUSES_ARRAY(array.type = 0, "type is 0");
  REFUSES_ARRAY(array.type = -5, "type is -5");
  REFUSES_ARRAY(array.memory = 2, "is 2");
  REFUSES_ARRAY(array.memory = WARPFUSE_GPU, "cuda:N");
  REFUSES_ARRAY(array.rank = 33, "rank is 33");
  REFUSES_ARRAY(array.rank = 0, "rank is 0, but shape[0] is set");
  REFUSES_ARRAY(array.shape[0] = SIZE_MAX, "too large");
  REFUSES_ARRAY(array.shape[0] = SIZE_MAX / 4, "end of memory");
  REFUSES_ARRAY((array.rank = 2, array.shape[1] = 2, array.strides[0] = 2), "strides[1] is 0");
  REFUSES_ARRAY(array.strides[0] = PTRDIFF_MIN, "too large");
  REFUSES_ARRAY(array.strides[0] = PTRDIFF_MIN / 1024, "end of memory");
  CHECK(buffer.frame_size == 0);

  warpfuse_array other = ARRAY(values, WARPFUSE_I32, .rank = 1, .shape = {64});
  FAILS(warpfuse_decompress(NULL, &buffer, &other), ARGUMENT, "are f32, but the output is i32");
  other = ARRAY(values, WARPFUSE_F32, .rank = 2, .shape = {8, 8});
  FAILS(warpfuse_decompress(NULL, &buffer, &other), ARGUMENT, "shape");
  size_t size = 1;
  other.shape[0] = other.shape[1] = SIZE_MAX / 2;
  FAILS(warpfuse_max_frame_size(&other, NULL, &size), ARGUMENT, "");
  CHECK(size == 0);
}

static void options(void) {
  REFUSES_OPTIONS("-1", .abs = -1);
  REFUSES_OPTIONS("NaN", .abs = NAN);
  REFUSES_OPTIONS("inf", .rel = INFINITY);
  REFUSES_OPTIONS("rel", .abs = 1, .rel = 1);
  REFUSES_OPTIONS("rel", .pointwise = 0.1, .rel = 1);
  REFUSES_OPTIONS("under 1", .pointwise = 1);
  REFUSES_OPTIONS("range", .rel = 0.1, .range = {2, 1});
  REFUSES_OPTIONS("n_fills is 9", .n_fills = 9);
  REFUSES_OPTIONS("n_fills is 0, but fills[0] is set", .abs = 1, .fills = {-9999});
  REFUSES_OPTIONS("fill", .abs = 1, .n_fills = 1, .fills = {1e300});
  REFUSES_OPTIONS("coder is 77", .coder = 77);
  REFUSES_OPTIONS("adaptive3d", .predictor = "best");
  warpfuse_options options = OPTIONS(.abs = 1);
  memset(options.predictor, 'x', sizeof options.predictor);
  FAILS(warpfuse_compress(NULL, &GOOD, &options, &buffer), ARGUMENT, "does not end");
  FAILS(warpfuse_compress(NULL, &GOOD, &(warpfuse_options){.abs = 1}, &buffer), ARGUMENT, "struct_size");
}

static void buffers_and_lists(void) {
  FAILS(warpfuse_compress(NULL, &GOOD, NULL, &BUFFER(.size = 10)), ARGUMENT, "data is NULL");
  FAILS(warpfuse_compress(NULL, &GOOD, NULL, &BUFFER(room, .size = SIZE_MAX)), ARGUMENT, "end of memory");
  FAILS(warpfuse_compress(NULL, &GOOD, NULL, &BUFFER(room, WARPFUSE_GPU, 99)), ARGUMENT, "there too");
  FAILS(warpfuse_decompress(NULL, &BUFFER(.data = NULL), &GOOD), DAMAGED, "cut short");

  warpfuse_array arrays[] = {GOOD, GOOD};
  warpfuse_buffer buffers[] = {buffer, buffer};
  OK(warpfuse_compress_many(NULL, 0, NULL, NULL, 0, NULL));
  OK(warpfuse_decompress_many(NULL, 0, NULL, NULL));
  FAILS(warpfuse_compress_many(NULL, SIZE_MAX, arrays, NULL, 0, buffers), ARGUMENT, "end of memory");
  FAILS(warpfuse_compress_many(NULL, 2, arrays, NULL, 1, buffers), ARGUMENT, "options is NULL");
  FAILS(warpfuse_compress_many(NULL, 2, arrays, &OPTIONS(.abs = 1), 3, buffers), ARGUMENT, "n_options is 3");
  buffers[1].memory = WARPFUSE_GPU;
  FAILS(warpfuse_decompress_many(NULL, 2, buffers, arrays), ARGUMENT, "array 1: the buffers must be all");
  arrays[1].struct_size = 1;
  FAILS(warpfuse_decompress_many(NULL, 2, buffers, arrays), ARGUMENT, "array[1]");

  warpfuse_batch *batch = off_by_one(NULL);
  FAILS(warpfuse_prepare_compress(NULL, 1, &GOOD, NULL, 0, &buffer, &batch), ARGUMENT, "GPU memory");
  FAILS(warpfuse_prepare_decompress(NULL, 0, NULL, NULL, &batch), ARGUMENT, "at least one");
  CHECK(batch == NULL);
}

// `bad` stands in for each pointer that may not be NULL.
static void pointers(void *bad, const char *words) {
  warpfuse_info info = {.struct_size = sizeof info};
  size_t size;
  const char *name;
  const void *bytes;
  FAILS(warpfuse_device_open("cpu", bad), ARGUMENT, words);
  FAILS(warpfuse_max_frame_size(bad, NULL, &size), ARGUMENT, words);
  FAILS(warpfuse_max_frame_size(&GOOD, NULL, bad), ARGUMENT, words);
  FAILS(warpfuse_compress(NULL, bad, NULL, &buffer), ARGUMENT, words);
  FAILS(warpfuse_compress(NULL, &GOOD, NULL, bad), ARGUMENT, words);
  FAILS(warpfuse_decompress(NULL, bad, &GOOD), ARGUMENT, words);
  FAILS(warpfuse_decompress(NULL, &buffer, bad), ARGUMENT, words);
  FAILS(warpfuse_frame_info(NULL, bad, NULL, &info), ARGUMENT, words);
  FAILS(warpfuse_frame_info(NULL, &buffer, NULL, bad), ARGUMENT, words);
  FAILS(warpfuse_prepare_compress(NULL, 1, &GOOD, NULL, 0, &buffer, bad), ARGUMENT, words);
  FAILS(warpfuse_prepare_decompress(NULL, 1, &buffer, &GOOD, bad), ARGUMENT, words);
  FAILS(warpfuse_batch_enqueue(bad, NULL), ARGUMENT, words);
  FAILS(warpfuse_batch_wait(bad, NULL, NULL), ARGUMENT, words);
  FAILS(warpfuse_writer_open(NULL, "never.wf", bad), ARGUMENT, words);
  FAILS(warpfuse_write(bad, "a", &GOOD, NULL), ARGUMENT, words);
  FAILS(warpfuse_write_attribute(bad, NULL, "key", "", 0), ARGUMENT, words);
  FAILS(warpfuse_writer_close(bad), ARGUMENT, words);
  FAILS(warpfuse_reader_open(NULL, "never.wf", bad), ARGUMENT, words);
  FAILS(warpfuse_reader_count(bad, &size), ARGUMENT, words);
  FAILS(warpfuse_reader_name(bad, 0, &name), ARGUMENT, words);
  FAILS(warpfuse_reader_info(bad, "a", &info), ARGUMENT, words);
  FAILS(warpfuse_read(bad, "a", &GOOD), ARGUMENT, words);
  FAILS(warpfuse_read_attribute(bad, NULL, "key", &bytes, &size), ARGUMENT, words);
  warpfuse_device_close(bad);
  warpfuse_batch_close(bad);
  warpfuse_writer_discard(bad);
  warpfuse_reader_close(bad);
}

static void devices(void) {
  warpfuse_device *device;
  FAILS(warpfuse_compress(off_by_one(values), &GOOD, NULL, &buffer), ARGUMENT, "device");
  FAILS(warpfuse_device_open("gpu", &device), ARGUMENT, "\"gpu\": choose from");
  FAILS(warpfuse_device_open("cuda:9999", &device), NO_GPU, "");
  setenv("WARPFUSE_DEVICE", "abacus", 1);
  FAILS(warpfuse_device_open(NULL, &device), ARGUMENT, "WARPFUSE_DEVICE");
  CHECK(device == NULL);

  unsetenv("WARPFUSE_DEVICE");
  OK(warpfuse_device_open(NULL, &device));
  OK(warpfuse_compress(device, &GOOD, NULL, &buffer));
  OK(warpfuse_device_check(device));
  FAILS(warpfuse_device_trim(device), ARGUMENT, "not auto");
  warpfuse_device_close(device);
}

int main(void) {
  CHECK(!strcmp(warpfuse_last_error(), "") && strchr(warpfuse_version(), '.'));
  OK(warpfuse_compress(NULL, &GOOD, NULL, &buffer));
  arrays();
  options();
  buffers_and_lists();
  pointers(NULL, "is NULL");
  pointers(off_by_one(&GOOD), "not aligned");
  devices();
}
