#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/model/auditor.h"
#include "weir/model/dispatcher.h"
#include "weir/model/feed.h"
#include "weir/model/precision_auditor.h"
#include "weir/model/statistics.h"
#include "weir/model/view.h"

namespace weir {

class ImageProcessor;
class TextProcessor;

// What is settled once a model is loaded.
struct ModelFacts {
  Contract contract;
  std::vector<Feed> feeds;
  std::vector<InputLayout> inputs;  // As clients send them, with keys for those that are fed.
  Policy policy;
  Parallelism parallelism;
  std::int64_t max_queue;
  std::optional<PrecisionReport> precision;  // If its backend has a choice.
  std::size_t weight_bytes = 0;
};

// How a model queues and batches its requests.
struct BatchingReport {
  ModelFacts facts;
  Auditor::Findings findings;
  Dispatcher::Snapshot traffic;
  std::vector<Lookups> lookups;  // One for each table that feeds it.
  PrecisionAuditor::Findings live_precision;
  Engine::Health health;

  // The axes of an input that are padded, or of an output that are trimmed, in today's mode.
  [[nodiscard]] std::vector<std::size_t> padded_axes(const Layout& layout) const;
};

// How a script queues and runs its requests.
struct ScriptReport {
  std::string reason;  // Of how its requests are batched.
  BatchStatistics statistics;
  std::int64_t waiting = 0;
  std::uint64_t restarts = 0;
};

struct SequenceReport {
  std::size_t open = 0;
  std::size_t limit = 0;
  std::int64_t waiting = 0;  // Steps that have yet to reach the model's queue.
  std::string states;        // Which output feeds which input.
};

// All that can be told of a servable at one moment.
struct ModelReport {
  SharedView view;
  RequestStatistics requests;
  Result<std::shared_ptr<const TextProcessor>> text;     // Or why it takes none.
  Result<std::shared_ptr<const ImageProcessor>> images;  // Likewise.
  std::optional<BatchingReport> batching;                // Unless it leaves that to its steps.
  std::optional<ScriptReport> script;
  std::optional<SequenceReport> sequences;
  std::vector<std::string> steps;  // The models that it sends requests to.

  [[nodiscard]] std::string_view mode() const;  // Its mode of batching, or else its platform.
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] std::string summary() const;  // Both, for the log.

  // For the formats that have these for every model. As in Triton, an ensemble counts an execution
  // for each request.
  [[nodiscard]] BatchStatistics batches() const;
  [[nodiscard]] std::int64_t waiting() const;
};

}  // namespace weir
