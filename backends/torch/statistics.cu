#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <type_traits>

#include "statistics.h"

namespace weir::libtorch {
namespace {

constexpr int kThreads = 256;
constexpr int kMaxBlocks = 1024;

struct Scratch {
  Tally total;
  unsigned finished;
  Tally of_block[kMaxBlocks];
};
static_assert(sizeof(Scratch) <= kScratchBytes);

// What a thread reads at a time: two of the widest loads, so that enough are in flight.
template <typename T>
struct alignas(16) Run {
  static constexpr int kLength = 32 / sizeof(T);
  T values[kLength];
};

template <typename T>
constexpr bool kFitsFloat = sizeof(T) <= 2 || std::is_same_v<T, float>;

template <typename T>
__device__ double widen(T value) {
  if constexpr (kFitsFloat<T>) {
    return static_cast<float>(value);
  } else {
    return static_cast<double>(value);
  }
}

// Only the block's first thread gets the result.
__device__ Tally reduce_block(Tally own) {
  using Reduction = cub::BlockReduce<Tally, kThreads>;
  __shared__ Reduction::TempStorage storage;
  return Reduction(storage).Reduce(own, [](Tally a, const Tally& b) {
    a.merge(b);
    return a;
  });
}

// The first `head` elements lie before the first aligned address.
template <typename T>
__device__ Tally tally_share(const T* data, std::int64_t count, std::int64_t head) {
  constexpr int kLength = Run<T>::kLength;
  const std::int64_t thread = (std::int64_t{blockIdx.x} * kThreads) + threadIdx.x;
  const std::int64_t runs = (count - head) / kLength;
  Tally own = Tally::empty();
  for (std::int64_t at = thread; at < runs; at += std::int64_t{gridDim.x} * kThreads) {
    const Run<T> run = reinterpret_cast<const Run<T>*>(data + head)[at];
    const std::int64_t first = head + (at * kLength);
    if constexpr (kFitsFloat<T>) {
      own.add_run<kLength>(run.values, first);
    } else {
      for (int i = 0; i < kLength; ++i) own.add(widen(run.values[i]), first + i);
    }
  }
  const std::int64_t in_tail = head + (runs * kLength) + thread;
  if (thread < head) own.add(widen(data[thread]), thread);
  if (in_tail < count) own.add(widen(data[in_tail]), in_tail);
  return own;
}

// The last block to finish adds up all the blocks, which saves a second launch.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    tally(const T* __restrict__ data, std::int64_t count, std::int64_t head, Scratch* scratch) {
  __shared__ bool last;
  const Tally of_block = reduce_block(tally_share(data, count, head));
  if (threadIdx.x == 0) {
    scratch->of_block[blockIdx.x] = of_block;
    __threadfence();
    last = atomicAdd(&scratch->finished, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!last) return;
  __threadfence();
  Tally own = Tally::empty();
  for (unsigned block = threadIdx.x; block < gridDim.x; block += kThreads) {
    own.merge(scratch->of_block[block]);
  }
  const Tally total = reduce_block(own);
  if (threadIdx.x == 0) scratch->total = total;
}

template <typename T>
cudaError_t launch(const void* data, std::int64_t count, void* memory, cudaStream_t stream) {
  auto* const scratch = static_cast<Scratch*>(memory);
  const std::size_t to_aligned = -reinterpret_cast<std::uintptr_t>(data) % alignof(Run<T>);
  const auto head = std::min<std::int64_t>(count, to_aligned / sizeof(T));
  const auto blocks = std::clamp<std::int64_t>(count / Run<T>::kLength / kThreads, 1, kMaxBlocks);
  const cudaError_t cleared = cudaMemsetAsync(&scratch->finished, 0, sizeof(unsigned), stream);
  if (cleared != cudaSuccess) return cleared;
  tally<<<blocks, kThreads, 0, stream>>>(static_cast<const T*>(data), count, head, scratch);
  return cudaGetLastError();
}

}  // namespace

cudaError_t launch_tally(WeirDType dtype, const void* data, std::int64_t count, void* scratch,
                         cudaStream_t stream) {
  // clang-format off
  switch (dtype) {
    case WEIR_BOOL:
    case WEIR_UINT8:  return launch<std::uint8_t>(data, count, scratch, stream);
    case WEIR_UINT16: return launch<std::uint16_t>(data, count, scratch, stream);
    case WEIR_UINT32: return launch<std::uint32_t>(data, count, scratch, stream);
    case WEIR_UINT64: return launch<std::uint64_t>(data, count, scratch, stream);
    case WEIR_INT8:   return launch<std::int8_t>(data, count, scratch, stream);
    case WEIR_INT16:  return launch<std::int16_t>(data, count, scratch, stream);
    case WEIR_INT32:  return launch<std::int32_t>(data, count, scratch, stream);
    case WEIR_INT64:  return launch<std::int64_t>(data, count, scratch, stream);
    case WEIR_FP16:   return launch<__half>(data, count, scratch, stream);
    case WEIR_BF16:   return launch<__nv_bfloat16>(data, count, scratch, stream);
    case WEIR_FP32:   return launch<float>(data, count, scratch, stream);
    case WEIR_FP64:   return launch<double>(data, count, scratch, stream);
    default:          return cudaErrorInvalidValue;
  }
  // clang-format on
}

}  // namespace weir::libtorch
