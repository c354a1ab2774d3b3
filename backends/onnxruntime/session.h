#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <deque>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "defaults.h"
#include "spec.h"
#include "twin.h"

namespace weir::ort {

// The tensors on one side of a model, in the forms that Weir and ONNX Runtime each want.
struct Ports {
  std::deque<Spec> storage;
  std::vector<const WeirTensorSpec*> specs;
  std::vector<const char*> names;  // Those of the specs, and then of any weights that are fed.

  void add(Spec spec);
};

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
  Ports inputs;
  Ports outputs;
  Defaults defaults;
  WeirSignature signature{};

 private:
  // Gives the names of the outputs that the protocol can't carry.
  std::vector<std::string> read_signature();
};

}  // namespace weir::ort
