#include "weir/base/cgroup.h"

#include <fstream>
#include <string>

namespace weir {
namespace {

// Version 2 spells no limit as "max", and version 1 as -1.
std::optional<double> quota_in(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

std::optional<std::size_t> memory_in(const std::filesystem::path& group) {
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (std::size_t bytes = 0; std::ifstream(group / file) >> bytes) return bytes;
  }
  return std::nullopt;
}

template <typename T>
std::optional<T> least_limit(const std::filesystem::path& root, const std::string& controller,
                             std::optional<T> (*limit_in)(const std::filesystem::path&)) {
  std::optional<T> least;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (!controllers.empty() && !("," + controllers + ",").contains("," + controller + ",")) {
      continue;
    }
    // Every ancestor's limit holds. In a container the mount's top may be the group itself.
    std::filesystem::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
    for (const auto& step : std::filesystem::path(path)) {
      group /= step.relative_path();
      if (const auto limit = limit_in(group); limit && (!least || limit < least)) least = limit;
    }
  }
  return least;
}

}  // namespace

std::optional<double> cpu_quota(const std::filesystem::path& root) {
  return least_limit(root, "cpu", quota_in);
}

std::optional<std::size_t> memory_limit(const std::filesystem::path& root) {
  return least_limit(root, "memory", memory_in);
}

}  // namespace weir
