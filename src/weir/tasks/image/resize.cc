#include "weir/tasks/image/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <span>

namespace weir {
namespace {

constexpr int kWeightBits = 22;
constexpr std::int32_t kHalf = 1 << (kWeightBits - 1);
constexpr std::array kSupports = {0.0, 3.0, 1.0, 2.0};  // By Filter.

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

double weight_at(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (x >= kSupports.at(std::to_underlying(filter))) return 0;
  if (filter == Filter::bilinear) return 1 - x;
  if (filter == Filter::lanczos) return sinc(x) * sinc(x / 3);
  return x < 1 ? (((1.5 * x) - 2.5) * x * x) + 1 : -0.5 * (((((x - 5) * x) + 8) * x) - 4);
}

// What one pixel is made of, along one axis. It has no weights if it lies outside the image.
struct Taps {
  std::size_t first = 0;
  std::vector<std::int32_t> weights;
};

// When it shrinks, the filter is stretched to cover every pixel.
Taps taps_at(double centre, double scale, std::size_t size, Filter filter) {
  const double stretch = std::max(scale, 1.0);
  const double reach = kSupports.at(std::to_underlying(filter)) * stretch;
  const auto first = static_cast<std::size_t>(std::max(centre - reach + 0.5, 0.0));
  const std::size_t end = std::min(static_cast<std::size_t>(centre + reach + 0.5), size);
  std::vector<double> exact;
  double total = 0;
  for (std::size_t i = first; i < end; ++i) {
    total += exact.emplace_back(weight_at(filter, (static_cast<double>(i) - centre + 0.5) * (1 / stretch)));
  }
  Taps taps{first};
  taps.weights.reserve(exact.size());
  for (const double weight : exact) {
    taps.weights.push_back(static_cast<std::int32_t>(std::lround(weight / total * (1 << kWeightBits))));
  }
  return taps;
}

std::vector<Taps> taps_along(std::size_t size, std::size_t resized, std::int64_t start,
                             std::size_t count, Filter filter) {
  const double scale = static_cast<double>(size) / static_cast<double>(resized);
  std::vector<Taps> all(count);
  // For the nearest pixel Pillow adds the steps up, and their rounding decides ties.
  double walked = scale / 2;
  for (std::int64_t i = 0; filter == Filter::nearest && i < std::min<std::int64_t>(start, 1 << 16); ++i) walked += scale;
  walked += scale * static_cast<double>(std::max<std::int64_t>(start - (1 << 16), 0));
  for (std::int64_t at = start; Taps& taps : all) {
    if (at >= 0 && std::cmp_less(at, resized)) {
      taps = filter == Filter::nearest
                 ? Taps{std::min(static_cast<std::size_t>(walked), size - 1), {1 << kWeightBits}}
                 : taps_at((static_cast<double>(at) + 0.5) * scale, scale, size, filter);
      walked += scale;
    }
    ++at;
  }
  return all;
}

std::uint8_t to_byte(std::int32_t sum) { return static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255)); }

void resize_row(const std::uint8_t* row, std::span<const Taps> across, std::uint8_t* out) {
  for (const Taps& taps : across) {
    std::array sums = {kHalf, kHalf, kHalf};
    const std::uint8_t* pixel = row + (taps.first * Image::kChannels);
    for (const std::int32_t weight : taps.weights) {
      sums[0] += weight * pixel[0];
      sums[1] += weight * pixel[1];
      sums[2] += weight * pixel[2];
      pixel += Image::kChannels;
    }
    out = std::ranges::transform(sums, out, to_byte).out;
  }
}

}  // namespace

// Across and then down, rounding to bytes after each. A row is kept only while it is needed.
Image resize_and_crop(const Image& image, Size resized, Filter filter, Region region) {
  const auto across = taps_along(image.size.width, resized.width, region.left, region.size.width, filter);
  const auto down = taps_along(image.size.height, resized.height, region.top, region.size.height, filter);
  std::size_t kept = 1;
  for (const Taps& taps : down) kept = std::max(kept, taps.weights.size());
  Image rows({kept, region.size.width});
  Image made(region.size);
  std::vector<std::int32_t> sums(region.size.width * Image::kChannels);
  std::size_t next = 0;
  for (std::size_t y = 0; y < down.size(); ++y) {
    std::ranges::fill(sums, kHalf);
    for (std::size_t source = down[y].first; const std::int32_t weight : down[y].weights) {
      std::uint8_t* const row = rows.row(source % kept);
      if (source >= next) resize_row(image.row(source), across, row);
      next = std::max(next, ++source);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * row[i];
    }
    std::ranges::transform(sums, made.row(y), to_byte);
  }
  return made;
}

std::size_t bytes_to_resize(Size image, Size resized, Region region) {
  const auto taps = [](std::size_t size, std::size_t to) { return 6 * ((size / to) + 2); };
  const std::size_t down = taps(image.height, resized.height);
  const std::size_t across = taps(image.width, resized.width);
  return (down * region.size.width * Image::kChannels) +
         (((down * region.size.height) + (across * region.size.width)) * sizeof(std::int32_t));
}

}  // namespace weir
