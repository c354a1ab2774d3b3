#include <algorithm>
#include <optional>
#include <utility>

#include "weir/tasks/image/formats.h"

namespace weir {
namespace {

// EXIF is a TIFF file, whose first directory has entries of 12 bytes.
std::optional<std::size_t> exif_orientation(std::string_view exif) {
  constexpr std::size_t kTag = 0x112;
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::size_t kLongType = 4;
  if (exif.starts_with("Exif")) exif.remove_prefix(std::min(exif.size(), 6UZ));
  const bool little = exif.starts_with("II");
  const auto number = [&](std::size_t at, std::size_t size) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < size && at + size <= exif.size(); ++i) {
      value = (value << 8) | static_cast<unsigned char>(exif[at + (little ? size - 1 - i : i)]);
    }
    return value;
  };
  if (!little && !exif.starts_with("MM")) return std::nullopt;
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + (i * kEntryBytes);
    if (number(entry, 2) == kTag) {
      return number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    }
  }
  return std::nullopt;
}

std::size_t xmp_orientation(std::string_view xmp) {
  for (const std::string_view key : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const std::size_t at = xmp.find(key);
    if (at == std::string_view::npos || at + key.size() == xmp.size()) continue;
    return static_cast<std::size_t>(xmp[at + key.size()] - '0');
  }
  return 1;
}

}  // namespace

int orientation_of(const DecodedFile& file) {
  const std::size_t found = exif_orientation(file.exif).value_or(xmp_orientation(file.xmp));
  return found >= 1 && found <= 8 ? static_cast<int>(found) : 1;
}

Image upright(const Image& image, int orientation) {
  constexpr std::size_t kTile = 64;  // Of columns, so that a turned image is read from the cache.
  const auto [height, width] = image.size;
  const bool turned = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image made(turned ? Size{width, height} : image.size);
  for (std::size_t first = 0; first < made.size.width; first += kTile) {
    for (std::size_t y = 0; y < made.size.height; ++y) {
      for (std::size_t x = first; x < std::min(first + kTile, made.size.width); ++x) {
        const auto [row, column] = turned ? std::pair(x, y) : std::pair(y, x);
        const std::uint8_t* const pixel =
            image.row(from_bottom ? height - 1 - row : row) +
            ((from_right ? width - 1 - column : column) * Image::kChannels);
        std::copy_n(pixel, Image::kChannels, made.row(y) + (x * Image::kChannels));
      }
    }
  }
  return made;
}

}  // namespace weir
