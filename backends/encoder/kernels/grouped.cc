#include "grouped.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace weir::encoder {
namespace {

constexpr std::size_t kGroup = 8;
using Group = std::array<float, kGroup>;
using Codes = std::array<std::int32_t, kGroup>;

// Inputs go up to 255, so a 16-bit sum is safe if the weights of each sign add up to no more.
constexpr int kMostOfASign = 128;

Group group_at(std::span<const float> weights, std::size_t index) {
  const float* const first = &weights[(index / 2 * 16) + (index % 2 * 2)];
  return {first[0], first[1], first[4], first[5], first[8], first[9], first[12], first[13]};
}

// The greater of the positive values' sum and the negative ones'.
template <typename T>
T load_of(const std::array<T, kGroup>& group) {
  T sum = 0;
  T size = 0;
  for (const T value : group) {
    sum += value;
    size += std::abs(value);
  }
  return (size + std::abs(sum)) / 2;
}

Codes rounded(const Group& group, float inverse_step) {
  constexpr float kShifter = 0x1.8p23F;  // Adding it rounds to an integer.
  Codes codes;
  for (std::size_t i = 0; i < kGroup; ++i) {
    codes[i] = std::min(static_cast<int>((group[i] * inverse_step) + kShifter - kShifter), 127);
  }
  return codes;
}

}  // namespace

GroupedColumn quantize_grouped(std::span<const float> weights, std::span<std::uint32_t> words) {
  const std::size_t groups = weights.size() / kGroup;
  float heaviest = 1e-20F;
  for (std::size_t i = 0; i < groups; ++i) {
    const float load = load_of(group_at(weights, i));
    if (!std::isfinite(load)) return {NAN, 0};
    heaviest = std::max(heaviest, load);
  }
  // So many that the whole column's sum fits in 32 bits, with room for what rounding adds.
  const auto levels = static_cast<float>(std::min<std::size_t>(256, 60'000 / groups));
  const float unit = heaviest / kMostOfASign / levels;

  std::int64_t total = 0;
  for (std::size_t i = 0; i < groups; ++i) {
    const Group group = group_at(weights, i);
    auto scale = static_cast<std::int16_t>(load_of(group) / (kMostOfASign * unit));
    Codes codes;
    do {
      codes = rounded(group, 1 / (unit * static_cast<float>(++scale)));
    } while (load_of(codes) > kMostOfASign);

    auto* const out = reinterpret_cast<std::int8_t*>(&words[i / 2 * 5]) + (i % 2 * 2);
    for (std::size_t j = 0; j < kGroup; ++j) {
      out[(j / 2 * 4) + (j % 2)] = static_cast<std::int8_t>(codes[j]);
      total += std::int64_t{codes[j]} * scale;
    }
    std::memcpy(out + 16, &scale, sizeof scale);
  }
  return {unit, static_cast<std::int32_t>(128 * total)};
}

}  // namespace weir::encoder
