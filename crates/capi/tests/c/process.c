// Threads, forks and floating-point traps in the calling program.

#include "check.h"

#include <fenv.h>
#include <pthread.h>

// Large enough for the library to share the work among its own threads.
enum { NY = 512, NX = 1024, N = NY * NX, N_THREADS = 4 };
static float field[N];
static const warpfuse_array FIELD = {sizeof FIELD, field, WARPFUSE_F32, .rank = 2, .shape = {NY, NX}};
static const warpfuse_options BOUND = {.struct_size = sizeof BOUND, .abs = 1e-3};
static const char *const NAMES[N_THREADS] = {"a", "b", "c", "d"};

static warpfuse_device *device;
static warpfuse_writer *writer;
static warpfuse_reader *reader;
static warpfuse_buffer expected;
static pthread_barrier_t all_have_failed;

static void on_threads(void *(*work)(void *)) {
  pthread_t threads[N_THREADS];
  for (int i = 0; i < N_THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, work, (void *)NAMES[i]));
  for (int i = 0; i < N_THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
}

static void compress_the_field(void) {
  warpfuse_buffer buffer = BUFFER(.data = malloc(sizeof field), .size = sizeof field);
  OK(warpfuse_compress(device, &FIELD, &BOUND, &buffer));
  CHECK(have_one_frame(buffer, expected));
  free(buffer.data);
}

static void *write_one(void *name) {
  compress_the_field();
  OK(warpfuse_write(writer, name, &FIELD, &BOUND));
  return NULL;
}

static void *read_one(void *name) {
  warpfuse_array out = FIELD;
  out.data = calloc(N, sizeof *field);
  OK(warpfuse_read(reader, name, &out));
  CHECK(is_within(out.data, field, N, BOUND.abs));
  free(out.data);
  return NULL;
}

static void *keep_own_message(void *name) {
  warpfuse_device *none;
  CHECK(warpfuse_device_open(name, &none) == WARPFUSE_ERROR_ARGUMENT);
  pthread_barrier_wait(&all_have_failed);
  CHECK(warpfuse_last_error()[1] == *(char *)name);
  return NULL;
}

static void child_leaves_the_writer_alone(void) {
  compress_the_field();
  FAILS(warpfuse_write(writer, "child", &FIELD, NULL), ARGUMENT, "forked");
  FAILS(warpfuse_writer_close(writer), ARGUMENT, "forked");
  CHECK(access("process.wf", F_OK) != 0);
}

static void child_reads_and_writes(void) {
  read_one("a");
  OK(warpfuse_writer_open(device, "child.wf", &writer));
  on_threads(write_one);
  OK(warpfuse_writer_close(writer));
  warpfuse_reader_close(reader);
  warpfuse_device_close(device);
}

static void *read_many_times(void *name) {
  for (int i = 0; i < 20; i++) read_one(name);
  return NULL;
}

// This runs before any other call, so the library's threads start from one that has the traps.
static void traps_do_not_fire_and_stay_set(void) {
  enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW };
  memcpy(field, (float[]){NAN, INFINITY, 3e38f, -3e38f, 1e-44f}, 5 * sizeof *field);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(TRAPS);
  OK(warpfuse_writer_open(device, "traps.wf", &writer));
  for (int coder = WARPFUSE_CODER_FAST; coder <= WARPFUSE_CODER_MAX; coder++) {
    warpfuse_buffer frame = frame_of(&FIELD, &OPTIONS(.abs = 1e-40, .coder = coder));
    OK(warpfuse_decompress(device, &frame, &FIELD));
    OK(warpfuse_write(writer, NAMES[coder], &FIELD, &OPTIONS(.rel = 1e-3, .coder = coder)));
  }
  OK(warpfuse_writer_close(writer));
  CHECK(fegetexcept() == TRAPS && !fetestexcept(FE_ALL_EXCEPT));
}

int main(void) {
  remove("process.wf");
  fill_smoothly(field, N, NX, 0);
  in_child(traps_do_not_fire_and_stay_set);

  expected = frame_of(&FIELD, &BOUND);
  pthread_barrier_init(&all_have_failed, NULL, N_THREADS);
  on_threads(keep_own_message);

  OK(warpfuse_device_open("auto", &device));
  OK(warpfuse_writer_open(device, "process.wf", &writer));
  on_threads(write_one);
  in_child(child_leaves_the_writer_alone);
  OK(warpfuse_writer_close(writer));

  OK(warpfuse_reader_open(device, "process.wf", &reader));
  on_threads(read_one);
  // These children are forked while another thread is inside the library.
  pthread_t busy;
  CHECK(!pthread_create(&busy, NULL, read_many_times, "b"));
  for (int i = 0; i < 3; i++) in_child(child_reads_and_writes);
  CHECK(!pthread_join(busy, NULL));
  warpfuse_reader_close(reader);
  warpfuse_device_close(device);
  free(expected.data);
}
