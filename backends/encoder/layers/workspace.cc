#include "workspace.h"

#include <algorithm>

#include "distances.h"

namespace weir::encoder {
namespace {

// Rows get a line more than they need, or those of a tile would fall in the same set of the cache.
constexpr std::size_t kLine = 64;

std::size_t row_bytes(std::size_t width) {
  return (round_up(width, kWidestPanel) * sizeof(float)) + kLine;
}

std::size_t operand_bytes(std::size_t width, std::size_t element) {
  return (round_up(width, kDepthMultiple) * element) + kLine;
}

}  // namespace

Workspace::Workspace(const Architecture& architecture, std::size_t tokens, std::size_t block,
                     std::size_t threads)
    : capacity_(tokens),
      block_(std::min(block, tokens)),
      width_(architecture.width),
      pooled_width_(architecture.head ? architecture.head->classifier.inputs : width_) {
  std::size_t widest = architecture.head ? architecture.head->classifier.width() : 0;
  if (const PatchesSpec* patches = architecture.patches()) {
    widest = std::max(widest, patches->projection.inputs);
  }
  std::size_t attending = 0;
  for (const SublayerSpec& sublayer : architecture.sublayers) {
    widest = std::max({widest, pooled_width_, sublayer.in.width(),
                       sublayer.before ? sublayer.before->taps.inputs : 0});
    const auto* attention = std::get_if<AttentionSpec>(&sublayer.mix);
    if (attention == nullptr) continue;
    projections_width_ = std::max(projections_width_, sublayer.in.width());
    attending =
        std::max(attending, attention_scratch(attention->depth) +
                                attention->distances.transform(Distances::scratch_for).value_or(0));
  }
  // A convolution takes two rows.
  scratch_each_ = round_up(std::max({widest, 2 * width_, attending}), kDepthMultiple);
  states_ = Buffer(tokens * row_bytes(pooled_width_));
  wide_ = Buffer(std::max(tokens * row_bytes(projections_width_), block_ * row_bytes(widest)));
  spare_ = Buffer(block_ * row_bytes(width_));
  operand_ = Buffer((block_ + kRowsOverread) * operand_bytes(widest, 2));
  scales_ = Buffer(block_ * sizeof(float));
  scratch_ = Buffer(threads * scratch_each_ * sizeof(float));
}

Rows Workspace::rows_of(const Buffer& buffer, std::size_t width) {
  return {buffer.data<float>(), row_bytes(width) / sizeof(float)};
}

OperandRows Workspace::operand(const Linear& linear) const {
  const bool bytes = linear.format() == Format::int8 || linear.format() == Format::int8_grouped;
  return {operand_.data(), operand_bytes(linear.inputs(), bytes ? 1 : 2), scales_.data<float>()};
}

void Workspace::clear() const {
  states_.clear();
  wide_.clear();
}

}  // namespace weir::encoder
