// What the C tests share. The first check that fails ends the test.

#ifndef CHECK_H
#define CHECK_H

#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpfuse.h>

#define CHECK(condition) check_at(__FILE__, __LINE__, #condition, (condition))
#define OK(call) CHECK((call) == WARPFUSE_OK)
// The call must fail with this status, and with a message that has these words.
#define FAILS(call, status, words) \
  CHECK((call) == WARPFUSE_ERROR_##status && strstr(warpfuse_last_error(), words))

#define ARRAY(...) ((warpfuse_array){.struct_size = sizeof(warpfuse_array), __VA_ARGS__})
#define OPTIONS(...) ((warpfuse_options){.struct_size = sizeof(warpfuse_options), __VA_ARGS__})
#define BUFFER(...) ((warpfuse_buffer){.struct_size = sizeof(warpfuse_buffer), __VA_ARGS__})
#define COUNT(list) (sizeof(list) / sizeof *(list))

static inline void check_at(const char *file, int line, const char *condition, int holds) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed: %s\nThe last error is: %s\n", file, line, condition, warpfuse_last_error());
  exit(EXIT_FAILURE);
}

// Values between -2 and 2, which are smooth in rows of any length.
static inline void fill_smoothly(float *values, size_t count, size_t row_len, double phase) {
  for (size_t i = 0; i < count; i++) {
    values[i] = (float)(sin((double)(i % row_len) / 17 + phase) + cos((double)(i / row_len) / 23));
  }
}

static inline int is_within(const float *found, const float *exact, size_t count, double bound) {
  for (size_t i = 0; i < count; i++) {
    if (!(fabs((double)found[i] - exact[i]) <= bound)) return 0;
  }
  return 1;
}

// The frame that the CPU makes, in new memory.
static inline warpfuse_buffer frame_of(const warpfuse_array *array, const warpfuse_options *options) {
  warpfuse_buffer buffer = {.struct_size = sizeof buffer};
  OK(warpfuse_max_frame_size(array, options, &buffer.size));
  CHECK((buffer.data = malloc(buffer.size)) != NULL);
  OK(warpfuse_compress(NULL, array, options, &buffer));
  buffer.size = buffer.frame_size;
  return buffer;
}

static inline int have_one_frame(warpfuse_buffer a, warpfuse_buffer b) {
  return a.frame_size == b.frame_size && !memcmp(a.data, b.data, a.frame_size);
}

// Runs a test in a forked child, which must pass it within a minute.
static inline void in_child(void (*test)(void)) {
  int status = -1;
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    test();
    _exit(EXIT_SUCCESS);
  }
  CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

#endif
