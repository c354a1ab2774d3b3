#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <deque>
#include <string>
#include <vector>

#include "spec.h"

namespace weir::ort {

// The tensors on one side of a model, in the forms that Weir and ONNX Runtime each want.
struct Ports {
  std::deque<Spec> storage;
  std::vector<const WeirTensorSpec*> specs;
  std::vector<const char*> names;

  void add(Spec spec);
};

// One loaded model. All its workers run on the one session, so its weights exist once.
struct Session {
  // Throws if the model can't be loaded.
  Session(const WeirHost& host, const WeirLoadOptions& options);

  std::string path;
  Ort::Session runtime;
  Ports inputs;
  Ports outputs;
  WeirSignature signature{};
};

}  // namespace weir::ort
