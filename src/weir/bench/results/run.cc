#include "weir/bench/results/run.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <format>
#include <fstream>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/text.h"

namespace weir::results {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2] / 2 + values[values.size() / 2] / 2;
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

Facts this_machine() {
  utsname system{};
  uname(&system);
  const auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  return {{"host", system.nodename},
          {"system", std::format("{} {} {}", system.sysname, system.release, system.machine)},
          {"processor", processor_name()},
          {"cores", std::to_string(usable_cores())},
          {"memory", std::format("{:.1f} GiB", bytes / (1U << 30U))}};
}

}  // namespace

Figure median_figure(std::string name, std::string unit, Better better,
                     std::vector<double> repeats) {
  const double value = median(repeats);
  return {std::move(name), std::move(unit), better, value, std::move(repeats)};
}

std::optional<double> noise_of(const Figure& figure) {
  if (figure.repeats.size() < 2) return std::nullopt;
  // The median absolute deviation of a normal distribution is this share of its standard one.
  constexpr double kNormalShare = 0.6745;
  const double middle = median(figure.repeats);
  std::vector<double> deviations = figure.repeats;
  for (double& value : deviations) value = std::abs(value - middle);
  return median(std::move(deviations)) / kNormalShare;
}

Run begin_run(Kind kind, std::string name) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return {.kind = kind,
          .name = std::move(name),
          .started = std::format("{:%FT%TZ}", now),
          .machine = this_machine(),
          .versions = {{"weir", WEIR_VERSION}}};
}

std::string_view name_of(Better better) {
  return std::array{"higher", "lower", "neither"}.at(std::to_underlying(better));
}

std::string_view name_of(Kind kind) { return kind == Kind::training ? "training" : "serving"; }

std::string_view name_of(Outcome outcome) {
  return std::array{"passed", "failed", "timed out", "interrupted"}.at(std::to_underlying(outcome));
}

}  // namespace weir::results
