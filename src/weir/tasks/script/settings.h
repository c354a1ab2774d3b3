#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/model/request.h"

namespace weir {

// A request that a script sends to another model.
struct ModelCall {
  std::string caller;
  std::string model;
  std::optional<std::int64_t> version;
  Request request;
  std::stop_token stop;
};

// Never blocks, and always calls the completion.
using CallModel = std::function<void(ModelCall, Completion)>;

// How to run one of Triton's Python models.
struct ScriptSettings {
  std::string name;
  std::int64_t version = 1;
  std::filesystem::path python;
  std::filesystem::path runner;  // The folder that Python is told to run.
  std::filesystem::path file;
  std::filesystem::path folder;  // The model's own, above those of its versions.
  Owner environment;             // An archive's, while it is unpacked.
  std::string instance_group;    // Its instances are named after it.
  std::string config;            // As JSON.
  Duration load_timeout{};

  bool batches = false;  // One call of `execute` may get several requests.
  bool decoupled = false;
  CallModel call;
};

}  // namespace weir
