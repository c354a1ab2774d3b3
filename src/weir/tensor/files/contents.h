#pragma once

#include <filesystem>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"

namespace weir {

// The bytes of a file, or of a part of one.
struct Contents {
  std::string_view bytes;
  Owner owner;
};

// Maps a regular file, which must not shrink while its contents are in use. Errors name it.
Result<Contents> map_file(const std::filesystem::path& file);

// If `owner` is a mapped file's, its pages stop counting as this process's until they are read
// again.
void forget_pages(const Owner& owner);

// `payload` as an array, if the shape is sound and the sizes agree.
Result<Tensor> checked_tensor(DType dtype, Shape shape, const Contents& payload);

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace weir
