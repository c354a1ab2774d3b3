#pragma once

#include <vector>

#include "weir/tensor/array.h"
#include "weir/tensor/testing.h"

// For tests only.
namespace weir::testing {

// A vector of `values`, one byte past an aligned address.
inline Array unaligned(DType dtype, const Doubles& values) {
  const Array aligned = as_array(from_doubles(dtype, {std::ssize(values)}, values));
  std::vector<std::byte> bytes(1);
  bytes.append_range(aligned.bytes);
  Array array = owning_array(aligned.element, aligned.shape, std::move(bytes));
  array.bytes = array.bytes.subspan(1);
  return array;
}

inline Array packed(Element element, Shape shape, std::initializer_list<std::uint8_t> bytes) {
  return owning_array(element, std::move(shape),
                      {std::from_range, std::as_bytes(std::span(bytes))});
}

inline Doubles values_of(const Array& array) {
  Doubles values(element_count(array.shape));
  decode(array, 0, values);
  return values;
}

}  // namespace weir::testing
