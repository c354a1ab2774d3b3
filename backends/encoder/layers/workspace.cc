#include "workspace.h"

#include <algorithm>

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
    : capacity_(tokens), block_(std::min(block, tokens)), width_(architecture.width) {
  std::size_t widest = architecture.head ? architecture.head->classifier.width() : 0;
  std::size_t head_depth = 0;
  for (const SublayerSpec& sublayer : architecture.sublayers) {
    widest = std::max(widest, sublayer.in.width());
    if (const auto* attention = std::get_if<AttentionSpec>(&sublayer.mix)) {
      head_depth = std::max(head_depth, width_ / attention->heads);
    }
  }
  scratch_each_ = std::max(round_up(widest, kDepthMultiple), attention_scratch(head_depth));
  states_ = Buffer(tokens * row_bytes(width_));
  wide_ = Buffer(std::max(tokens * row_bytes(3 * width_), block_ * row_bytes(widest)));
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
