// Heat spreads through a plate with a hole in it. Every so often the plate goes to a compressed snapshot,
// straight from between its ghost cells. The run is then repeated, and held against the snapshots.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <warpfuse.h>

enum { NY = 96, NX = 128, N_SNAPSHOTS = 4, STEPS_BETWEEN = 25 };
static const double BOUND = 1e-3, HOLE = -9999;

// The plate has one layer of ghost cells, which stay at 280 K.
static double plate[NY + 2][NX + 2], before[NY + 2][NX + 2];

static void check(warpfuse_status status) {
  if (status == WARPFUSE_OK) return;
  fprintf(stderr, "heat: %s\n", warpfuse_last_error());
  exit(EXIT_FAILURE);
}

static void start(void) {
  for (int y = 0; y < NY + 2; y++) {
    for (int x = 0; x < NX + 2; x++) {
      int is_ghost = y == 0 || x == 0 || y > NY || x > NX;
      plate[y][x] = is_ghost ? 280 : 280 + 100 * exp(-hypot(y - 40, x - 50) / 15);
      if (hypot(y - 60, x - 90) < 12) plate[y][x] = HOLE;
    }
  }
}

// No heat flows to or from the hole.
static double flow(double here, double there) { return there == HOLE ? 0 : 0.2 * (there - here); }

static void advance(void) {
  for (int step = 0; step < STEPS_BETWEEN; step++) {
    memcpy(before, plate, sizeof plate);
    for (int y = 1; y <= NY; y++) {
      for (int x = 1; x <= NX; x++) {
        double here = before[y][x];
        if (here == HOLE) continue;
        plate[y][x] += flow(here, before[y - 1][x]) + flow(here, before[y + 1][x]) +
                       flow(here, before[y][x - 1]) + flow(here, before[y][x + 1]);
      }
    }
  }
}

static void save(const char *path) {
  warpfuse_array interior = {.struct_size = sizeof interior, .data = &plate[1][1], .type = WARPFUSE_F64,
                             .rank = 2, .shape = {NY, NX}, .strides = {NX + 2, 1}};
  warpfuse_options options = {.struct_size = sizeof options, .abs = BOUND, .n_fills = 1, .fills = {HOLE},
                              .coder = WARPFUSE_CODER_TIGHT};
  warpfuse_writer *file;
  check(warpfuse_writer_open(NULL, path, &file));
  check(warpfuse_write(file, "temperature", &interior, &options));
  check(warpfuse_write_attribute(file, "temperature", "units", "K", 1));
  check(warpfuse_writer_close(file));
}

// Whether a snapshot has the present plate to within the bound, and the hole exactly.
static int matches(const char *path) {
  static double saved[NY][NX];
  warpfuse_array array = {.struct_size = sizeof array, .data = saved, .type = WARPFUSE_F64, .rank = 2,
                          .shape = {NY, NX}};
  warpfuse_info info = {.struct_size = sizeof info};
  warpfuse_reader *file;
  check(warpfuse_reader_open(NULL, path, &file));
  check(warpfuse_reader_info(file, "temperature", &info));
  check(warpfuse_read(file, "temperature", &array));
  warpfuse_reader_close(file);

  int n_wrong = 0;
  for (int y = 0; y < NY; y++) {
    for (int x = 0; x < NX; x++) {
      double exact = plate[y + 1][x + 1];
      n_wrong += !(fabs(saved[y][x] - exact) <= (exact == HOLE ? 0 : BOUND));
    }
  }
  printf("%s: %zu of %zu bytes, %d values out of bounds\n", path, info.compressed_size, info.values_size,
         n_wrong);
  return n_wrong == 0;
}

int main(void) {
  char paths[N_SNAPSHOTS][32];
  start();
  for (int i = 0; i < N_SNAPSHOTS; i++) {
    advance();
    snprintf(paths[i], sizeof paths[i], "heat_%04d.wf", (i + 1) * STEPS_BETWEEN);
    save(paths[i]);
  }

  start();
  for (int i = 0; i < N_SNAPSHOTS; i++) {
    advance();
    if (!matches(paths[i])) return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
