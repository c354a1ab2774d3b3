// Prints "TYPE STATISTICS READ" for each float type: the GB/s of the probe's kernel, and of one
// that only reads the same bytes.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "../backends/torch/statistics.h"

namespace {

constexpr std::size_t kBytes = std::size_t{1} << 30;
constexpr int kThreads = 256;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(2);
}

template <typename T>
__global__ void fill(T* data) {
  const std::size_t i = (std::size_t{blockIdx.x} * kThreads) + threadIdx.x;
  data[i] = static_cast<T>((static_cast<float>(i % 2001) / 500) - 2);
}

__global__ void read_only(const uint4* __restrict__ data, unsigned* sink) {
  unsigned bits = 0;
#pragma unroll 4
  for (std::size_t i = (std::size_t{blockIdx.x} * kThreads) + threadIdx.x;
       i < kBytes / sizeof(uint4); i += std::size_t{gridDim.x} * kThreads) {
    const uint4 words = data[i];
    bits ^= words.x ^ words.y ^ words.z ^ words.w;
  }
  if (bits == 0x12345678) *sink = bits;  // Only so that the loads are needed.
}

template <typename Launch>
double best_rate(Launch launch) {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  double best = 0;
  for (int i = 0; i < 20; ++i) {
    check(cudaEventRecord(start));
    launch();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    best = std::max(best, kBytes / 1e6 / milliseconds);
  }
  return best;
}

template <typename T>
void measure(const char* name, WeirDType dtype, void* data, void* scratch) {
  constexpr std::size_t kCount = kBytes / sizeof(T);
  fill<<<kCount / kThreads, kThreads>>>(static_cast<T*>(data));
  const double statistics = best_rate(
      [&] { check(weir::libtorch::launch_tally(dtype, data, kCount, scratch, nullptr)); });
  double plain = 0;
  for (const int blocks : {1024, 4096, 65536}) {
    plain = std::max(plain, best_rate([&] {
                       read_only<<<blocks, kThreads>>>(static_cast<const uint4*>(data),
                                                       static_cast<unsigned*>(scratch));
                     }));
  }
  std::printf("%s %.0f %.0f\n", name, statistics, plain);
}

}  // namespace

int main() {
  void* data = nullptr;
  void* scratch = nullptr;
  check(cudaMalloc(&data, kBytes));
  check(cudaMalloc(&scratch, weir::libtorch::kScratchBytes));
  measure<float>("FP32", WEIR_FP32, data, scratch);
  measure<__half>("FP16", WEIR_FP16, data, scratch);
  measure<__nv_bfloat16>("BF16", WEIR_BF16, data, scratch);
}
