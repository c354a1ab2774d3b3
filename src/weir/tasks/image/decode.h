#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "weir/base/error.h"
#include "weir/base/memory/budget.h"
#include "weir/tasks/image/image.h"

namespace weir {

inline constexpr std::size_t kMaxImagePixels = 8192UZ * 8192;
inline constexpr std::size_t kMaxImageFileBytes = 256 << 20;  // Of one that a command names.

// The name of the format that some bytes start as, even one that Weir does not decode.
std::optional<std::string_view> image_format(std::string_view bytes);

// A JPEG, PNG or WebP file as transformers' pipelines load it with Pillow: upright, in RGB, and
// without its alpha. The memory that this takes is charged first, once the header has been read.
Result<Image> decode_image(std::string_view file, memory::Charge& charge,
                           bool whiten_key = false);  // A PNG's transparent colour.

}  // namespace weir
