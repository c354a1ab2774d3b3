#pragma once

#include <random>
#include <vector>

#include "weir/base/testing.h"
#include "weir/tensor/decode.h"

// For tests only.
namespace weir::testing {

using Doubles = std::vector<double>;

inline Tensor floats(Shape shape, const Doubles& values) {
  return from_doubles(DType::fp32, std::move(shape), values);
}
inline Tensor integers(Shape shape, const Doubles& values) {
  return from_doubles(DType::int64, std::move(shape), values);
}

inline Tensor packed(DType dtype, Shape shape, std::initializer_list<std::uint8_t> bytes) {
  return from_bytes(dtype, std::move(shape), {std::from_range, std::as_bytes(std::span(bytes))});
}

// A vector of `values`, one byte past an aligned address.
inline Tensor unaligned(DType dtype, const Doubles& values) {
  const Shape shape = {std::ssize(values)};
  const auto bytes = std::make_shared<std::vector<std::byte>>(1);
  bytes->append_range(from_doubles(dtype, shape, values).bytes());
  return {dtype, shape, bytes->data() + 1, bytes};
}

inline Doubles values_of(const Tensor& tensor) {
  Doubles values(tensor.size());
  decode(tensor, 0, values);
  return values;
}

// The source of a property test's cases: the same ones for the same seed.
class Dice {
 public:
  explicit Dice(int seed) : random_(static_cast<unsigned>(seed)) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }
  bool toss() { return between(0, 1) == 1; }

  // Small positive integers, which every type holds and sums exactly.
  Tensor tensor(DType dtype, Shape shape) {
    Doubles values(static_cast<std::size_t>(element_count(shape)));
    for (double& value : values) value = static_cast<double>(between(1, 99));
    if (dtype != DType::bytes) return from_doubles(dtype, std::move(shape), values);
    std::vector<std::string> words;
    words.reserve(values.size());
    for (const double value : values) {
      words.emplace_back(static_cast<std::size_t>(value) % 30, static_cast<char>(value));
    }
    return from_strings(std::move(shape),
                        std::vector<std::string_view>(words.begin(), words.end()));
  }

 private:
  std::mt19937 random_;
};

inline std::string raw(const Tensor& tensor) {
  std::string bytes;
  append_raw(tensor, bytes);
  return bytes;
}

}  // namespace weir::testing
