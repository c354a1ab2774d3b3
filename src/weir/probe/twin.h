#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "weir/backend/engine.h"
#include "weir/batching/check/audit.h"
#include "weir/batching/check/axes.h"
#include "weir/probe/recorder.h"

namespace weir {

// A served batch that is to be probed.
struct ProbedBatch {
  std::int64_t execution;
  std::string cause;
  ServedBatch batch;
  std::vector<std::string> ids;        // Of the request of each slice.
  std::vector<RequestPart> parts;      // Of each slice, or none.
  std::optional<std::string> failure;  // If set, the batch has no answers.
  std::optional<Operator> as_served;   // In place of `batch`, for a model that must not run again.
};

// Replays batches on instrumented copies of a model, which are loaded when first needed. For one
// thread at a time.
class Twins {
 public:
  // `contract` must outlive it.
  Twins(std::shared_ptr<Engine> engine, const Contract& contract, std::string model,
        std::optional<double> tolerance);

  // Blocks. A twin that can't be loaded, or a dump that can't be written, is an error. A twin that
  // fails on the batch is only a finding.
  Result<Capture> capture(const ProbedBatch& probed, Recorder& recorder,
                          const std::stop_token& stop);

  [[nodiscard]] bool loaded() const { return workers_[0] || workers_[1]; }
  void unload();

 private:
  Result<Worker*> worker(View view);
  Status replay(View view, const ProbedBatch& probed, const std::stop_token& stop);
  AxesOf axes_in(const Geometry& geometry);
  [[nodiscard]] std::optional<std::string> first_unfinished() const;
  void describe_requests(const ProbedBatch& probed, bool with_tensors) const;

  std::shared_ptr<Engine> engine_;
  const Contract* contract_;
  std::string model_;
  std::optional<double> tolerance_;
  std::array<std::unique_ptr<Worker>, 2> workers_;  // By View.
  bool opaque_ = false;
  std::optional<std::unordered_map<std::string, ValueAxes>> axes_;  // Found when first needed.

  // Of the capture in progress.
  Recorder* recorder_ = nullptr;
  std::int64_t next_id_ = 0;  // After the top-level operators so far.
  bool failed_ = false;
  std::set<std::string> finished_;  // Their names, if the batch failed.
};

}  // namespace weir
