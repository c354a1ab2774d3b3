#include "weir/probe/batch_axes.h"

#include <format>
#include <ranges>

#include "weir/base/text.h"

namespace weir {
namespace {

std::optional<std::string> spell_axis(const std::vector<AxisFactor>& factors, std::int64_t size,
                                      const Geometry& geometry) {
  std::vector<std::string> words;
  std::optional<std::size_t> unknown;
  std::int64_t product = 1;
  for (const auto [kind, number] : factors) {
    std::string& word = words.emplace_back();
    if (kind == AxisFactor::Kind::unknown) {
      if (unknown) return std::nullopt;
      unknown = words.size() - 1;
    } else if (kind == AxisFactor::Kind::batch) {
      word = "batch";
      product *= geometry.samples;
    } else if (kind == AxisFactor::Kind::length) {
      word = std::format("length{}", number);
      product *= geometry.lengths.at(static_cast<std::size_t>(number));
    } else {
      word = std::to_string(number);
      product *= number;
    }
  }
  if (!unknown) return product == size ? std::optional(joined(words, '*')) : std::nullopt;
  if (product == 0 || size % product != 0) return std::nullopt;
  words[*unknown] = std::format("{}?", size / product);
  return joined(words, '*');
}

}  // namespace

std::optional<std::vector<std::string>> spell_axes(const ValueAxes& known, const Tensor& array,
                                                   const Geometry& geometry) {
  // Integers that depend on the batch are sizes and offsets, which no request would have alone.
  const bool counts = known.mixed && array.dtype() == DType::int64;
  if (counts || known.axes.size() != array.rank()) return std::nullopt;
  std::vector<std::string> axes;
  for (const auto [factors, size] : std::views::zip(known.axes, array.shape())) {
    auto axis = spell_axis(factors, size, geometry);
    if (!axis) return std::nullopt;
    axes.push_back(*std::move(axis));
  }
  return axes;
}

}  // namespace weir
