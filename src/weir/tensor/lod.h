#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

namespace weir {

// Where each sample of a ragged tensor starts along axis 0, then where the last one ends:
// {0, 3, 4, 6} is three samples of 3, 1 and 2 rows. Empty for a tensor that is not ragged.
using Lod = std::vector<std::int64_t>;

// A tensor as a request or a reply carries it.
struct Value {
  Tensor tensor;
  Lod lod;
};

// The ways in which models spell {0, 3, 4, 6} as a tensor.
enum class LodForm : std::uint8_t {
  offsets,  // 0 3 4 6
  starts,   // 0 3 4
  ends,     // 3 4 6
  counts,   // 3 1 2
};

inline constexpr std::array<std::string_view, 4> kLodFormNames = {"offsets", "starts", "ends",
                                                                  "counts"};

inline std::string_view to_string(LodForm form) { return kLodFormNames[std::to_underlying(form)]; }

Result<Lod> parse_lod(std::string_view text);  // "0,3,4,6"
std::string format_lod(const Lod& lod);

// Checks that `lod` starts at 0, never falls, and ends at the size of axis 0 of `shape`.
Status validate_lod(const Lod& lod, ShapeView shape);

// Samples [begin, end), rebased to start at 0.
Lod slice_lod(const Lod& lod, std::int64_t begin, std::int64_t end);
Value slice_samples(const Value& ragged, std::int64_t begin, std::int64_t end);

// Puts the samples of `more` after those of `lod`, which may be empty.
void append_lod(Lod& lod, const Lod& more);

// The samples of all `parts`, in order. Fails if their rows differ in shape.
Result<Value> join_samples(std::span<const Value> parts);

Tensor encode_lod(const Lod& lod, LodForm form, DType dtype);

// Reads and validates the offsets that `spelling` gives to a tensor of shape `values`.
Result<Lod> decode_lod(const Tensor& spelling, LodForm form, ShapeView values);

}  // namespace weir
