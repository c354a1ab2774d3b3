#include "weir/tasks/image/preprocessing.h"

#include <cmath>
#include <utility>

namespace weir {
namespace {

Size with_shortest_edge(Size size, std::size_t edge) {
  return size.width <= size.height ? Size{edge * size.height / size.width, edge}
                                   : Size{edge, edge * size.width / size.height};
}

// A crop that is larger than the image puts the odd pixel of its border last.
std::int64_t margin(std::size_t size, std::size_t crop, bool rounds) {
  const double half = (static_cast<double>(size) - static_cast<double>(crop)) / 2;
  return static_cast<std::int64_t>(rounds && half > 0 ? std::nearbyint(half) : half);
}

}  // namespace

Status Preprocessing::apply(const Image& image, bool interleaved, std::span<float> out,
                            memory::Charge& charge) const {
  const Size resized =
      shortest_edge ? with_shortest_edge(image.size, *shortest_edge) : resize.value_or(image.size);
  const Size kept = crop.value_or(resized);
  const ImageRegion region{margin(resized.height, kept.height, crop_rounds),
                           margin(resized.width, kept.width, crop_rounds), kept};
  WEIR_TRY(charge.grow(bytes_to_resize(image.size, resized, region) + out.size()));
  const Image small = resize_and_crop(image, resized, filter, resizer, region);
  for (std::size_t channel = 0; channel < Image::kChannels; ++channel) {
    std::array<float, 256> values{};
    for (double byte = 0; float& value : values) {
      value = static_cast<float>(((byte++ * scale) - mean.at(channel)) / deviation.at(channel));
    }
    const std::size_t source = channels == Channels::bgr ? Image::kChannels - 1 - channel : channel;
    for (std::size_t pixel = 0; pixel < kept.pixels(); ++pixel) {
      out[interleaved ? (pixel * Image::kChannels) + channel : (channel * kept.pixels()) + pixel] =
          values[small.bytes[(pixel * Image::kChannels) + source]];
    }
  }
  return {};
}

std::string Preprocessing::text() const {
  const std::string_view how = kFilterNames.at(std::to_underlying(filter));
  std::string steps;
  if (shortest_edge) steps = std::format("{} to a shortest edge of {}, ", how, *shortest_edge);
  if (resize) steps = std::format("{} to {}x{}, ", how, resize->height, resize->width);
  if (crop) steps += std::format("cropped to {}x{}, ", crop->height, crop->width);
  return std::format("{}{} times {:.4g}, mean {::.4g}, std {::.4g}", steps,
                     kChannelsNames.at(std::to_underlying(channels)), scale, mean, deviation);
}

}  // namespace weir
