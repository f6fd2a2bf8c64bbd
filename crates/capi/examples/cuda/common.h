// What the CUDA examples share. Any failure ends the program with its message.

#pragma once

#include <cuda_runtime.h>
#include <warpfuse.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void require(bool holds, const char *complaint) {
  if (holds) return;
  std::fprintf(stderr, "error: %s\n", complaint);
  std::exit(EXIT_FAILURE);
}

inline void check(warpfuse_status status) { require(status == WARPFUSE_OK, warpfuse_last_error()); }

inline void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

// One of warpfuse's structs, all zeros but for its size.
template <class Struct> Struct blank() {
  Struct value{};
  value.struct_size = sizeof value;
  return value;
}

template <class T> T *allocate(size_t count) {
  T *memory;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

// Floats in GPU memory with no gaps, which are used on `stream`.
inline warpfuse_array gpu_array(float *data, const std::vector<size_t> &shape, cudaStream_t stream) {
  auto array = blank<warpfuse_array>();
  array.data = data;
  array.type = WARPFUSE_F32;
  array.memory = WARPFUSE_GPU;
  array.stream = stream;
  for (size_t extent : shape) array.shape[array.rank++] = extent;
  return array;
}

// New GPU memory with room for any frame of an array.
inline warpfuse_buffer gpu_buffer(const warpfuse_array &array, const warpfuse_options &options) {
  auto buffer = blank<warpfuse_buffer>();
  check(warpfuse_max_frame_size(&array, &options, &buffer.size));
  buffer.data = allocate<char>(buffer.size);
  buffer.memory = WARPFUSE_GPU;
  return buffer;
}

inline std::vector<float> download(const float *values, size_t count, cudaStream_t stream) {
  std::vector<float> copy(count);
  check(cudaMemcpyAsync(copy.data(), values, count * sizeof(float), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  return copy;
}
