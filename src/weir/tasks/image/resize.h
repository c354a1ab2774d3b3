#pragma once

#include <cstddef>
#include <cstdint>

#include "weir/tasks/image/image.h"
#include "weir/tasks/image/settings.h"

namespace weir {

// Part of an image. It may reach past the edges, where it is black.
struct Region {
  std::int64_t top;
  std::int64_t left;
  Size size;
};

// That region of `image` resized to `resized`, with the arithmetic of Pillow. Only the
// region is worked out, so a long thin image costs no more than another.
Image resize_and_crop(const Image& image, Size resized, Filter filter, Region region);

// At most what that takes besides its result.
std::size_t bytes_to_resize(Size image, Size resized, Region region);

}  // namespace weir
