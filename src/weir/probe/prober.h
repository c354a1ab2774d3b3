#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "weir/base/clock.h"
#include "weir/probe/twin.h"

namespace weir {

// ATB_OUTPUT_DIR, or else `data_folder`.
std::filesystem::path dump_root(const std::filesystem::path& data_folder);

struct ProberOptions {
  std::filesystem::path root = dump_root("weir-data");
  int threads = 1;                                    // For the statistics of a large tensor.
  Duration twin_lifetime = std::chrono::seconds(30);  // While it is idle.
  bool lossless = false;  // For a few executions offline: none is dropped or forgotten.
};

// Since the settings last changed. Each chosen execution is then queued, captured or dropped.
struct ProbeReport {
  ProbeSettings settings;
  std::int64_t executions = 0;
  std::int64_t chosen = 0;
  std::int64_t captured = 0;
  std::int64_t dropped = 0;
  std::int64_t disagreed = 0;
  std::optional<std::string> stopped;  // Why it captures no more, until the settings change.
  std::deque<Capture> latest;
  bool twin_loaded = false;
};

std::string to_json(const ProbeReport& report);

// What a capture calls its model.
struct ProbedModel {
  std::string name;
  std::optional<std::int64_t> version;
  std::optional<std::string> file;
};

// One model's probe: chooses executions, and replays them on a thread of its own. Thread-safe.
class Prober {
 public:
  static constexpr std::size_t kMaxQueued = 64;
  static constexpr std::size_t kMaxQueuedIfAsked = 1024;  // One request may be in many batches.
  static constexpr std::size_t kMaxQueuedBytes = 256 << 20;

  // `contract` must outlive it.
  Prober(const ProbedModel& model, std::shared_ptr<Engine> engine, const Contract& contract,
         std::optional<double> tolerance, ProberOptions options);
  // For a model that has no twin, whose every batch must come `as_served`.
  Prober(const ProbedModel& model, std::string source, ProberOptions options);
  ~Prober() { close(Clock::now()); }

  // From the next execution to end, which is then number 0. What is queued keeps its settings.
  void configure(const ProbeSettings& settings);

  // Counts an execution that has ended. If it is to be probed and there is room, calls `keep` for
  // a copy of its batch. One that `failed` has no answers. Never waits for the probe.
  template <typename Keep>
  void consider(const Execution& execution, bool asked, const Keep& keep, bool failed = false) {
    if (auto order = choose(execution, asked, failed)) {
      keep(order->probed);
      enqueue(*std::move(order));
    }
  }

  [[nodiscard]] ProbeReport report() const;

  // Gives what is queued until `deadline`, and frees the twins and the model's weights. Blocks.
  void close(Time deadline);

 private:
  struct Series;
  struct Order {
    std::shared_ptr<Series> series;
    ProbedBatch probed;
    bool asked = false;
    std::size_t bytes = 0;
  };

  std::optional<Order> choose(const Execution& execution, bool asked, bool failed);
  [[nodiscard]] bool has_room(const Order& order) const;
  void enqueue(Order order);
  void work(const std::stop_token& stop);
  Result<Capture> capture(const Order& order, const std::stop_token& stop);
  void settle(Series& series, Result<Capture> capture) const;

  const Recorder::Subject subject_;
  const ProberOptions options_;
  std::unique_ptr<Twins> twins_;  // The thread's. Null if the model can have none.

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Series> series_;
  std::deque<Order> queue_;  // The first may be in progress.
  std::size_t queued_bytes_ = 0;
  bool twin_loaded_ = false;
  bool closing_ = false;
  std::jthread thread_;
};

}  // namespace weir
