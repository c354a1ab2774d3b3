#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/tensor/decode.h"

namespace weir::encoder {

// The weights in a safetensors file, or in the shards that an index lists. The files stay open and
// are read, never mapped: one that is replaced can still be read, and one that is overwritten gives
// an error, not a signal. Thread-safe. Every failure throws, naming the file or the weight.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& file);

  [[nodiscard]] bool has_prefix(std::string_view prefix) const;
  void require(const std::string& name, const Shape& shape) const;

  // Elements from `first` on, widened to FP32.
  void read(const std::string& name, std::size_t first, std::span<float> out) const;
  [[nodiscard]] std::vector<float> read(const std::string& name) const;

  // As they are stored.
  [[nodiscard]] DType dtype(const std::string& name) const;
  void read_bytes(const std::string& name, std::size_t offset, std::span<std::byte> out) const;

 private:
  class File;
  struct Entry {
    std::shared_ptr<const File> file;
    std::size_t offset;
    DType dtype;
    Shape shape;
  };

  void add_file(const std::filesystem::path& path);
  [[nodiscard]] const Entry& find(const std::string& name) const;

  std::map<std::string, Entry, std::less<>> entries_;
};

// From FP32, FP16 or BF16. `stored` may be the second half of `out`.
void widen(DType dtype, const std::byte* stored, std::span<float> out);

}  // namespace weir::encoder
