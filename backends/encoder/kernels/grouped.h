#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Weights in Format::int8_grouped. Each 16 take four words, and a fifth for the scales of their two
// groups: one of the first two bytes of each word, and one of the last two.
namespace weir::encoder {

constexpr std::size_t grouped_words(std::size_t depth) { return depth / 16 * 5; }

struct GroupedColumn {
  float scale;
  std::int32_t offset;  // See Panels.
};

GroupedColumn quantize_grouped(std::span<const float> weights, std::span<std::uint32_t> words);

}  // namespace weir::encoder
