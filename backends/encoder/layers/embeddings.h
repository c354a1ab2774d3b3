#pragma once

#include <optional>
#include <vector>

#include "linear.h"
#include "norm.h"

// What makes the first states of a text's tokens, or of an image's. All are immutable.
namespace weir::encoder {

// It stays as wide as it is stored, since only a few rows are read at a time.
class Table {
 public:
  Table(const TableSpec& spec, std::size_t width, const Checkpoint& checkpoint);
  void look_up(std::size_t row, float* out) const;
  [[nodiscard]] std::size_t bytes() const { return rows_.size(); }

 private:
  DType dtype_;
  float scale_;
  std::size_t width_;
  std::size_t row_bytes_;
  Buffer rows_;
};

struct Words {
  Words(const WordsSpec& described, std::size_t width, const Checkpoint& checkpoint);

  Table words;
  std::optional<Table> token_types;
  std::optional<Table> positions;
};

struct Patches {
  Patches(const PatchesSpec& described, std::size_t width, const Loading& loading);

  // The pixels of one patch, in the order of the projection's weights.
  void copy_patch(const float* image, std::size_t patch, float* out) const;

  const PatchesSpec* spec;
  Linear projection;
  std::vector<float> positions;  // For each token. The first has the class token added.
  std::optional<Norm> norm;
};

}  // namespace weir::encoder
