#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/text.h"
#include "weir/bench/load/study.h"
#include "weir/bench/results/run_file.h"

// The flags that `bench load` and `bench sweep` share.
namespace weir::cli {

struct LoadFlags {
  std::optional<loadgen::Scenario> scenario;
  std::vector<int> concurrencies;
  std::optional<double> rate;
  std::optional<Duration> max_duration;
  loadgen::Study study;  // But for what the flags above decide.
  loadgen::Workload workload;
  bool json_tensors = false;

  std::filesystem::path results = results::kDefaultFolder;
  bool json = false;
};

// Unlike CLI::Range it refuses NaN, and a negative number for an unsigned type.
template <typename T>
CLI::Validator number_from(T least, T most) {
  return {[=](const std::string& text) -> std::string {
            const auto value = parse_number<T>(text);
            if (value && *value >= least && *value <= most) return "";
            return std::format("it must be a {}number from {} to {}, got {}",
                               std::is_integral_v<T> ? "whole " : "", least, most, quote(text));
          },
          ""};
}

void add_load_flags(CLI::App& command, LoadFlags& flags);

// With no scenario named, the other flags imply one. Fails if they contradict each other.
Result<loadgen::Study> study_of(const LoadFlags& flags);

results::Facts settings_of(const loadgen::Study& study, const LoadFlags& flags);

}  // namespace weir::cli
