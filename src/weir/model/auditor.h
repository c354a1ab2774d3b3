#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>

#include "weir/base/background_lane.h"
#include "weir/batching/check/audit.h"
#include "weir/batching/check/check.h"
#include "weir/model/demotion.h"
#include "weir/model/dispatcher.h"
#include "weir/model/settings.h"

namespace weir {

// Keeps a model's verdict true while it serves: audits batches on the background lane, and lowers
// the mode when one proves it wrong, for this run and those after it. Thread-safe.
class Auditor {
 public:
  struct Findings {
    Verdict verdict;
    std::uint64_t checked = 0;
    std::uint64_t mismatched = 0;
  };

  // `contract`, `dispatcher` and `lane` must outlive it.
  Auditor(std::string model, const Contract& contract, Verdict verdict,
          const ModelSettings& settings, std::unique_ptr<Worker> worker, Dispatcher& dispatcher,
          BackgroundLane& lane);

  // Never blocks, and does nothing unless the lane is free.
  void consider(std::span<const Slice> slices, const Execution& execution);

  [[nodiscard]] Mode mode() const { return mode_; }

  // The mode for this request, which is lower than its own if it has failed an audit before.
  [[nodiscard]] Mode mode_for(const Samples& request) const;

  [[nodiscard]] Findings findings() const;

  // Ends any audit in progress and frees the worker. Nothing may be considered after this.
  void stop();

 private:
  // A request whose answer changed though its neighbours were not to blame. One such may simply
  // be odd, and is from then on batched more carefully; a second shows that the model is.
  struct Suspect {
    std::size_t fingerprint;
    Mode safe_mode;
  };

  void examine(const ServedBatch& served);
  void judge(const Samples& request, const Mismatch& mismatch);
  void demote(const Verdict& verdict);

  const std::string model_;
  const Contract* contract_;
  const std::optional<double> tolerance_;
  const bool enabled_;
  const bool mode_is_users_;
  const bool knows_requests_;  // Not if tables feed it: their rows come after a mode is chosen.
  const DemotionRecord record_;
  std::unique_ptr<Worker> worker_;
  Dispatcher* dispatcher_;
  BackgroundLane* lane_;
  std::stop_source stop_;
  std::size_t turn_ = 0;  // Moves the audit around the batch. Used on the lane only.

  std::atomic<Mode> mode_;
  std::atomic<bool> has_suspect_ = false;
  mutable std::mutex mutex_;
  Findings findings_;
  Suspect suspect_{};
};

}  // namespace weir
