#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/base/memory/budget.h"
#include "weir/tasks/image/image.h"

// What decode_image() is made of.
namespace weir {

struct DecodedFile {
  Image image;  // As it is stored.
  std::string exif;
  std::string xmp;
  std::optional<std::array<std::uint8_t, Image::kChannels>>
      colour_key;  // The one that is transparent.
};

// Fails if there are too many pixels, or no memory for them and for `extra` more bytes with each.
Status admit_image(Size size, std::size_t extra, memory::Charge& charge);

Result<DecodedFile> decode_jpeg(std::string_view file, memory::Charge& charge);
Result<DecodedFile> decode_png(std::string_view file, memory::Charge& charge);
Result<DecodedFile> decode_webp(std::string_view file, memory::Charge& charge);

// As TIFF numbers them, from 1 for an image that is upright.
int orientation_of(const DecodedFile& file);
Image upright(const Image& image, int orientation);

}  // namespace weir
