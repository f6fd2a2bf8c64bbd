// Every call on GPU memory, against the CPU's bytes and values. With no GPU, the status is 77.

#include "driver.h"

#include <stdatomic.h>

// A mesh with one layer of ghost cells.
enum { NZ = 38, NY = 48, NX = 68, ROW = NX + 2, PLANE = (NY + 2) * ROW, N = (NZ + 2) * PLANE };
static float mesh[N], other_mesh[N], expected[N], found[N];
static float *gpu_mesh, *gpu_other_mesh, *gpu_out;
static char room[2 * sizeof mesh], *gpu_rooms[2];
static warpfuse_device *gpu;
static void *stream;
static const warpfuse_options BOUND = {.struct_size = sizeof BOUND, .abs = 1e-3};

static warpfuse_array interior(float *cells, warpfuse_memory memory) {
  return ARRAY(cells + PLANE + ROW + 1, WARPFUSE_F32, memory, stream, 3, {NZ, NY, NX}, {PLANE, ROW, 1});
}

static warpfuse_buffer gpu_room(int i) { return BUFFER(gpu_rooms[i], WARPFUSE_GPU, .size = sizeof room); }

static void clear_outputs(void) {
  memset(expected, 0x7f, sizeof expected);
  CUDA(cuMemsetD8Async(gpu_out, 0x7f, sizeof expected, stream));
}

// The ghost cells are compared too, so they must have been left alone.
static int outputs_agree(void) {
  copy(found, gpu_out, sizeof found, stream);
  return !memcmp(found, expected, sizeof found);
}

// Whether a frame on the GPU is the one that the CPU makes.
static int is_frame_of(warpfuse_buffer frame, warpfuse_array on_host, const warpfuse_options *options) {
  warpfuse_buffer reference = frame_of(&on_host, options);
  copy(room, frame.data, frame.frame_size, stream);
  frame.data = room;
  int is_same = have_one_frame(frame, reference);
  free(reference.data);
  return is_same;
}

static void frames_on_either_side(warpfuse_options options) {
  warpfuse_array in = interior(gpu_mesh, WARPFUSE_GPU), out = interior(gpu_out, WARPFUSE_GPU);
  warpfuse_array host_in = interior(mesh, WARPFUSE_HOST), host_out = interior(expected, WARPFUSE_HOST);
  warpfuse_buffer reference = frame_of(&host_in, &options);
  warpfuse_buffer frames[] = {gpu_room(0), BUFFER(room, .size = sizeof room)};
  for (warpfuse_buffer *frame = frames; frame < frames + 2; frame++) {
    OK(warpfuse_compress(gpu, &in, &options, frame));
    CHECK(frame->memory == WARPFUSE_GPU ? is_frame_of(*frame, host_in, &options)
                                        : have_one_frame(*frame, reference));
    warpfuse_info info = {.struct_size = sizeof info};
    OK(warpfuse_frame_info(gpu, frame, stream, &info));
    CHECK(info.compressed_size == reference.size && info.rank == 3 && info.shape[2] == NX);

    clear_outputs();
    OK(warpfuse_decompress(gpu, frame, &out));
    OK(warpfuse_decompress(NULL, &reference, &host_out));
    CHECK(outputs_agree());

    size_t start[] = {5, 30, 11};
    warpfuse_array box = out, host_box = host_out;
    for (int axis = 0; axis < 3; axis++) box.shape[axis] = host_box.shape[axis] = 17;
    clear_outputs();
    OK(warpfuse_decompress_region(gpu, frame, start, &box));
    OK(warpfuse_decompress_region(NULL, &reference, start, &host_box));
    CHECK(outputs_agree());
  }
  free(reference.data);
}

static void host_memory_and_the_default_stream(void) {
  warpfuse_array dense = ARRAY(mesh, WARPFUSE_F32, .rank = 2, .shape = {N / ROW, ROW}), out = dense;
  warpfuse_buffer frame = BUFFER(room, .size = sizeof room), reference = frame_of(&dense, &BOUND);
  OK(warpfuse_compress(gpu, &dense, &BOUND, &frame));
  CHECK(have_one_frame(frame, reference));
  out.data = expected;
  OK(warpfuse_decompress(gpu, &frame, &out));
  CHECK(is_within(expected, mesh, N, BOUND.abs));

  out.data = gpu_out;
  out.memory = WARPFUSE_GPU;
  OK(warpfuse_decompress(gpu, &frame, &out));
  CHECK(outputs_agree());
  free(reference.data);
}

