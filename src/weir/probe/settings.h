#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/backend/operator.h"
#include "weir/base/error.h"

namespace weir {

inline constexpr std::size_t kMaxProbeSettingsBytes = 64 << 10;

// What to probe, and how much of it to keep. The first eight are msprobe's, with its defaults.
struct ProbeSettings {
  enum class Task : std::uint8_t { tensor, statistics, all };
  enum class Views : std::uint8_t { graph, kernels, both };
  using Range = std::pair<std::int64_t, std::int64_t>;  // Both ends are included.

  bool dump_enable = false;
  Task task = Task::tensor;
  std::vector<Range> exec_range = {{0, 0}};
  std::vector<std::vector<std::int64_t>> ids;
  std::vector<std::string> op_name;
  bool save_child = false;
  std::vector<std::int64_t> device;
  int filter_level = 1;

  double sample_rate = 1;
  bool watch = false;
  Views view = Views::graph;
  bool save_weights = false;
  std::int64_t quota_mb = 4096;
  std::int64_t min_free_mb = 2048;

  // Whether the settings by themselves choose this execution.
  [[nodiscard]] bool chooses(std::int64_t execution) const;

  // Whether the operator belongs in a dump.
  [[nodiscard]] bool selects(const Operator& ran) const;
};

// From a JSON object, whose absent keys take their defaults. Errors name the key and what it may
// be.
Result<ProbeSettings> parse_probe_settings(std::string_view json);

std::string to_json(const ProbeSettings& settings);

}  // namespace weir
