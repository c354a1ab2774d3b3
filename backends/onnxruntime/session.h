#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "../support/spec.h"
#include "defaults.h"
#include "twin.h"

namespace weir::ort {

// One loaded model. All its workers run on the one session, so its weights exist once.
struct Session {
  // Throws if the model can't be loaded.
  Session(const WeirHost& host, const WeirLoadOptions& options);

  // The twin of `served`.
  Session(const WeirHost& host, const Session& served, const WeirTap& tap);

  std::string path;
  std::filesystem::file_time_type modified;
  std::set<std::string> optional;  // Initializers that are inputs too.
  TwinParts twin;
  Ort::Session runtime;
  WeirDevice device;
  std::optional<Ort::Allocator> pinned;  // If it runs on a GPU.
  backend::Ports inputs;  // After the names of these come those of any weights that are fed.
  backend::Ports outputs;
  Defaults defaults;
  WeirSignature signature{};

 private:
  // Gives the names of the outputs that the protocol can't carry.
  std::vector<std::string> read_signature();
};

}  // namespace weir::ort
