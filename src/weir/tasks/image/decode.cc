#include "weir/tasks/image/decode.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "weir/tasks/image/formats.h"

namespace weir {

std::optional<std::string_view> image_format(std::string_view bytes) {
  using namespace std::string_view_literals;
  struct Signature {
    std::string_view format;
    std::size_t offset;
    std::string_view bytes;
  };
  constexpr auto kSignatures = std::to_array<Signature>({
      {"JPEG", 0, "\xFF\xD8\xFF"},
      {"PNG", 0, "\x89PNG\r\n"},
      {"WebP", 8, "WEBPVP8"},
      {"GIF", 0, "GIF87a"},
      {"GIF", 0, "GIF89a"},
      {"TIFF", 0, "II*\0"sv},
      {"TIFF", 0, "MM\0*"sv},
      {"AVIF", 4, "ftypavi"},
      {"HEIC", 4, "ftyphei"},
  });
  if (bytes.size() >= 10 && bytes.starts_with("BM") && bytes.substr(6, 4) == "\0\0\0\0"sv) {
    return "BMP";
  }
  for (const auto& [format, offset, start] : kSignatures) {
    if (bytes.size() > offset && bytes.substr(offset).starts_with(start)) return format;
  }
  return std::nullopt;
}

Status admit_image(Size size, std::size_t extra, memory::Charge& charge) {
  if (size.pixels() > kMaxImagePixels) {
    return fail(Code::too_large, "it is {} by {} pixels; the limit is {} pixels", size.width,
                size.height, kMaxImagePixels);
  }
  return charge.grow(size.pixels() * (Image::kChannels + extra));
}

Result<Image> decode_image(std::string_view file, memory::Charge& charge, bool whiten_key) {
  if (file.empty()) return invalid("it is empty");
  const auto format = image_format(file);
  auto* decode = format == "JPEG" ? decode_jpeg : nullptr;
  if (format == "PNG") decode = decode_png;
  if (format == "WebP") decode = decode_webp;
  if (decode == nullptr) {
    return invalid("it is {}, and Weir decodes JPEG, PNG and WebP",
                   format.value_or("of no known format"));
  }
  const std::size_t before = charge.bytes();
  WEIR_LET(DecodedFile decoded, decode(file, charge));
  if (const auto& key = decoded.colour_key; key && whiten_key) {
    for (const auto pixel : decoded.image.bytes | std::views::chunk(Image::kChannels)) {
      if (std::ranges::equal(pixel, *key)) std::ranges::fill(pixel, 255);
    }
  }
  const int orientation = orientation_of(decoded);
  WEIR_TRY(charge.resize(before + (decoded.image.bytes.size() * (orientation == 1 ? 1 : 2))));
  return orientation == 1 ? std::move(decoded.image) : upright(decoded.image, orientation);
}

}  // namespace weir
