#include "weir/tasks/text/head.h"

#include <algorithm>
#include <utility>

#include "weir/tasks/text/text_processor.h"
#include "weir/tasks/text/vectors.h"

namespace weir {
namespace {

Tensor as_fp32(const Tensor& tensor) {
  if (tensor.dtype() == DType::fp32) return tensor;
  return from_doubles(DType::fp32, tensor.shape(), to_doubles(tensor));
}

}  // namespace

Head::Head(std::shared_ptr<const TextProcessor> model, const TextRequest& request,
           std::vector<std::size_t> unpooled)
    : model_(std::move(model)),
      unpooled_(std::move(unpooled)),
      dimensions_(static_cast<std::size_t>(
          request.dimensions.value_or(model_->config().dimensions.value_or(INT64_MAX)))) {
  const TextConfig& text_config = model_->config();
  if (request.normalize || text_config.normalize_set) {
    normalize_kept_ = request.normalize.value_or(text_config.normalize);
  } else if (request.normalize_by_default) {
    normalize_kept_ = true;
  } else {
    // sentence-transformers applies its `truncate_dim` after the last module.
    (request.dimensions ? normalize_kept_ : normalize_whole_) = text_config.normalize;
  }
}

Tensor Head::operator()(std::int64_t text, const Tensor& output) const {
  if (output.size() == 0 || output.rank() == 0) return output;
  std::vector<float> values = vector_of(as_fp32(output), unpooled_[static_cast<std::size_t>(text)]);
  if (!model_->wiring()->scores) {
    if (normalize_whole_) normalize(values);
    values.resize(std::min(values.size(), dimensions_));
    if (normalize_kept_) normalize(values);
  }
  Shape shape(output.rank(), 1);
  shape.back() = std::ssize(values);
  TensorBuilder pooled(DType::fp32, std::move(shape));
  std::ranges::copy(values, pooled.elements<float>().begin());
  return std::move(pooled).finish();
}

std::vector<float> Head::vector_of(const Tensor& output, std::size_t unpooled) const {
  const TextConfig& text_config = model_->config();
  const Wiring::Yield yield = model_->wiring()->yield;
  const auto numbers = output.elements<float>();
  std::vector<float> vector;
  if (yield == Wiring::Yield::token_vectors) {
    const auto width = static_cast<std::size_t>(output.shape().back());
    const std::size_t skipped = std::min(unpooled, (numbers.size() / width) - 1);
    for (const Pooling each : text_config.pooling) {
      vector.append_range(pool(each, numbers, width, skipped));
    }
  } else {
    vector.assign_range(numbers);
  }
  if (yield == Wiring::Yield::result) return vector;
  if (!check_widths(text_config.modules, vector.size())) return {};
  for (const Module& module : text_config.modules) module.run(vector);
  return vector;
}

}  // namespace weir
