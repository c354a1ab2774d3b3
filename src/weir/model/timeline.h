#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "weir/model/queued_request.h"

namespace weir {

// A model's latest batches. It reuses its memory, so adding one seldom allocates. Thread-safe.
class Timeline {
 public:
  static constexpr std::size_t kBatches = 64;
  static constexpr std::size_t kMaxSlices = 4096;  // Of one batch. The rest are not listed.
  static constexpr std::size_t kMaxNameBytes = 64;

  // Samples [begin, end) of a request.
  struct SliceRecord {
    RequestId request = 0;
    std::string name;  // The client's id for the request, if it gave one.
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::int64_t request_samples = 0;
    Lengths lengths{};  // That these samples fit in.
    Time arrival;
  };

  struct Batch {
    std::uint64_t number = 0;  // From 0.
    Time end;
    Timing timing;
    Geometry geometry;
    std::vector<SliceRecord> slices;
  };

  // For an execution that has just ended.
  void add(const Contract& contract, std::span<const Slice> slices, const Execution& execution);

  [[nodiscard]] std::vector<Batch> latest() const;  // Oldest first.

 private:
  mutable std::mutex mutex_;
  std::array<Batch, kBatches> ring_;
  std::uint64_t added_ = 0;
};

}  // namespace weir
