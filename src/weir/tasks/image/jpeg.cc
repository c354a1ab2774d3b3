#include <cstdio>  // jpeglib.h needs it first.

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <memory>
#include <span>
#include <stdexcept>

#include "weir/tasks/image/formats.h"

namespace weir {
namespace {

// Each scan passes over the whole image, and may take only a few bytes. Encoders write about 10.
constexpr int kMostScans = 100;

// The library's errors must not return, so they are thrown through it.
[[noreturn]] void throw_jpeg_error(j_common_ptr jpeg) {
  if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  throw std::runtime_error(message.data());
}

// The library would fill in what is missing with grey, and only warn.
void judge_jpeg_warning(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER)) {
    throw std::runtime_error("it is truncated");
  }
}

void count_scans(j_common_ptr jpeg) {
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number <= kMostScans) return;
  throw std::runtime_error(std::format("it has more than {} scans", kMostScans));
}

void read_metadata(const jpeg_decompress_struct& jpeg, DecodedFile& decoded) {
  for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with("Exif") && decoded.exif.empty()) decoded.exif = data;
    if (data.starts_with("http://ns.adobe.com/xap/1.0/")) decoded.xmp = data;
  }
}

// Files store inks inverted, as Photoshop does. The rounding is Pillow's.
void cmyk_to_rgb(std::span<const std::uint8_t> inks, std::uint8_t* out) {
  for (std::size_t at = 0; at < inks.size(); at += 4) {
    const unsigned white = inks[at + 3];
    for (std::size_t i = 0; i < Image::kChannels; ++i) {
      const unsigned product = ((255U - inks[at + i]) * white) + 128;
      *out++ = static_cast<std::uint8_t>(white - ((product + (product >> 8)) >> 8));
    }
  }
}

}  // namespace

Result<DecodedFile> decode_jpeg(std::string_view file, memory::Charge& charge) try {
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = count_scans};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors)};
  errors.error_exit = throw_jpeg_error;
  errors.emit_message = judge_jpeg_warning;
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &jpeg, jpeg_destroy_decompress);
  jpeg_create_decompress(&jpeg);
  jpeg.progress = &progress;
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);

  const Size size{jpeg.image_height, jpeg.image_width};
  const auto components = static_cast<std::size_t>(jpeg.num_components);
  WEIR_TRY(admit_image(size, jpeg_has_multiple_scans(&jpeg) != 0 ? components * sizeof(JCOEF) : 0,
                       charge));
  const bool inked = components == 4;
  jpeg.out_color_space = inked ? JCS_CMYK : JCS_RGB;
  DecodedFile decoded{Image(size)};
  read_metadata(jpeg, decoded);
  jpeg_start_decompress(&jpeg);
  std::vector<std::uint8_t> inks(inked ? 4 * size.width : 0);
  for (std::size_t y = 0; y < size.height; ++y) {
    JSAMPROW row = inked ? inks.data() : decoded.image.row(y);
    jpeg_read_scanlines(&jpeg, &row, 1);
    cmyk_to_rgb(inks, decoded.image.row(y));
  }
  return decoded;
} catch (const std::runtime_error& failure) {
  return invalid("it is no sound JPEG: {}", failure.what());
}

}  // namespace weir