static void failures_leave_the_gpu_working(void) {
  warpfuse_array in = interior(gpu_mesh, WARPFUSE_GPU), out = interior(gpu_out, WARPFUSE_GPU);
  warpfuse_buffer whole = gpu_room(0), part = gpu_room(1);
  OK(warpfuse_compress(gpu, &in, &BOUND, &whole));
  part.size = whole.frame_size - 4;
  FAILS(warpfuse_compress(gpu, &in, &BOUND, &part), BUFFER_TOO_SMALL, "needs");
  CHECK(part.frame_size == whole.frame_size);
  warpfuse_buffer on_host = BUFFER(room, .size = part.size);
  FAILS(warpfuse_compress(gpu, &in, &BOUND, &on_host), BUFFER_TOO_SMALL, "needs");
  CHECK(on_host.frame_size == whole.frame_size);
  part.data = whole.data;
  FAILS(warpfuse_decompress(gpu, &part, &out), DAMAGED, "cut short");
  part = BUFFER(gpu_rooms[1] + 1, WARPFUSE_GPU, .size = sizeof room - 1);
  FAILS(warpfuse_compress(gpu, &in, &BOUND, &part), ARGUMENT, "");
  OK(warpfuse_decompress(gpu, &whole, &out));
}

// The first half of the mesh as floats, and the second as complex numbers, which get a stream of their own.
static void halves(float *cells, warpfuse_memory memory, warpfuse_array arrays[2]) {
  arrays[0] = ARRAY(cells, WARPFUSE_F32, memory, stream, 2, {N / 2 / ROW, ROW});
  arrays[1] = ARRAY(cells + N / 2, WARPFUSE_COMPLEX64, memory, new_stream(), 1, {N / 4});
}

static void many_arrays_at_once(void) {
  warpfuse_options options[] = {BOUND, OPTIONS(.coder = WARPFUSE_CODER_TIGHT)};
  warpfuse_array ins[2], host_ins[2], outs[2];
  halves(gpu_mesh, WARPFUSE_GPU, ins);
  halves(mesh, WARPFUSE_HOST, host_ins);
  halves(gpu_out, WARPFUSE_GPU, outs);
  warpfuse_buffer frames[] = {gpu_room(0), gpu_room(1)};
  OK(warpfuse_compress_many(gpu, 2, ins, options, 2, frames));
  for (int i = 0; i < 2; i++) CHECK(is_frame_of(frames[i], host_ins[i], &options[i]));
  clear_outputs();
  CUDA(cuStreamSynchronize(stream));
  OK(warpfuse_decompress_many(gpu, 2, frames, outs));
  copy(found, gpu_out, sizeof found, stream);
  CHECK(is_within(found, mesh, N / 2, BOUND.abs) && is_within(found + N / 2, mesh + N / 2, N / 2, 0));
}

static atomic_int is_released, has_given_up;

// Holds up a stream until the host releases it, or for ten seconds.
static void hold(void *unused) {
  (void)unused;
  for (int i = 0; i < 10000 && !is_released; i++) usleep(1000);
  has_given_up = !is_released;
}

static void prepared_calls_never_wait(void) {
  float *state = gpu_alloc(sizeof mesh);
  warpfuse_array in = interior(state, WARPFUSE_GPU), out = interior(gpu_out, WARPFUSE_GPU);
  warpfuse_buffer frame = gpu_room(0);
  warpfuse_batch *compress, *decompress;
  copy(state, mesh, sizeof mesh, stream);
  OK(warpfuse_prepare_compress(gpu, 1, &in, &BOUND, 1, &frame, &compress));
  FAILS(warpfuse_batch_wait(compress, stream, NULL), ARGUMENT, "never");
  OK(warpfuse_batch_enqueue(compress, stream));
  OK(warpfuse_prepare_decompress(gpu, 1, &frame, &out, &decompress));
  OK(warpfuse_batch_enqueue(decompress, stream));
  OK(warpfuse_batch_wait(decompress, stream, NULL));

  // On another stream, they follow a copy that has yet to run when they return.
  void *later = new_stream();
  CUDA(cuLaunchHostFunc(later, hold, NULL));
  CUDA(cuMemcpyAsync(state, gpu_other_mesh, sizeof mesh, later));
  OK(warpfuse_batch_enqueue(compress, later));
  OK(warpfuse_batch_enqueue(decompress, later));
  is_released = 1;
  OK(warpfuse_batch_wait(compress, later, &frame.frame_size));
  OK(warpfuse_batch_wait(decompress, later, NULL));
  CHECK(!has_given_up && is_frame_of(frame, interior(other_mesh, WARPFUSE_HOST), &BOUND));
  copy(found, gpu_out, sizeof found, stream);
  CHECK(is_within(found + PLANE + ROW + 1, other_mesh + PLANE + ROW + 1, NX, BOUND.abs));

  void *graph, *replay;
  CUDA(cuStreamBeginCapture_v2(stream, 0));
  OK(warpfuse_batch_enqueue(compress, stream));
  OK(warpfuse_batch_enqueue(decompress, stream));
  CUDA(cuStreamEndCapture(stream, &graph));
  CUDA(cuGraphInstantiateWithFlags(&replay, graph, 0));
  copy(state, mesh, sizeof mesh, stream);
  CUDA(cuGraphLaunch(replay, stream));
  OK(warpfuse_batch_wait(compress, stream, &frame.frame_size));
  CHECK(is_frame_of(frame, interior(mesh, WARPFUSE_HOST), &BOUND));
  copy(found, gpu_out, sizeof found, stream);
  CHECK(is_within(found + PLANE + ROW + 1, mesh + PLANE + ROW + 1, NX, BOUND.abs));

  CUDA(cuMemsetD8Async(frame.data, 0xff, 64, stream));
  OK(warpfuse_batch_enqueue(decompress, stream));
  FAILS(warpfuse_batch_wait(decompress, stream, &frame.frame_size), DAMAGED, "");
  CHECK(frame.frame_size == 0);
  warpfuse_batch_close(compress);
  warpfuse_batch_close(decompress);
}

