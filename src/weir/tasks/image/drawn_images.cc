#include "weir/tasks/image/drawn_images.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace weir {
namespace {

// Overlapping shapes of many sizes have edges and spectra much like photographs': the "dead leaves"
// of Lee, Mumford and Huang (2001). These are also shaded and grained.
Image draw_leaves(std::uint32_t number) {
  constexpr int kSide = 384;
  constexpr int kLeaves = 400;
  std::mt19937 random(number);
  const auto between = [&](double low, double high) {
    return low + ((high - low) * static_cast<double>(random()) / std::mt19937::max());
  };
  Image image({kSide, kSide});
  const double colourful = between(15, 70);
  const double fall = between(0.55, 0.9);
  for (int leaf = 1; leaf <= kLeaves; ++leaf) {
    const double radius = 2 * kSide / std::pow(leaf, fall);
    const double squash = between(0.3, 1);
    const double slant = between(-1, 1);
    const std::array centre = {between(0, kSide), between(0, kSide)};
    const double grey = between(25, 225);
    const double shading = between(-40, 40) / radius;
    const double grain = between(0, 14);
    std::array<double, Image::kChannels> colour{};
    for (double& value : colour) value = grey + between(-colourful, colourful);
    const auto edge = [](double at) {
      return static_cast<std::size_t>(std::clamp<double>(at, 0, kSide));
    };
    for (std::size_t y = edge(centre[0] - radius); y < edge(centre[0] + radius); ++y) {
      const double down = static_cast<double>(y) - centre[0];
      const double half = squash * std::sqrt(std::max((radius * radius) - (down * down), 0.0));
      const double middle = centre[1] + (slant * down);
      for (std::size_t x = edge(middle - half); x < edge(middle + half); ++x) {
        const double light = (shading * down) + between(-grain, grain);
        std::ranges::transform(colour, image.row(y) + (x * Image::kChannels), [&](double value) {
          return static_cast<std::uint8_t>(std::clamp(value + light, 0.0, 255.0));
        });
      }
    }
  }
  return image;
}

}  // namespace

Result<EncoderInputs> drawn_images(const Preprocessing& steps, std::uint32_t first,
                                   std::uint32_t count) {
  EncoderInputs inputs;
  std::vector<float> values(steps.size().value_or(Size()).pixels() * Image::kChannels);
  for (std::uint32_t number = first; number < first + count; ++number) {
    memory::Charge charge(memory::Use::executions);
    WEIR_TRY(steps.apply(draw_leaves(number), false, values, charge));
    inputs.add_image(values);
  }
  return inputs;
}

}  // namespace weir
