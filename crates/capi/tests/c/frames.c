// Frames in host memory.

#include "check.h"

enum { NY = 50, NX = 70, N = NY * NX };
static float field[N], decoded[N];
static const warpfuse_array FIELD = {sizeof FIELD, field, WARPFUSE_F32, .rank = 2, .shape = {NY, NX}};
static const warpfuse_array DECODED = {sizeof DECODED, decoded, WARPFUSE_F32, .rank = 2, .shape = {NY, NX}};

// Takes the field to `decoded`, and describes its frame.
static warpfuse_info round_trip(warpfuse_options options) {
  warpfuse_buffer frame = frame_of(&FIELD, &options);
  warpfuse_info info = {.struct_size = sizeof info};
  memset(decoded, 0xff, sizeof decoded);
  OK(warpfuse_decompress(NULL, &frame, &DECODED));
  OK(warpfuse_frame_info(NULL, &frame, NULL, &info));
  CHECK(info.type == WARPFUSE_F32 && info.rank == 2 && info.shape[0] == NY && info.shape[1] == NX);
  CHECK(info.values_size == sizeof field && info.compressed_size == frame.frame_size);
  free(frame.data);
  return info;
}

static void each_coder_keeps_each_bound(void) {
  size_t last_size = sizeof field / 3;
  for (int coder = WARPFUSE_CODER_FAST; coder <= WARPFUSE_CODER_MAX; coder++) {
    warpfuse_info info = round_trip(OPTIONS(.abs = 1e-2, .coder = coder));
    CHECK(info.abs == 1e-2 && info.pointwise == 0 && info.compressed_size < last_size);
    CHECK(is_within(decoded, field, N, 1e-2) && !is_within(decoded, field, N, 1e-3));
    last_size = info.compressed_size;

    info = round_trip(OPTIONS(.rel = 1e-3, .coder = coder));
    CHECK(info.abs > 3e-3 && info.abs <= 4e-3 && is_within(decoded, field, N, info.abs));

    for (int i = 0; i < 2; i++) {
      double least = i * 1e-3;
      info = round_trip(OPTIONS(.pointwise = 1e-2, .abs = least, .coder = coder));
      CHECK(info.pointwise == 1e-2 && info.abs == least && !is_within(decoded, field, N, 5e-3));
      for (int at = 0; at < N; at++) {
        CHECK(is_within(&decoded[at], &field[at], 1, fmax(1e-2 * fabs(field[at]), least)));
      }
    }
    CHECK(round_trip(OPTIONS(.coder = coder)).abs == 0 && !memcmp(decoded, field, sizeof field));
  }
}

static void the_other_options_take_effect(void) {
  CHECK(fabs(round_trip(OPTIONS(.rel = 1e-3, .range = {0, 100})).abs - 0.1) < 1e-12);
  size_t unpredicted = round_trip(OPTIONS(.abs = 1e-3, .predictor = "none")).compressed_size;
  CHECK(unpredicted > round_trip(OPTIONS(.abs = 1e-3)).compressed_size * 3 / 2);

  field[5] = 2.4321f;
  round_trip(OPTIONS(.abs = 0.1));
  CHECK(decoded[5] != field[5]);
  round_trip(OPTIONS(.abs = 0.1, .exact_extremes = 1));
  CHECK(decoded[5] == field[5]);

  field[6] = 0.123f;
  field[7] = NAN;
  warpfuse_info info = round_trip(OPTIONS(.abs = 0.1, .n_fills = 2, .fills = {2.4321, 0.123}));
  CHECK(info.n_fills == 2 && info.fills[0] == field[5] && info.fills[1] == field[6]);
  CHECK(!memcmp(decoded + 5, field + 5, 3 * sizeof *field));
  fill_smoothly(field, N, NX, 0);
}

