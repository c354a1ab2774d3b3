#include "weir/probe/compare/request_cut.h"

#include <algorithm>
#include <ranges>

#include "weir/base/text.h"
#include "weir/tensor/splice.h"

namespace weir::compare {
namespace {

// One factor of an axis, in the batch and in the request.
struct Extent {
  std::int64_t whole;
  std::int64_t kept;
};

std::optional<Extent> extent_of(std::string_view factor, const Part& part) {
  constexpr std::string_view kLength = "length";
  if (factor == "batch") return Extent{part.batch_samples, part.rows.end - part.rows.begin};
  if (!factor.starts_with(kLength)) {
    const auto size = parse_number<std::int64_t>(factor);
    return size >= 0 ? std::optional(Extent{size.value_or(0), size.value_or(0)}) : std::nullopt;
  }
  const auto length = parse_number<std::size_t>(factor.substr(kLength.size()));
  if (!length || *length >= part.batch_lengths.size()) return std::nullopt;
  return Extent{part.batch_lengths[*length], part.rows.lengths[*length]};
}

}  // namespace

std::optional<RequestCut::Block> RequestCut::unfold(const Part& part, const Slot& slot,
                                                    RequestCut& cut) {
  if (!slot.axes || slot.axes->size() != slot.shape.size()) return std::nullopt;
  Block block{.begin = part.rows.begin};
  cut.batch_axis_.reset();
  cut.factor_counts_.clear();
  for (const auto [axis, size] : std::views::zip(*slot.axes, slot.shape)) {
    const std::size_t first = block.whole.size();
    for (const auto piece : std::views::split(axis, '*')) {
      std::string_view factor(piece);
      // Its size follows the lengths in some way that the graph did not show.
      const bool varies = factor.ends_with('?');
      if (varies && part.rows.lengths != part.batch_lengths) return std::nullopt;
      factor.remove_suffix(varies ? 1 : 0);
      const auto extent = extent_of(factor, part);
      if (!extent || (factor == "batch" && cut.batch_axis_)) return std::nullopt;
      if (factor == "batch") cut.batch_axis_ = block.whole.size();
      block.whole.push_back(extent->whole);
      block.kept.push_back(extent->kept);
    }
    if (checked_element_count(ShapeView(block.whole).subspan(first)) != size) return std::nullopt;
    cut.factor_counts_.push_back(block.whole.size() - first);
  }
  return block;
}

std::optional<RequestCut> RequestCut::plan(std::span<const Part> parts,
                                           std::span<const Slot* const> slots) {
  RequestCut cut;
  for (const auto [part, slot] : std::views::zip(parts, slots)) {
    const auto before = std::pair(cut.batch_axis_, cut.factor_counts_);
    const auto block = unfold(part, *slot, cut);
    const bool whole_bytes = slot->dtype && element_bits(*slot->dtype) % 8 == 0;
    if (!block || !whole_bytes || slot->dtype != slots.front()->dtype) return std::nullopt;
    if (cut.blocks_.empty()) cut.unfolded_.resize(block->kept.size());
    if (!cut.blocks_.empty() && before != std::pair(cut.batch_axis_, cut.factor_counts_)) {
      return std::nullopt;
    }
    for (std::size_t i = 0; i < block->kept.size(); ++i) {
      std::int64_t& size = cut.unfolded_[i];
      size = i == cut.batch_axis_ ? size + block->kept[i] : std::max(size, block->kept[i]);
    }
    cut.blocks_.push_back(*block);
  }
  if (!checked_element_count(cut.unfolded_)) return std::nullopt;
  for (ShapeView rest = cut.unfolded_; const std::size_t count : cut.factor_counts_) {
    cut.shape_.push_back(element_count(rest.first(count)));
    rest = rest.subspan(count);
  }
  return cut;
}

Values RequestCut::apply(const std::function<Values(std::size_t)>& load) const {
  std::vector<Tensor> pieces;
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    const auto& [whole, kept, begin] = blocks_[i];
    if (!batch_axis_ && kept != unfolded_) continue;  // The longest part has all of it.
    WEIR_LET(std::optional<Tensor> array, load(i));
    if (!array) return std::nullopt;
    if (checked_element_count(whole) != element_count(array->shape()) ||
        element_bits(array->dtype()) % 8 != 0 ||
        (!pieces.empty() && array->dtype() != pieces.front().dtype())) {
      return invalid("a tensor of {} is not as {} lists it", to_string(array->shape()),
                     kOperatorsFile);
    }
    if (whole.empty()) return array;
    pieces.push_back(
        cut(array->reshaped(whole), batch_axis_.value_or(0), batch_axis_ ? begin : 0, kept));
    if (!batch_axis_) break;
  }
  if (pieces.empty()) return std::nullopt;
  return merge(pieces, batch_axis_.value_or(0), unfolded_, 0).reshaped(shape_);
}

}  // namespace weir::compare
