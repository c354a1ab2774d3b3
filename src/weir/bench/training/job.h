#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/bench/training/recipe.h"
#include "weir/bench/training/section.h"

namespace weir::training {

// What the user typed. An empty name leaves the choice to Weir, if there is only one.
struct JobOptions {
  std::filesystem::path root;  // The working folder, absolute.
  std::string model;
  std::string framework;
  std::string hardware = "1p";
  std::filesystem::path yaml;
  bool in_container = false;
};

struct Host {
  std::string name;
  int ranks = 0;
};

// A request whose recipe and settings have been found and checked.
struct TrainingJob {
  std::filesystem::path root;
  Recipe recipe;
  std::filesystem::path yaml;  // Absolute.
  Section section;
  std::string hardware;  // Np or "cluster".
  int ranks = 1;
  bool per_rank = false;             // Otherwise run.sh is called once, and starts its own ranks.
  std::vector<Host> hosts;           // Empty unless this is a cluster.
  std::vector<std::string> devices;  // Of each host. Empty for CPU ranks.
  std::optional<int> master_port;
  std::optional<std::string> image;  // Set if it runs in containers.
};

// Reads files, and starts nothing.
Result<TrainingJob> prepare(const JobOptions& request);

}  // namespace weir::training
