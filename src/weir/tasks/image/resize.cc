#include "weir/tasks/image/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace weir {
namespace {

constexpr int kMostWeightBits = 22;
constexpr std::array kSupports = {0.0, 3.0, 1.0, 2.0};  // By Filter.

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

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

struct AxisTaps {
  std::vector<Taps> pixels;
  int bits = kMostWeightBits;

  [[nodiscard]] std::int32_t half() const { return 1 << (bits - 1); }
  [[nodiscard]] std::uint8_t to_byte(std::int32_t sum) const {
    return static_cast<std::uint8_t>(std::clamp(sum >> bits, 0, 255));
  }
};

class AxisFilter {
 public:
  AxisFilter(std::size_t size, std::size_t resized, Filter filter)
      : size_(size),
        resized_(resized),
        filter_(filter),
        scale_(static_cast<double>(size) / static_cast<double>(resized)) {}

  [[nodiscard]] AxisTaps taps(std::int64_t start, std::size_t count, Resizer like) const {
    const bool nearest = filter_ == Filter::nearest;
    AxisTaps all{std::vector<Taps>(count)};
    if (like == Resizer::torchvision && !nearest) all.bits = bits_that_fit();
    // For the nearest pixel Pillow adds the steps up, and their rounding decides ties.
    double walked = scale_ / 2;
    for (std::int64_t i = 0; nearest && i < std::min(start, kMostSteps); ++i) walked += scale_;
    walked += scale_ * static_cast<double>(std::max<std::int64_t>(start - kMostSteps, 0));
    for (std::int64_t at = start; Taps& taps : all.pixels) {
      if (at >= 0 && std::cmp_less(at, resized_)) {
        taps = nearest
                   ? Taps{std::min(static_cast<std::size_t>(walked), size_ - 1), {1 << all.bits}}
                   : rounded(weights_at(at), all.bits);
        walked += scale_;
      }
      ++at;
    }
    return all;
  }

 private:
  static constexpr std::int64_t kMostSteps = 1 << 14;  // That are looked at outside the region.

  struct Weights {
    std::size_t first;
    std::vector<double> values;
  };

  // When it shrinks, the filter is stretched to cover every pixel.
  [[nodiscard]] Weights weights_at(std::int64_t at) const {
    const double centre = (static_cast<double>(at) + 0.5) * scale_;
    const double stretch = std::max(scale_, 1.0);
    const double reach = kSupports.at(std::to_underlying(filter_)) * stretch;
    Weights weights{static_cast<std::size_t>(std::max(centre - reach + 0.5, 0.0))};
    const std::size_t end =
        std::min(static_cast<std::size_t>(std::floor(centre + reach + 0.5)), size_);
    double total = 0;
    for (std::size_t i = weights.first; i < end; ++i) {
      total += weights.values.emplace_back(
          weight_at(filter_, (static_cast<double>(i) - centre + 0.5) * (1 / stretch)));
    }
    for (double& weight : weights.values) weight /= total;
    return weights;
  }

  static Taps rounded(const Weights& weights, int bits) {
    Taps taps{weights.first};
    taps.weights.reserve(weights.values.size());
    for (const double weight : weights.values) {
      taps.weights.push_back(static_cast<std::int32_t>(std::lround(weight * (1 << bits))));
    }
    return taps;
  }

  [[nodiscard]] int bits_that_fit() const {
    double largest = 0;
    for (std::int64_t at = 0; at < kMostSteps && std::cmp_less(at, resized_); ++at) {
      largest = std::max(largest, std::ranges::max(weights_at(at).values));
    }
    int bits = kMostWeightBits;
    while (std::lround(largest * (1 << bits)) > INT16_MAX) --bits;
    return bits;
  }

  std::size_t size_;
  std::size_t resized_;
  Filter filter_;
  double scale_;
};

void resize_row(const std::uint8_t* row, const AxisTaps& across, std::uint8_t* out) {
  for (const Taps& taps : across.pixels) {
    std::array sums = {across.half(), across.half(), across.half()};
    const std::uint8_t* pixel = row + (taps.first * Image::kChannels);
    for (const std::int32_t weight : taps.weights) {
      sums[0] += weight * pixel[0];
      sums[1] += weight * pixel[1];
      sums[2] += weight * pixel[2];
      pixel += Image::kChannels;
    }
    for (const std::int32_t sum : sums) *out++ = across.to_byte(sum);
  }
}

}  // namespace

// Across and then down, rounding to bytes after each. A row is kept only while it is needed.
Image resize_and_crop(const Image& image, Size resized, Filter filter, Resizer like,
                      ImageRegion region) {
  const auto across = AxisFilter(image.size.width, resized.width, filter)
                          .taps(region.left, region.size.width, like);
  const auto down = AxisFilter(image.size.height, resized.height, filter)
                        .taps(region.top, region.size.height, like);
  std::size_t kept = 1;
  for (const Taps& taps : down.pixels) kept = std::max(kept, taps.weights.size());
  Image rows({kept, region.size.width});
  Image made(region.size);
  std::vector<std::int32_t> sums(region.size.width * Image::kChannels);
  std::size_t next = 0;
  for (std::size_t y = 0; y < region.size.height; ++y) {
    std::ranges::fill(sums, down.half());
    for (std::size_t source = down.pixels[y].first;
         const std::int32_t weight : down.pixels[y].weights) {
      std::uint8_t* const row = rows.row(source % kept);
      if (source >= next) resize_row(image.row(source), across, row);
      next = std::max(next, ++source);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * row[i];
    }
    std::ranges::transform(sums, made.row(y), [&](std::int32_t sum) { return down.to_byte(sum); });
  }
  return made;
}

std::size_t bytes_to_resize(Size image, Size resized, ImageRegion region) {
  const auto taps = [](std::size_t size, std::size_t to) { return 6 * ((size / to) + 2); };
  const std::size_t down = taps(image.height, resized.height);
  const std::size_t across = taps(image.width, resized.width);
  return (down * region.size.width * Image::kChannels) +
         (((down * region.size.height) + (across * region.size.width)) * sizeof(std::int32_t));
}

}  // namespace weir
