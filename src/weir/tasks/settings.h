#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/model/settings.h"
#include "weir/tasks/image/settings.h"
#include "weir/tasks/sequence/settings.h"
#include "weir/tasks/text/settings.h"

// Each `where` is the FILE:LINE that said so.
namespace weir {

struct EnsembleStep {
  std::string model;
  std::optional<std::int64_t> version;
  // From the names of the step's model to those of the ensemble.
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  std::string where;
};

// A request to send before any client does.
struct Warmup {
  struct Input {
    std::string name;
    DType dtype = DType::fp32;
    Shape sample;  // Without the batch axis.
    bool random = false;
    std::optional<std::filesystem::path> file;
  };

  std::optional<std::int64_t> batch;  // Unset if the model has no batch axis.
  std::int64_t count = 1;
  std::vector<Input> inputs;
  std::string where;
};

// All that describes a servable. Flags, config.pbtxt and weir.yaml are read into it, in that order.
struct Settings : ModelSettings {
  TextSettings text;
  std::optional<ImageSettings> image;
  SequenceSettings sequences;
  std::vector<EnsembleStep> steps;  // Empty unless it is an ensemble.
  std::vector<Warmup> warmups;
};

}  // namespace weir
