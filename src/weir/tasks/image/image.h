#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir {

struct Size {
  std::size_t height = 0;
  std::size_t width = 0;

  [[nodiscard]] std::size_t pixels() const { return height * width; }
  bool operator==(const Size&) const = default;
};

// Rows of red, green and blue bytes.
struct Image {
  static constexpr std::size_t kChannels = 3;

  Image() = default;
  explicit Image(Size of) : size(of), bytes(of.pixels() * kChannels) {}

  [[nodiscard]] std::uint8_t* row(std::size_t y) { return &bytes[y * size.width * kChannels]; }
  [[nodiscard]] const std::uint8_t* row(std::size_t y) const {
    return &bytes[y * size.width * kChannels];
  }

  Size size;
  std::vector<std::uint8_t> bytes;
};

}  // namespace weir
