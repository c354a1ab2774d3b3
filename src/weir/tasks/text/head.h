#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "weir/tasks/text/request.h"
#include "weir/tensor/tensor.h"

namespace weir {

class TextProcessor;

// Makes the graph's output for each text of one request into its embedding, or its logits.
class Head {
 public:
  // `unpooled` has, for each text, how many of its first tokens the pooling leaves out.
  Head(std::shared_ptr<const TextProcessor> model, const TextRequest& request,
       std::vector<std::size_t> unpooled);

  // Empty if a width that the graph did not declare does not fit the model's modules.
  Tensor operator()(std::int64_t text, const Tensor& output) const;

 private:
  [[nodiscard]] std::vector<float> vector_of(const Tensor& output, std::size_t unpooled) const;

  std::shared_ptr<const TextProcessor> model_;
  std::vector<std::size_t> unpooled_;
  std::size_t dimensions_;
  bool normalize_whole_ = false;
  bool normalize_kept_ = false;
};

}  // namespace weir
