#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace weir {

// In the order of Pillow's numbers for them.
enum class Filter : std::uint8_t { nearest, lanczos, bilinear, bicubic };
inline constexpr std::array<std::string_view, 4> kFilterNames = {"nearest", "lanczos", "bilinear",
                                                                 "bicubic"};

enum class Channels : std::uint8_t { rgb, bgr };
inline constexpr std::array<std::string_view, 2> kChannelsNames = {"rgb", "bgr"};

// The most pixels on a side of what a model takes, and of what an image is resized to.
inline constexpr std::int64_t kMaxResizedSide = 4096;

// The `image` of weir.yaml. What is unset follows the model's own files.
struct ImageSettings {
  std::optional<std::vector<std::int64_t>> resize;  // These two are a height and a width.
  std::optional<std::vector<std::int64_t>> crop;
  std::optional<std::int64_t> shortest_edge;
  std::optional<Filter> filter;
  std::optional<double> scale;
  std::optional<std::vector<double>> mean;  // These two are in the model's order of channels.
  std::optional<std::vector<double>> deviation;
  std::optional<Channels> channels;
};

}  // namespace weir
