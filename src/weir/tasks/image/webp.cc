#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "weir/tasks/image/formats.h"

namespace weir {
namespace {

std::string webp_chunk(const WebPDemuxer* file, const char* name) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(file, name, 1, &found) == 0) return "";
  std::string bytes(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return bytes;
}

}  // namespace

// By the decoder of animations, as Pillow does it, which gives their first frame.
Result<DecodedFile> decode_webp(std::string_view file, memory::Charge& charge) {
  constexpr std::size_t kRgba = 4;
  const auto unsound = [] { return invalid("it is no sound WebP: it is truncated or corrupt"); };
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&data),
                                                                    WebPDemuxDelete);
  if (!chunks) return unsound();
  const Size size{WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_HEIGHT),
                  WebPDemuxGetI(chunks.get(), WEBP_FF_CANVAS_WIDTH)};
  // Two canvases, and a lossless image's own pixels.
  WEIR_TRY(admit_image(size, 3 * kRgba, charge));
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) return unsound();
  DecodedFile decoded{Image(size), webp_chunk(chunks.get(), "EXIF"),
                      webp_chunk(chunks.get(), "XMP ")};
  for (std::size_t i = 0; i < size.pixels(); ++i) {
    std::copy_n(rgba + (i * kRgba), Image::kChannels, &decoded.image.bytes[i * Image::kChannels]);
  }
  return decoded;
}

}  // namespace weir
