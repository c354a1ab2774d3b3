#pragma once

#include <cuda_runtime_api.h>
#include <weir/backend.h>

#include <cstdint>

#include "tally.h"

namespace weir::libtorch {

inline constexpr std::int64_t kScratchBytes = 1 << 17;

// Queues one kernel that reads `count` elements once, and leaves their Tally at the start of
// `scratch`. All the memory is the device's. It takes any numeric type that a request can hold.
cudaError_t launch_tally(WeirDType dtype, const void* data, std::int64_t count, void* scratch,
                         cudaStream_t stream);

}  // namespace weir::libtorch
