#pragma once

#include <cstddef>
#include <cstdint>

#include "weir/tasks/image/image.h"
#include "weir/tasks/image/settings.h"

namespace weir {

// Part of an image. It may reach past the edges, where it is black.
struct ImageRegion {
  std::int64_t top;
  std::int64_t left;
  Size size;
};

// Pillow gives a weight 22 bits of fraction, and torchvision as many as fit in 16 bits. A level's
// difference in a few pixels can move a probability by 0.003.
enum class Resizer : std::uint8_t { pillow, torchvision };

// That region of `image` resized to `resized`. Only the
// region is worked out, so a long thin image costs no more than another.
Image resize_and_crop(const Image& image, Size resized, Filter filter, Resizer like,
                      ImageRegion region);

// At most what that takes besides its result.
std::size_t bytes_to_resize(Size image, Size resized, ImageRegion region);

}  // namespace weir
