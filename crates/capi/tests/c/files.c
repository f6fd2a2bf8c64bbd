// Files of arrays in host memory. It leaves from_c.wf for a Fortran test to read.

#include "check.h"

enum { NY = 50, NX = 70, N = NY * NX };
static float field[N], decoded[N];
static int32_t counts[2][3] = {{11, 12, 13}, {21, 22, 23}};
static const warpfuse_array FIELD = {sizeof FIELD, field, WARPFUSE_F32, .rank = 2, .shape = {NY, NX}};
static const warpfuse_array DECODED = {sizeof DECODED, decoded, WARPFUSE_F32, .rank = 2, .shape = {NY, NX}};
static const char PATH[] = "from_c.wf";

static void a_file_is_written_despite_refused_calls(void) {
  warpfuse_device *device;
  warpfuse_writer *writer;
  remove(PATH);
  OK(warpfuse_device_open("auto", &device));
  OK(warpfuse_writer_open(device, PATH, &writer));
  warpfuse_device_close(device);
  OK(warpfuse_write(writer, "θ", &FIELD, &OPTIONS(.abs = 1e-3, .n_fills = 1, .fills = {-9999})));
  FAILS(warpfuse_write(writer, "θ", &FIELD, NULL), ARGUMENT, "already has");
  FAILS(warpfuse_write(writer, "\xff", &FIELD, NULL), ARGUMENT, "UTF-8");
  FAILS(warpfuse_write(writer, NULL, &FIELD, NULL), ARGUMENT, "name is NULL");
  FAILS(warpfuse_write(writer, "b", NULL, NULL), ARGUMENT, "array is NULL");
  FAILS(warpfuse_write(writer, "b", &FIELD, &OPTIONS(.abs = -1)), ARGUMENT, "-1");
  OK(warpfuse_write(writer, "counts", &ARRAY(counts, WARPFUSE_I32, .rank = 2, .shape = {2, 3}), NULL));

  OK(warpfuse_write_attribute(writer, "θ", "units", "K", 1));
  OK(warpfuse_write_attribute(writer, NULL, "time", &(double){1.5}, sizeof(double)));
  FAILS(warpfuse_write_attribute(writer, "b", "units", "K", 1), ARGUMENT, "no entry");
  FAILS(warpfuse_write_attribute(writer, "θ", "warpfuse.type", "f4", 2), ARGUMENT, "warpfuse's own");
  FAILS(warpfuse_write_attribute(writer, NULL, "key", NULL, 1), ARGUMENT, "value is NULL");
  FAILS(warpfuse_write_attribute(writer, NULL, "key", "", (size_t)1 << 46), ARGUMENT, "limit");
  CHECK(access(PATH, F_OK) != 0);
  OK(warpfuse_writer_close(writer));
}

static void it_is_listed(const warpfuse_reader *reader) {
  size_t size;
  const char *name;
  const void *value;
  warpfuse_info info = {.struct_size = sizeof info};
  CHECK(warpfuse_reader_count(reader, &size) == WARPFUSE_OK && size == 2);
  CHECK(warpfuse_reader_name(reader, 1, &name) == WARPFUSE_OK && !strcmp(name, "counts"));
  FAILS(warpfuse_reader_name(reader, 2, &name), ARGUMENT, "there are 2");
  OK(warpfuse_reader_info(reader, "θ", &info));
  CHECK(info.type == WARPFUSE_F32 && info.rank == 2 && info.shape[0] == NY && info.shape[1] == NX);
  CHECK(info.abs == 1e-3 && info.n_fills == 1 && info.fills[0] == -9999);
  CHECK(info.values_size == sizeof field);
  CHECK(info.compressed_size > 0 && info.compressed_size < sizeof field / 3);
  FAILS(warpfuse_reader_info(reader, "b", &info), NOT_FOUND, PATH);

  OK(warpfuse_read_attribute(reader, "θ", "units", &value, &size));
  CHECK(size == 1 && !memcmp(value, "K", 1));
  OK(warpfuse_read_attribute(reader, NULL, "time", &value, &size));
  CHECK(size == sizeof(double) && !memcmp(value, &(double){1.5}, size));
  FAILS(warpfuse_read_attribute(reader, NULL, "units", &value, &size), NOT_FOUND, "units");
}

