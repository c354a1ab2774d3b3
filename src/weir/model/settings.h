#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "weir/backend/plugin.h"
#include "weir/base/clock.h"
#include "weir/batching/check/hints.h"
#include "weir/batching/schedule/job.h"
#include "weir/model/feed.h"
#include "weir/model/interface.h"
#include "weir/model/request.h"
#include "weir/probe/prober.h"
#include "weir/tables/tables.h"

namespace weir {

// The largest values that flags and weir.yaml accept.
inline constexpr std::int64_t kMaxBatchLimit = 65'536;
inline constexpr std::int64_t kMaxQueueLimit = 1'000'000;
inline constexpr int kMaxThreadLimit = 1024;

// How to serve one model. What is unset, Weir works out.
struct ModelSettings {
  std::int64_t max_batch = 32;
  std::optional<std::int64_t> max_elements;
  bool split = true;
  bool overrun = false;
  Duration max_delay{};
  std::int64_t max_queue = 1024;
  RequestDefaults requests;

  std::optional<int> workers;  // On each device.
  std::optional<int> threads;
  std::optional<Devices> devices;
  std::optional<Provider> provider;
  Precision precision = Precision::fp32;
  Duration load_timeout = std::chrono::minutes(5);

  bool audit = true;
  std::filesystem::path data_dir = "weir-data";
  std::vector<std::filesystem::path> files;  // The model first. A demotion lasts until one changes.
  Hints hints;
  Declarations declared;
  Interface interface;
  ProberOptions probe;
  std::map<std::string, FeedSettings> feeds;  // By the input that each fills.
  std::shared_ptr<tables::Tables> tables = std::make_shared<tables::Tables>();

  [[nodiscard]] Parallelism parallelism(int cores) const;
  [[nodiscard]] Policy policy(const Contract& contract, const Signature& signature = {}) const;
};

}  // namespace weir
