#pragma once

#include <weir/backend.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <vector>

namespace weir::encoder {

// The memory of results, which outlast their runs. What comes back is used again, so that a steady
// stream of runs allocates nothing. Thread-safe.
class OutputPool {
 public:
  struct Output {
    OutputPool* pool;
    std::vector<float> values;
    std::array<std::int64_t, 3> shape;
    WeirTensor tensor;
    const WeirTensor* list;  // Of that one tensor.
  };
  struct Release {
    void operator()(void* output) const;
  };
  using Lease = std::unique_ptr<Output, Release>;

  OutputPool();

  // Its values are left over from some earlier run. The pool must outlive it.
  Lease take(std::initializer_list<std::size_t> shape);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Output>> spare_;
};

}  // namespace weir::encoder
