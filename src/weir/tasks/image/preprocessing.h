#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "weir/base/error.h"
#include "weir/base/memory/budget.h"
#include "weir/tasks/image/image.h"
#include "weir/tasks/image/resize.h"
#include "weir/tasks/image/settings.h"

namespace weir {

// How an image becomes a model's input: resized, cropped about its centre, and then each value
// made (value * scale - mean) / deviation.
struct Preprocessing {
  std::optional<Size> resize;
  std::optional<std::size_t> shortest_edge;  // In place of `resize`, keeping the shape.
  std::optional<Size> crop;
  bool crop_rounds = false;  // An odd margin is rounded to even, as torchvision does, and not down.
  Filter filter = Filter::bilinear;
  Resizer resizer = Resizer::pillow;
  double scale = 1.0 / 255;
  std::array<double, Image::kChannels> mean = {0, 0, 0};
  std::array<double, Image::kChannels> deviation = {1, 1, 1};
  Channels channels = Channels::rgb;
  // A pipeline drops alpha, but keeps a transparent colour, which do_convert_rgb then makes white.
  bool whitens_key = false;

  // Of what it makes, unless that depends on the image.
  [[nodiscard]] std::optional<Size> size() const { return crop ? crop : resize; }

  // It must have a size. `out` gets planes of one channel, or with `interleaved` whole pixels.
  Status apply(const Image& image, bool interleaved, std::span<float> out,
               memory::Charge& charge) const;

  [[nodiscard]] std::string text() const;  // For the log.
};

}  // namespace weir
