#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>

#include "weir/backend/engine.h"
#include "weir/base/background_lane.h"
#include "weir/model/dispatcher.h"

namespace weir {

// Compares some live texts with FP32, on the background lane, for a model in a lower precision.
// Thread-safe.
class PrecisionAuditor {
 public:
  struct Findings {
    std::uint64_t texts = 0;
    double cosine_sum = 0;
    double least_cosine = 1;

    [[nodiscard]] double mean_cosine() const { return cosine_sum / static_cast<double>(texts); }
  };

  // With no engine it does nothing. `contract` and `lane` must outlive it.
  PrecisionAuditor(std::string model, std::shared_ptr<const Engine> engine,
                   const Contract& contract, BackgroundLane& lane);

  // Never blocks, and does nothing unless the lane is free.
  void consider(std::span<const Slice> slices);

  [[nodiscard]] Findings findings() const;

  // Ends any audit in progress and lets the engine go. Nothing may be considered after this.
  void stop();

 private:
  void examine(const EncoderInputs& texts);

  const std::string model_;
  std::shared_ptr<const Engine> engine_;
  const Contract* contract_;
  BackgroundLane* lane_;
  std::stop_source stop_;
  std::atomic<std::uint64_t> turn_ = 0;
  std::atomic<bool> failed_ = false;

  mutable std::mutex mutex_;
  Findings findings_;
};

}  // namespace weir
