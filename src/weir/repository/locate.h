#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/repository/discover.h"
#include "weir/repository/hub/fetch.h"

namespace weir {

struct LocateOptions {
  std::optional<std::string> model_file;  // Which of the files of a folder or a hub model to serve.
  bool refresh = false;                   // Ask the hub even for a model that is cached.
  std::stop_token stop;
  bool allow_empty = false;  // A folder may have no model yet.
  // Loads only these of the models found, and leaves the others until they are asked for.
  std::optional<std::vector<std::string>> only;
  hub::CheckpointJudge judge_checkpoint;
};

// The models that a MODEL argument names: a path, or hf:OWNER/NAME[@REVISION]. Blocks while it
// downloads, and shows how far it is on standard error.
Result<std::vector<Source>> locate(const std::string& model, const LocateOptions& options);

}  // namespace weir
