#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <deque>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "tensor_view.h"

namespace weir::ort {

// The storage behind WeirSignature::defaults.
class Defaults {
 public:
  // Takes from the model at `path` those of `inputs` that are `optional`. Throws on failure.
  void read(const Ort::Env& environment, const std::string& path,
            std::span<const char* const> inputs, const std::set<std::string>& optional);

  [[nodiscard]] const WeirTensor* const* tensors() const { return tensors_.data(); }

 private:
  Ort::Session source_{nullptr};
  std::vector<Ort::Value> values_;
  std::deque<TensorView> views_;
  std::vector<const WeirTensor*> tensors_;
};

}  // namespace weir::ort
