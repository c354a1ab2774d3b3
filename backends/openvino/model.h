#pragma once

#include <weir/backend.h>

#include <atomic>
#include <memory>
#include <openvino/runtime/compiled_model.hpp>
#include <optional>
#include <set>

#include "../support/spec.h"
#include "taps.h"

namespace weir::openvino {

// A graph, compiled for the CPU.
struct Model {
  // Throws if the model can't be loaded.
  Model(const WeirHost& host, const WeirLoadOptions& options);

  // The twin of `served`.
  Model(const WeirHost& host, const Model& served, const WeirTap& tap);

  void describe(const WeirGraphSink& sink) const;

  std::shared_ptr<ov::Model> graph;
  std::vector<std::string> guarded;  // See add_guards().
  std::optional<Taps> taps;
  ov::CompiledModel compiled;
  backend::Ports inputs;
  backend::Ports outputs;
  WeirSignature signature{};
  std::atomic<bool> has_failed = false;

 private:
  void read_signature();
};

// Runs a model on the calling thread's behalf, one execution at a time.
class Worker {
 public:
  explicit Worker(Model& model) : model_(&model), request_(model.compiled.create_infer_request()) {}

  void run(const WeirRun& run);

 private:
  void check_shapes(const std::vector<ov::Shape>& shapes);
  void infer();

  Model* model_;
  ov::InferRequest request_;
  std::set<std::vector<ov::Shape>> fitting_;
};

}  // namespace weir::openvino
