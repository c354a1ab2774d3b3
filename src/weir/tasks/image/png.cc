#include <png.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <stdexcept>

#include "weir/tasks/image/formats.h"

namespace weir {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Result<DecodedFile> read(memory::Charge& charge) {
    // Text may be compressed, so a small file could hold gigabytes of it.
    constexpr std::size_t kMostChunkBytes = 1 << 20;
    constexpr unsigned kMostChunks = 32;
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, supply);
    png_set_chunk_malloc_max(png_, kMostChunkBytes);
    png_set_chunk_cache_max(png_, kMostChunks);
    png_read_info(png_, info_);
    const Size size{png_get_image_height(png_, info_), png_get_image_width(png_, info_)};
    const bool deep_grey = png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY &&
                           png_get_bit_depth(png_, info_) == 16;
    WEIR_TRY(admit_image(size, 0, charge));
    DecodedFile decoded{Image(size)};
    read_colour_key(decoded);
    if (!deep_grey) {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_strip_alpha(png_);
      png_set_gray_to_rgb(png_);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t y = 0; y < size.height; ++y) {
        png_read_row(png_, decoded.image.row(y), nullptr);
      }
    }
    for (std::size_t y = 0; deep_grey && y < size.height; ++y) {
      clip_grey(decoded.image.row(y), size.width);
    }
    png_read_end(png_, info_);
    read_metadata(decoded);
    return decoded;
  }

 private:
  // The library's errors must not return, so they are thrown through it.
  [[noreturn]] static void throw_error(png_structp /*png*/, png_const_charp message) {
    throw std::runtime_error(message);
  }

  static void supply(png_structp png, png_bytep out, std::size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it is truncated");
    std::memcpy(out, rest.data(), count);
    rest.remove_prefix(count);
  }

  // In place. Pillow clips these values at 255, where it scales those of colours.
  static void clip_grey(std::uint8_t* row, std::size_t width) {
    for (std::size_t x = width; x-- > 0;) {
      const std::uint8_t value = row[2 * x] != 0 ? 255 : row[(2 * x) + 1];
      std::fill_n(row + (Image::kChannels * x), Image::kChannels, value);
    }
  }

  // As Pillow has one: of 8 bits, or the only entry of a palette that is not opaque.
  void read_colour_key(DecodedFile& decoded) {
    png_bytep alphas = nullptr;
    int count = 0;
    png_color_16p key = nullptr;
    if (png_get_tRNS(png_, info_, &alphas, &count, &key) == 0) return;
    png_colorp palette = nullptr;
    if (int colours = 0; png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE &&
                         png_get_PLTE(png_, info_, &palette, &colours) != 0) {
      const std::span all(alphas, static_cast<std::size_t>(count));
      const auto clear = std::ranges::find(all, 0) - all.begin();
      if (clear >= std::min(count, colours) || std::ranges::count(all, 255) != count - 1) return;
      decoded.colour_key = {palette[clear].red, palette[clear].green, palette[clear].blue};
    } else if (png_get_bit_depth(png_, info_) == 8) {
      const bool grey = png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY;
      const auto byte = [&](png_uint_16 value) {
        return static_cast<std::uint8_t>(grey ? key->gray : value);
      };
      decoded.colour_key = {byte(key->red), byte(key->green), byte(key->blue)};
    }
  }

  void read_metadata(DecodedFile& decoded) {
    png_bytep exif = nullptr;
    if (png_uint_32 size = 0; png_get_eXIf_1(png_, info_, &size, &exif) != 0) {
      decoded.exif.assign(reinterpret_cast<const char*>(exif), size);
    }
    png_textp texts = nullptr;
    const auto count = static_cast<std::size_t>(png_get_text(png_, info_, &texts, nullptr));
    for (const png_text& text : std::span(texts, count)) {
      if (std::string_view(text.key) == "XML:com.adobe.xmp") decoded.xmp = text.text;
    }
  }

  std::string_view rest_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Result<DecodedFile> decode_png(std::string_view file, memory::Charge& charge) try {
  return PngReader(file).read(charge);
} catch (const std::runtime_error& failure) {
  return invalid("it is no sound PNG: {}", failure.what());
}

}  // namespace weir
