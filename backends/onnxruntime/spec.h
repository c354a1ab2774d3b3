#pragma once

#include <weir/backend.h>

#include <cstdint>
#include <string>
#include <vector>

namespace weir::ort {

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

}  // namespace weir::ort