static void it_is_read_whole_and_in_part(const warpfuse_reader *reader) {
  float box[3][8] = {{0}};
  warpfuse_array view = ARRAY(box, WARPFUSE_F32, .rank = 2, .shape = {3, 4}, .strides = {8, 2});
  OK(warpfuse_read(reader, "θ", &DECODED));
  CHECK(is_within(decoded, field, N, 1e-3));
  OK(warpfuse_read_region(reader, "θ", (size_t[]){47, 30}, &view));
  for (int i = 0; i < 24; i++) {
    CHECK(box[i / 8][i % 8] == (i % 2 ? 0 : decoded[(47 + i / 8) * NX + 30 + i % 8 / 2]));
  }
  FAILS(warpfuse_read_region(reader, "θ", (size_t[]){48, 30}, &view), ARGUMENT, "not inside");
  FAILS(warpfuse_read(reader, "θ", &view), ARGUMENT, "shape");
  FAILS(warpfuse_read(reader, "counts", &view), ARGUMENT, "i32");
  FAILS(warpfuse_read(reader, "b", &view), NOT_FOUND, "\"b\"");
  view.strides[0] = 0;
  FAILS(warpfuse_read_region(reader, "θ", (size_t[]){0, 0}, &view), ARGUMENT, "strides[0] is 0");
}

static void a_discarded_file_leaves_nothing(void) {
  char folder[] = "folderXXXXXX", path[32];
  warpfuse_writer *writer;
  CHECK(mkdtemp(folder) != NULL);
  snprintf(path, sizeof path, "%s/a.wf", folder);
  OK(warpfuse_writer_open(NULL, path, &writer));
  OK(warpfuse_write(writer, "a", &FIELD, NULL));
  warpfuse_writer_discard(writer);
  CHECK(rmdir(folder) == 0);
}

static void bad_paths_and_a_full_disk_are_reported(void) {
  warpfuse_writer *writer;
  warpfuse_reader *reader;
  FAILS(warpfuse_writer_open(NULL, NULL, &writer), ARGUMENT, "path is NULL");
  FAILS(warpfuse_writer_open(NULL, "a.nc", &writer), ARGUMENT, "netCDF");
  FAILS(warpfuse_writer_open(NULL, "nowhere/a.wf", &writer), NOT_FOUND, "nowhere/a.wf");
  FAILS(warpfuse_writer_open(NULL, "/dev/full", &writer), IO, "No space");
  FAILS(warpfuse_reader_open(NULL, "nowhere.wf", &reader), NOT_FOUND, "nowhere.wf");
  FAILS(warpfuse_reader_open(NULL, ".", &reader), IO, "folder");
  FAILS(warpfuse_reader_open(NULL, __FILE__, &reader), DAMAGED, "not a .wf file");
  CHECK(writer == NULL && reader == NULL);
}

static void damage_is_found(void) {
  static float noise[1 << 16];
  for (size_t i = 0; i < COUNT(noise); i++) noise[i] = (float)rand();
  warpfuse_array array = ARRAY(noise, WARPFUSE_F32, .rank = 1, .shape = {COUNT(noise)});
  warpfuse_writer *writer;
  warpfuse_reader *reader;
  OK(warpfuse_writer_open(NULL, "damaged.wf", &writer));
  OK(warpfuse_write(writer, "a", &array, NULL));
  OK(warpfuse_writer_close(writer));
  FILE *file = fopen("damaged.wf", "r+b");
  CHECK(file && !fseek(file, 1000, SEEK_SET) && fputs("damage", file) >= 0 && !fclose(file));

  OK(warpfuse_reader_open(NULL, "damaged.wf", &reader));
  FAILS(warpfuse_read(reader, "a", &array), DAMAGED, "damaged.wf");
  warpfuse_reader_close(reader);
}

int main(void) {
  warpfuse_reader *reader;
  fill_smoothly(field, N, NX, 0);
  a_file_is_written_despite_refused_calls();
  OK(warpfuse_reader_open(NULL, PATH, &reader));
  it_is_listed(reader);
  it_is_read_whole_and_in_part(reader);
  warpfuse_reader_close(reader);
  a_discarded_file_leaves_nothing();
  bad_paths_and_a_full_disk_are_reported();
  damage_is_found();
}
