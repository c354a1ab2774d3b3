#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "weir/backend/engine.h"
#include "weir/base/background_lane.h"
#include "weir/model/auditor.h"
#include "weir/model/dispatcher.h"
#include "weir/model/precision_auditor.h"
#include "weir/model/request.h"
#include "weir/model/settings.h"
#include "weir/model/timeline.h"
#include "weir/tasks/text/text_processor.h"

namespace weir {

class Feeder;

struct ModelId {
  std::string name;
  std::int64_t version = 1;
  std::string repository;  // OWNER/NAME, for a model from the hub.
  std::string commit;
};

// What is settled once a model is loaded.
struct ModelFacts {
  ModelId id;
  std::string platform;
  Contract contract;
  std::vector<Feed> feeds;
  std::vector<InputLayout> inputs;  // As clients send them, with keys for those that are fed.
  Policy policy;
  Parallelism parallelism;
  std::int64_t max_queue;
  Result<std::shared_ptr<const TextProcessor>> text;  // Or why it takes none.
  std::optional<PrecisionReport> precision;           // If its backend has a choice.
};

// All that can be told of a model at one moment.
struct ModelReport {
  ModelFacts facts;
  Auditor::Findings findings;
  Dispatcher::Snapshot traffic;
  std::vector<Lookups> lookups;  // One for each table that feeds it.
  PrecisionAuditor::Findings live_precision;

  // The axes of an input that are padded, or of an output that are trimmed, in today's mode.
  [[nodiscard]] std::vector<std::size_t> padded_axes(const Layout& layout) const;
};

// A model being served: its queue, its workers, its audit and its probe. Thread-safe.
class Model {
 public:
  using EngineLoader = std::move_only_function<Result<std::unique_ptr<Engine>>(const Parallelism&)>;

  // Loads the weights, sets the workers up, checks the batching and starts serving. Blocks. If the
  // first two outlast settings.load_timeout, they are left to finish on a thread of their own.
  // `lane` must outlive the model. `stop` gives up at the next step.
  static Result<std::shared_ptr<Model>> load(ModelId id, EngineLoader load_engine,
                                             const Settings& settings, BackgroundLane& lane,
                                             const std::stop_token& stop = {});
  ~Model();

  // Validates and queues a request, without blocking. If that fails, `done` is not called.
  // Only Code::unavailable is worth a retry.
  Result<RequestId> submit(Request request, Completion done);

  // Refuses a request as submit() would if the queue is full, before anyone has decoded it.
  Status check_room();

  // Completes the request with Code::cancelled, unless it has completed. What is queued of it
  // never runs, and an execution that nobody else rides in is stopped.
  void cancel(RequestId request) { dispatcher_.cancel(request); }

  // Refuses new requests, gives the rest until `deadline`, and tears the workers down. Blocks.
  // Only the model's one owner may call it, and not from a completion.
  void unload(Time deadline);

  [[nodiscard]] const ModelFacts& facts() const { return facts_; }
  [[nodiscard]] ModelReport report() const;
  void forget_statistics() { dispatcher_.forget_statistics(); }  // Such as those of a warm-up.
  [[nodiscard]] Prober& prober() { return prober_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] Result<Graph> graph() const;  // Blocks.
  [[nodiscard]] Result<Fp32Comparison> compare_with_fp32(
      const TokenizedTexts& texts) const;  // Too.

  // The same error, led by the model's name.
  [[nodiscard]] Error named(const Error& error) const;

 private:
  using Workers = std::vector<std::unique_ptr<Worker>>;

  Model(ModelFacts facts, const CheckResult& checked, const Settings& settings,
        std::shared_ptr<Engine> engine, Workers workers, BackgroundLane& lane);

  Error refuse(const Error& error);
  Result<RequestId> enqueue(Request request, Completion done);
  [[nodiscard]] Result<Reply> reply(const Call& call, std::span<const std::size_t> outputs,
                                    Result<Answer> answer) const;
  void serve(std::size_t index, Worker& worker);
  void feed_and_run(Worker& worker, const Dispatcher::Batch& batch);
  void run(Worker& worker, std::span<const Rider> riders, const Dispatcher::Batch& batch);
  void deliver(std::span<const Rider> riders, Execution execution);
  void recover(Worker& worker, std::span<const Rider> riders, const Dispatcher::Batch& batch,
               const Geometry& geometry, const Error& error);

  const ModelFacts facts_;
  std::unique_ptr<Feeder> feeder_;  // Null unless tables feed it.
  std::weak_ptr<Engine> engine_;    // The prober owns it.
  const std::map<std::string, Tensor> defaults_;
  Dispatcher dispatcher_;
  Auditor auditor_;
  PrecisionAuditor precision_auditor_;
  Prober prober_;
  Timeline timeline_;
  std::vector<std::jthread> threads_;
};

}  // namespace weir
