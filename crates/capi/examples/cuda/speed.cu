// Times prepared calls with CUDA events, as `warpfuse bench --tile-to` times them in Rust. It mirrors a field
// of floats to a larger shape, and gives the median of 21 calls that are queued back to back.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <string>

#include "common.h"

constexpr int N_WARM_UPS = 3, N_CALLS = 21;

// The extents in a text such as "256x1024x1024" or "(41, 128, 128)".
std::vector<size_t> parse_shape(const std::string &text) {
  std::vector<size_t> shape;
  for (size_t at = 0, len; (at = text.find_first_of("0123456789", at)) != text.npos; at += len) {
    shape.push_back(std::stoull(text.substr(at), &len));
    require(shape.back() > 0, "a shape has an extent of 0");
  }
  require(shape.size() >= 1 && shape.size() <= 3, "a shape needs 1 to 3 axes");
  return shape;
}

size_t count(const std::vector<size_t> &shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
}

// Reads a .npy file of float32 in C's order, whose header is one line after ten bytes.
std::vector<float> read_npy(const char *path, std::vector<size_t> &shape) {
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::getline(file.ignore(10), header);
  size_t at = header.find("'shape'");
  require(header.find("'<f4'") != header.npos && header.find("'fortran_order': False") != header.npos &&
              at != header.npos,
          "the field must be a .npy file of float32 in C's order");
  shape = parse_shape(header.substr(at, header.find(')', at) - at));
  std::vector<float> values(count(shape));
  file.read(reinterpret_cast<char *>(values.data()), values.size() * sizeof(float));
  require(file.good(), "the field is cut short");
  return values;
}

// Grows a field by mirroring it at each edge, which keeps it as smooth as it was.
std::vector<float> mirror(const std::vector<float> &field, std::vector<size_t> from, std::vector<size_t> to) {
  from.insert(from.begin(), 3 - from.size(), 1);
  to.insert(to.begin(), 3 - to.size(), 1);
  auto reflect = [](size_t i, size_t extent) {
    return std::min(i % (2 * extent), 2 * extent - 1 - i % (2 * extent));
  };
  std::vector<float> grown;
  grown.reserve(count(to));
  for (size_t z = 0; z < to[0]; z++) {
    for (size_t y = 0; y < to[1]; y++) {
      const float *row = &field[(reflect(z, from[0]) * from[1] + reflect(y, from[1])) * from[2]];
      for (size_t x = 0; x < to[2]; x++) grown.push_back(row[reflect(x, from[2])]);
    }
  }
  return grown;
}

double median_seconds(warpfuse_batch *batch, cudaStream_t stream) {
  cudaEvent_t marks[N_WARM_UPS + N_CALLS + 1];
  for (cudaEvent_t &mark : marks) check(cudaEventCreate(&mark));
  check(cudaEventRecord(marks[0], stream));
  for (int i = 1; i <= N_WARM_UPS + N_CALLS; i++) {
    check(warpfuse_batch_enqueue(batch, stream));
    check(cudaEventRecord(marks[i], stream));
  }
  check(cudaStreamSynchronize(stream));

  float milliseconds[N_CALLS];
  for (int i = 0; i < N_CALLS; i++) {
    check(cudaEventElapsedTime(&milliseconds[i], marks[N_WARM_UPS + i], marks[N_WARM_UPS + i + 1]));
  }
  for (cudaEvent_t mark : marks) check(cudaEventDestroy(mark));
  std::sort(milliseconds, milliseconds + N_CALLS);
  return milliseconds[N_CALLS / 2] / 1e3;
}

int main(int argc, char **argv) {
  const std::map<std::string, warpfuse_coder> coders = {
      {"fast", WARPFUSE_CODER_FAST}, {"tight", WARPFUSE_CODER_TIGHT}, {"max", WARPFUSE_CODER_MAX}};
  require(argc == 4 || (argc == 5 && coders.count(argv[4])),
          "usage: speed FIELD.npy ABS_BOUND SHAPE [fast|tight|max], with a shape such as 256x1024x1024");
  auto options = blank<warpfuse_options>();
  char *rest;
  options.abs = std::strtod(argv[2], &rest);
  require(rest != argv[2] && *rest == 0, "the bound is not a number");
  options.coder = coders.at(argc == 5 ? argv[4] : "fast");
  std::vector<size_t> field_shape, shape = parse_shape(argv[3]);
  const std::vector<float> field = read_npy(argv[1], field_shape);
  const std::vector<float> values = mirror(field, field_shape, shape);
  const size_t n_bytes = values.size() * sizeof(float);

  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  float *input = allocate<float>(values.size()), *output = allocate<float>(values.size());
  check(cudaMemcpyAsync(input, values.data(), n_bytes, cudaMemcpyHostToDevice, stream));
  // These bytes make NaN, so a value that is never decoded breaks the bound.
  check(cudaMemsetAsync(output, 0xff, n_bytes, stream));
  const warpfuse_array in = gpu_array(input, shape, stream), out = gpu_array(output, shape, stream);
  const warpfuse_buffer frame = gpu_buffer(in, options);

  warpfuse_device *gpu;
  warpfuse_batch *compress, *decompress;
  size_t frame_size;
  check(warpfuse_device_open("cuda:0", &gpu));
  check(warpfuse_prepare_compress(gpu, 1, &in, &options, 1, &frame, &compress));
  const double compress_seconds = median_seconds(compress, stream);
  check(warpfuse_batch_wait(compress, stream, &frame_size));
  check(warpfuse_prepare_decompress(gpu, 1, &frame, &out, &decompress));
  const double decompress_seconds = median_seconds(decompress, stream);
  check(warpfuse_batch_wait(decompress, stream, nullptr));

  const std::vector<float> decoded = download(output, values.size(), stream);
  for (size_t i = 0; i < values.size(); i++) {
    bool is_same = decoded[i] == values[i] || (std::isnan(decoded[i]) && std::isnan(values[i]));
    require(is_same || std::fabs(double(decoded[i]) - values[i]) <= options.abs, "a value is out of bounds");
  }
  std::printf("ratio %.2f, compress %.0f GB/s, decompress %.0f GB/s\n", double(n_bytes) / frame_size,
              n_bytes / compress_seconds / 1e9, n_bytes / decompress_seconds / 1e9);

  warpfuse_batch_close(compress);
  warpfuse_batch_close(decompress);
  warpfuse_device_close(gpu);
  for (void *memory : {(void *)input, (void *)output, frame.data}) check(cudaFree(memory));
  check(cudaStreamDestroy(stream));
}
