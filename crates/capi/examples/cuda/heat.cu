// Heat spreads through a cube on the GPU. Every so often a prepared call keeps a compressed snapshot in GPU
// memory, without making the host wait. The last state also goes to a file. The run is then repeated, and
// held against the snapshots and the file.

#include <cmath>

#include "common.h"

// The cube has one layer of ghost cells, which stay at 280 K.
constexpr int N = 128, ROW = N + 2, PLANE = ROW * ROW, N_CELLS = ROW * PLANE;
constexpr int N_SNAPSHOTS = 4, STEPS_BETWEEN = 50;
constexpr double BOUND = 1e-2;

// Both kernels have a thread for each cell, ghosts included.
__device__ int cell() { return blockIdx.y * PLANE + blockIdx.x * ROW + threadIdx.x; }

__device__ bool is_ghost() {
  return threadIdx.x % (N + 1) == 0 || blockIdx.x % (N + 1) == 0 || blockIdx.y % (N + 1) == 0;
}

__global__ void start(float *cube) {
  float distance = norm3df(threadIdx.x - 50.f, blockIdx.x - 60.f, blockIdx.y - 70.f);
  cube[cell()] = is_ghost() ? 280 : 280 + 100 * expf(-distance / 20);
}

__global__ void diffuse(const float *from, float *to) {
  const float *at = from + cell();
  float around = is_ghost() ? 6 * *at : at[-1] + at[1] + at[-ROW] + at[ROW] + at[-PLANE] + at[PLANE];
  to[cell()] = *at + 0.125f * (around - 6 * *at);
}

// Steps go in pairs, so that the state is always at the address that the batches know.
void advance(float *cube, float *spare, cudaStream_t stream) {
  for (int step = 0; step < STEPS_BETWEEN; step += 2) {
    diffuse<<<dim3(ROW, ROW), ROW, 0, stream>>>(cube, spare);
    diffuse<<<dim3(ROW, ROW), ROW, 0, stream>>>(spare, cube);
  }
  check(cudaGetLastError());
}

warpfuse_array interior(float *cube, cudaStream_t stream) {
  warpfuse_array array = gpu_array(cube + PLANE + ROW + 1, {N, N, N}, stream);
  array.strides[0] = PLANE;
  array.strides[1] = ROW;
  array.strides[2] = 1;
  return array;
}

void compare(const float *cube, const float *restored, cudaStream_t stream) {
  std::vector<float> exact = download(cube, N_CELLS, stream), near = download(restored, N_CELLS, stream);
  for (int i = 0; i < N_CELLS; i++) {
    require(std::fabs(double(near[i]) - exact[i]) <= BOUND, "a value is out of bounds");
  }
}

int main() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  float *cube = allocate<float>(N_CELLS), *spare = allocate<float>(N_CELLS);
  float *restored = allocate<float>(N_CELLS);
  const warpfuse_array state = interior(cube, stream), out = interior(restored, stream);
  auto options = blank<warpfuse_options>();
  options.abs = BOUND;

  warpfuse_device *gpu;
  check(warpfuse_device_open("cuda:0", &gpu));
  warpfuse_buffer snapshots[N_SNAPSHOTS];
  warpfuse_batch *keep[N_SNAPSHOTS];
  for (int i = 0; i < N_SNAPSHOTS; i++) {
    snapshots[i] = gpu_buffer(state, options);
    check(warpfuse_prepare_compress(gpu, 1, &state, &options, 1, &snapshots[i], &keep[i]));
  }

  start<<<dim3(ROW, ROW), ROW, 0, stream>>>(cube);
  for (warpfuse_batch *batch : keep) {
    advance(cube, spare, stream);
    check(warpfuse_batch_enqueue(batch, stream));
  }
  warpfuse_writer *writer;
  check(warpfuse_writer_open(gpu, "heat.wf", &writer));
  check(warpfuse_write(writer, "temperature", &state, &options));
  check(warpfuse_writer_close(writer));

  start<<<dim3(ROW, ROW), ROW, 0, stream>>>(cube);
  start<<<dim3(ROW, ROW), ROW, 0, stream>>>(restored);
  for (int i = 0; i < N_SNAPSHOTS; i++) {
    size_t frame_size;
    check(warpfuse_batch_wait(keep[i], stream, &frame_size));
    check(warpfuse_decompress(gpu, &snapshots[i], &out));
    advance(cube, spare, stream);
    compare(cube, restored, stream);
    std::printf("step %d: %zu of %zu bytes\n", (i + 1) * STEPS_BETWEEN, frame_size,
                sizeof(float) * N * N * N);
    warpfuse_batch_close(keep[i]);
    check(cudaFree(snapshots[i].data));
  }

  start<<<dim3(ROW, ROW), ROW, 0, stream>>>(restored);
  warpfuse_reader *reader;
  check(warpfuse_reader_open(gpu, "heat.wf", &reader));
  check(warpfuse_read(reader, "temperature", &out));
  warpfuse_reader_close(reader);
  compare(cube, restored, stream);
  std::puts("heat.wf is within the bound too");

  warpfuse_device_close(gpu);
  for (float *memory : {cube, spare, restored}) check(cudaFree(memory));
  check(cudaStreamDestroy(stream));
}
