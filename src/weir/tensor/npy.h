#pragma once

#include <string_view>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

namespace weir {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// What numpy.save wrote, made little-endian and row-major.
struct NpyContent {
  std::string_view descr;  // As in the file, such as ">f4".
  Shape shape;
  std::string_view data;  // Within the file, unless it had to be reordered into `reordered`.
  Owner reordered;
};

// Reads an array of numbers, strings or opaque elements, and checks its size against its shape.
Result<NpyContent> parse_npy_content(std::string_view file);

bool holds_strings(std::string_view descr);

// A copy of an array of booleans, integers, floats or strings. Unicode strings become UTF-8.
Result<Tensor> parse_npy(std::string_view file);

}  // namespace weir