static void each_type_comes_back(void) {
  static const size_t SIZES[] = {0, 4, 8, 2, 2, 8, 16, 1, 2, 4, 8, 1, 2, 4, 8, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  static double values[200], back[201];
  for (size_t i = 0; i < sizeof values; i++) ((char *)values)[i] = i % 3 == 0;
  for (int type = WARPFUSE_F32; type <= WARPFUSE_F8_E8M0; type++) {
    warpfuse_buffer frame = frame_of(&ARRAY(.data = values, .type = type, .rank = 1, .shape = {100}), NULL);
    warpfuse_info info = {.struct_size = sizeof info};
    OK(warpfuse_frame_info(NULL, &frame, NULL, &info));
    CHECK(info.type == type && info.rank == 1 && info.shape[0] == 100);
    CHECK(info.values_size == 100 * SIZES[type]);
    memset(back, 7, sizeof back);
    OK(warpfuse_decompress(NULL, &frame, &ARRAY(.data = back, .type = type, .rank = 1, .shape = {100})));
    CHECK(!memcmp(back, values, info.values_size) && ((char *)back)[info.values_size] == 7);
    free(frame.data);
  }
}

static void complex_numbers_count_as_one_value(void) {
  warpfuse_array every_other =
      ARRAY(field, WARPFUSE_COMPLEX64, .rank = 2, .shape = {NY, 17}, .strides = {35, 2});
  warpfuse_buffer frame = frame_of(&every_other, &OPTIONS(.abs = 1e-3));
  warpfuse_array pair = ARRAY(decoded, WARPFUSE_COMPLEX64, .rank = 2, .shape = {1, 2});
  OK(warpfuse_decompress_region(NULL, &frame, (size_t[]){30, 15}, &pair));
  CHECK(is_within(decoded, &field[30 * NX + 60], 2, 1e-3));
  CHECK(is_within(decoded + 2, &field[30 * NX + 64], 2, 1e-3));
  free(frame.data);
}

static void integers_take_a_bound(void) {
  int32_t counts[1000], back[1000], most = 0;
  for (int i = 0; i < 1000; i++) counts[i] = i * i;
  warpfuse_array array = ARRAY(counts, WARPFUSE_I32, .rank = 1, .shape = {1000});
  warpfuse_buffer frame = frame_of(&array, &OPTIONS(.abs = 5));
  array.data = back;
  OK(warpfuse_decompress(NULL, &frame, &array));
  for (int i = 0; i < 1000; i++) most = abs(back[i] - counts[i]) > most ? abs(back[i] - counts[i]) : most;
  CHECK(most > 0 && most <= 5);
  free(frame.data);
}

static void scalars_and_empty_arrays_come_back(void) {
  double time = 1.25, back = 0;
  warpfuse_buffer frame = frame_of(&ARRAY(.data = &time, .type = WARPFUSE_F64), NULL);
  OK(warpfuse_decompress(NULL, &frame, &ARRAY(.data = &back, .type = WARPFUSE_F64)));
  CHECK(back == time);
  free(frame.data);

  warpfuse_array empty = ARRAY(.type = WARPFUSE_F64, .rank = 2, .shape = {3, 0});
  frame = frame_of(&empty, NULL);
  OK(warpfuse_decompress(NULL, &frame, &empty));
  free(frame.data);
}

static void strides_may_turn_and_reverse(void) {
  static float turned[NX][NY];
  warpfuse_array view = ARRAY(.data = &field[NX - 1], .type = WARPFUSE_F32, .rank = 2, .shape = {NX, NY},
                              .strides = {-1, NX});
  warpfuse_buffer frame = frame_of(&view, NULL);
  OK(warpfuse_decompress(NULL, &frame, &ARRAY(turned, WARPFUSE_F32, .rank = 2, .shape = {NX, NY})));
  for (int i = 0; i < N; i++) CHECK(turned[NX - 1 - i % NX][i / NX] == field[i]);

  memset(decoded, 0, sizeof decoded);
  view.data = &decoded[NX - 1];
  OK(warpfuse_decompress(NULL, &frame, &view));
  CHECK(!memcmp(decoded, field, sizeof field));
  free(frame.data);
}

static void a_region_is_its_part_of_the_whole(void) {
  warpfuse_buffer frame = frame_of(&FIELD, NULL);
  warpfuse_array box = ARRAY(decoded, WARPFUSE_F32, .rank = 2, .shape = {9, 40}, .strides = {NX, 1});
  memset(decoded, 0, sizeof decoded);
  OK(warpfuse_decompress_region(NULL, &frame, (size_t[]){41, 30}, &box));
  for (int i = 0; i < N; i++) CHECK(decoded[i] == (i / NX < 9 && i % NX < 40 ? field[i + 41 * NX + 30] : 0));
  FAILS(warpfuse_decompress_region(NULL, &frame, (size_t[]){42, 30}, &box), ARGUMENT, "");
  FAILS(warpfuse_decompress_region(NULL, &frame, (size_t[]){SIZE_MAX, 0}, &box), ARGUMENT, "");
  FAILS(warpfuse_decompress_region(NULL, &frame, NULL, &box), ARGUMENT, "shape");
  free(frame.data);
}

static void a_short_buffer_learns_the_size(void) {
  warpfuse_buffer whole = frame_of(&FIELD, NULL), buffer = BUFFER(.data = NULL);
  FAILS(warpfuse_compress(NULL, &FIELD, NULL, &buffer), BUFFER_TOO_SMALL, "needs");
  CHECK(buffer.frame_size == whole.size);

  // A frame on the host needs no alignment.
  char *room = calloc(whole.size + 1, 1);
  buffer = BUFFER(.data = room + 1, .size = whole.size - 1);
  room[whole.size] = 7;
  FAILS(warpfuse_compress(NULL, &FIELD, NULL, &buffer), BUFFER_TOO_SMALL, "needs");
  CHECK(buffer.frame_size == whole.size && room[whole.size] == 7);
  buffer.size++;
  OK(warpfuse_compress(NULL, &FIELD, NULL, &buffer));
  CHECK(have_one_frame(buffer, whole));
  OK(warpfuse_decompress(NULL, &buffer, &DECODED));
  CHECK(!memcmp(decoded, field, sizeof field));

  buffer.size--;
  FAILS(warpfuse_decompress(NULL, &buffer, &DECODED), DAMAGED, "cut short");
  memset(room, 7, whole.size);
  FAILS(warpfuse_decompress(NULL, &buffer, &DECODED), DAMAGED, "");
  free(room);
  free(whole.data);
}

// `step` values lie between neighbours of one array, and `apart` between the starts of the two.
static void many_frames_are_those_of_single_calls(ptrdiff_t step, size_t apart) {
  static char rooms[2][sizeof field];
  warpfuse_options options[] = {OPTIONS(.abs = 1e-4), OPTIONS(.coder = WARPFUSE_CODER_TIGHT)};
  warpfuse_array ins[2], outs[2];
  warpfuse_buffer buffers[2];
  for (size_t i = 0; i < 2; i++) {
    ins[i] = outs[i] = ARRAY(&field[i * apart], WARPFUSE_F32, .rank = 1, .shape = {N / 2}, .strides = {step});
    outs[i].data = &decoded[i * apart];
    buffers[i] = BUFFER(.data = rooms[i], .size = sizeof rooms[i]);
  }
  for (size_t n_options = 0; n_options <= 2; n_options++) {
    OK(warpfuse_compress_many(NULL, 2, ins, options, n_options, buffers));
    for (size_t i = 0; i < 2; i++) {
      warpfuse_buffer single = frame_of(&ins[i], n_options ? &options[i % n_options] : NULL);
      CHECK(have_one_frame(buffers[i], single));
      free(single.data);
    }
  }
  memset(decoded, 0xff, sizeof decoded);
  OK(warpfuse_decompress_many(NULL, 2, buffers, outs));
  CHECK(is_within(decoded, field, N, 1e-4));

  size_t sizes[] = {buffers[0].frame_size, buffers[1].frame_size};
  buffers[1].size = 100;
  FAILS(warpfuse_decompress_many(NULL, 2, buffers, outs), DAMAGED, "");
  FAILS(warpfuse_compress_many(NULL, 2, ins, options, 2, buffers), BUFFER_TOO_SMALL, "array 1: ");
  CHECK(buffers[0].frame_size == sizes[0] && buffers[1].frame_size == sizes[1]);
}

int main(void) {
  fill_smoothly(field, N, NX, 0);
  each_coder_keeps_each_bound();
  the_other_options_take_effect();
  each_type_comes_back();
  complex_numbers_count_as_one_value();
  integers_take_a_bound();
  scalars_and_empty_arrays_come_back();
  strides_may_turn_and_reverse();
  a_region_is_its_part_of_the_whole();
  a_short_buffer_learns_the_size();
  many_frames_are_those_of_single_calls(1, N / 2);
  many_frames_are_those_of_single_calls(2, 1);
}
