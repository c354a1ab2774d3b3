#pragma once

#include <weir/backend.h>

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

namespace weir::backend {

// The storage behind a WeirTensorSpec.
class Spec {
 public:
  std::string name;
  WeirDType dtype = WEIR_DTYPE_UNKNOWN;
  bool ranked = false;
  std::vector<std::int64_t> shape;
  std::vector<std::string> axis_names;

  // Valid until this is changed or moved.
  const WeirTensorSpec* view() {
    axis_names.resize(shape.size());
    names_.clear();
    for (const std::string& axis : axis_names) names_.push_back(axis.c_str());
    view_ = {.struct_size = sizeof view_,
             .name = name.c_str(),
             .dtype = dtype,
             .rank = ranked ? static_cast<std::int32_t>(shape.size()) : WEIR_UNKNOWN,
             .shape = shape.data(),
             .axis_names = names_.data()};
    return &view_;
  }

 private:
  std::vector<const char*> names_;
  WeirTensorSpec view_{};
};

// The tensors on one side of a model.
struct Ports {
  std::deque<Spec> storage;
  std::vector<const WeirTensorSpec*> specs;
  std::vector<const char*> names;

  void add(Spec spec) {
    specs.push_back(storage.emplace_back(std::move(spec)).view());
    names.push_back(specs.back()->name);
  }
};

// It points into both.
inline WeirSignature signature_of(const Ports& inputs, const Ports& outputs, WeirDevice device) {
  return {.struct_size = sizeof(WeirSignature),
          .input_count = inputs.specs.size(),
          .inputs = inputs.specs.data(),
          .output_count = outputs.specs.size(),
          .outputs = outputs.specs.data(),
          .device = device};
}

}  // namespace weir::backend