static void files_from_and_to_the_gpu(void) {
  warpfuse_array in = interior(gpu_mesh, WARPFUSE_GPU), out = interior(gpu_out, WARPFUSE_GPU);
  warpfuse_array host_in = interior(mesh, WARPFUSE_HOST), host_out = interior(expected, WARPFUSE_HOST);
  warpfuse_writer *writer;
  warpfuse_reader *reader;
  OK(warpfuse_writer_open(gpu, "gpu.wf", &writer));
  OK(warpfuse_write(writer, "from the GPU", &in, &OPTIONS(.rel = 1e-3)));
  OK(warpfuse_write(writer, "from the host", &host_in, &OPTIONS(.rel = 1e-3)));
  OK(warpfuse_writer_close(writer));

  OK(warpfuse_reader_open(gpu, "gpu.wf", &reader));
  clear_outputs();
  OK(warpfuse_read(reader, "from the GPU", &out));
  OK(warpfuse_read(reader, "from the host", &host_out));
  CHECK(outputs_agree() && is_within(host_out.data, host_in.data, NX, 4e-3));
  out.shape[0] = host_out.shape[0] = 3;
  clear_outputs();
  OK(warpfuse_read_region(reader, "from the host", (size_t[]){20, 0, 0}, &out));
  OK(warpfuse_read_region(reader, "from the GPU", (size_t[]){20, 0, 0}, &host_out));
  CHECK(outputs_agree());
  warpfuse_reader_close(reader);
}

static void a_child_has_only_the_cpu(void) {
  warpfuse_array in = interior(gpu_mesh, WARPFUSE_GPU);
  warpfuse_buffer frame = gpu_room(0);
  FAILS(warpfuse_compress(gpu, &in, NULL, &frame), NO_GPU, "forked");
  warpfuse_device_close(gpu);
  in = interior(mesh, WARPFUSE_HOST);
  CHECK(frame_of(&in, &BOUND).frame_size < sizeof mesh / 2);
}

int main(void) {
  warpfuse_status opened = warpfuse_device_open("cuda:0", &gpu);
  if (opened == WARPFUSE_ERROR_NO_GPU) {
    printf("skipped: %s\n", warpfuse_last_error());
    return 77;
  }
  OK(opened);
  start_driver();
  stream = new_stream();
  fill_smoothly(mesh, N, ROW, 0);
  fill_smoothly(other_mesh, N, ROW, 1);
  copy(gpu_mesh = gpu_alloc(sizeof mesh), mesh, sizeof mesh, stream);
  copy(gpu_other_mesh = gpu_alloc(sizeof mesh), other_mesh, sizeof mesh, stream);
  gpu_out = gpu_alloc(sizeof mesh);
  for (int i = 0; i < 2; i++) gpu_rooms[i] = gpu_alloc(sizeof room);

  frames_on_either_side(BOUND);
  frames_on_either_side(OPTIONS(.coder = WARPFUSE_CODER_FAST));
  frames_on_either_side(OPTIONS(.rel = 1e-3, .coder = WARPFUSE_CODER_TIGHT));
  frames_on_either_side(OPTIONS(.abs = 1e-2, .coder = WARPFUSE_CODER_MAX));
  frames_on_either_side(OPTIONS(.pointwise = 1e-2, .abs = 1e-4));
  host_memory_and_the_default_stream();
  failures_leave_the_gpu_working();
  many_arrays_at_once();
  prepared_calls_never_wait();
  OK(warpfuse_device_trim(gpu));
  files_from_and_to_the_gpu();
  in_child(a_child_has_only_the_cpu);
  warpfuse_device_close(gpu);
  puts("The C library's GPU test passed.");
}
