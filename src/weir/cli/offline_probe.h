#pragma once

#include <CLI/CLI.hpp>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/json.h"
#include "weir/probe/capture.h"
#include "weir/probe/replay.h"
#include "weir/repository/locate.h"
#include "weir/tasks/settings.h"

// Probing a model with no server, for `weir probe` and `weir compare`.
namespace weir::cli {

struct OfflineProbe {
  std::string model;
  LocateOptions locate;
  Settings serving{{.hints = {.mode = Mode::solo}}};
  std::filesystem::path out;
  // As the route takes them. Whoever names the folder wants everything in it.
  Json settings = {{"task", "all"}, {"save_child", true}, {"quota_mb", 1'000'000'000}};

  // What to run it on: one of these.
  std::vector<std::string> inputs;  // Each as NAME=FILE.
  std::vector<std::string> texts;
  std::vector<std::filesystem::path> images;
  std::optional<std::filesystem::path> replay;
  std::vector<Inputs> tensors;  // For each execution. The model takes those that it has a use for.

  std::optional<std::string> request;  // Which to replay.
  bool convert_floats = false;         // To the type that the model takes.
};

struct Probed {
  std::vector<Capture> captures;  // One for each execution. Only the last may have failed.
  std::vector<Inputs> tokens;     // What the texts or the images became.
};

// Adds --input, --text and --image, which exclude each other, and gives the three.
std::array<CLI::Option*, 3> add_input_flags(CLI::App& command, OfflineProbe& probe);

// As a live server does it: the untouched model answers, and then its twin replays.
Result<Probed> run_probe(const OfflineProbe& probe);

}  // namespace weir::cli
