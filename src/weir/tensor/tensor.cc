#include "weir/tensor/tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace weir {
namespace {

static_assert(std::endian::native == std::endian::little, "raw tensors are copied as they come");

using StringLength = std::uint32_t;

template <typename T>
T saturate(double value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(value);
  } else {
    return static_cast<T>(value);
  }
}

Result<Tensor> strings_from_raw(Shape shape, std::size_t count, std::string_view raw) {
  std::vector<std::string_view> strings;
  strings.reserve(std::min(count, raw.size() / sizeof(StringLength)));
  while (!raw.empty() && strings.size() < count) {
    StringLength length = 0;
    if (raw.size() >= sizeof length) std::memcpy(&length, raw.data(), sizeof length);
    if (raw.size() < sizeof length + length) {
      return invalid("string {} runs past the end of the binary data", strings.size());
    }
    strings.push_back(raw.substr(sizeof length, length));
    raw.remove_prefix(sizeof length + length);
  }
  if (strings.size() != count || !raw.empty()) {
    return invalid("shape {} needs {} strings, but the binary data holds {}", to_string(shape),
                   count, raw.empty() ? std::to_string(strings.size()) : "more");
  }
  return from_strings(std::move(shape), strings);
}

}  // namespace

TensorBuilder::TensorBuilder(DType dtype, Shape shape, const Allocator& allocate)
    : dtype_(dtype), shape_(std::move(shape)) {
  const std::size_t size = packed_size(dtype, element_count(shape_));
  if (auto given = allocate && size > 0 ? allocate(size) : nullptr) {
    bytes_ = {given.get(), size};
    storage_ = std::move(given);
    return;
  }
  // Whole words align every element type, and one more gives an empty tensor an address.
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  auto words = std::make_shared_for_overwrite<std::uint64_t[]>((size / sizeof(std::uint64_t)) + 1);
  bytes_ = {reinterpret_cast<std::byte*>(words.get()), size};
  storage_ = std::move(words);
}

void TensorBuilder::fill(double value) {
  if (value == 0 || dtype_ == DType::bytes) {
    std::ranges::fill(bytes_, std::byte{0});
    return;
  }
  visit_numeric(dtype_, [&]<typename T> { std::ranges::fill(elements<T>(), saturate<T>(value)); });
}

void TensorBuilder::keep(Owner strings) { strings_.push_back(std::move(strings)); }

Tensor TensorBuilder::finish() && {
  if (!strings_.empty()) {
    strings_.push_back(std::move(storage_));
    storage_ = std::make_shared<std::vector<Owner>>(std::move(strings_));
  }
  return {dtype_, std::move(shape_), bytes_.data(), std::move(storage_)};
}

Tensor from_doubles(DType dtype, Shape shape, std::span<const double> values) {
  TensorBuilder builder(dtype, std::move(shape));
  visit_numeric(dtype, [&]<typename T> {
    std::ranges::transform(values, builder.elements<T>().begin(), saturate<T>);
  });
  return std::move(builder).finish();
}

Tensor from_strings(Shape shape, std::span<const std::string_view> values) {
  auto text = std::make_shared<std::string>();
  for (const std::string_view value : values) text->append(value);
  TensorBuilder builder(DType::bytes, std::move(shape));
  const char* next = text->data();
  std::ranges::transform(values, builder.elements<Bytes>().begin(), [&](std::string_view value) {
    return Bytes{std::exchange(next, next + value.size()), value.size()};
  });
  builder.keep(std::move(text));
  return std::move(builder).finish();
}

std::vector<double> to_doubles(const Tensor& numeric) {
  return visit_numeric(numeric.dtype(), [&]<typename T> {
    std::vector<double> values(numeric.size());
    std::ranges::transform(numeric.elements<T>(), values.begin(),
                           [](T value) { return static_cast<double>(value); });
    return values;
  });
}

Tensor from_bytes(DType dtype, Shape shape, std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {dtype, std::move(shape), owner->data(), owner};
}

Result<Tensor> as_input(const Tensor& tensor) {
  if (!in_protocol(tensor.dtype())) {
    return invalid("the protocol can't carry {}", numpy_name(tensor.dtype()));
  }
  if (tensor.dtype() == DType::bytes) return tensor;
  return from_raw(tensor.dtype(), tensor.shape(),
                  {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()});
}

Tensor copy_of(const Tensor& tensor) {
  TensorBuilder builder(tensor.dtype(), tensor.shape());
  std::ranges::copy(tensor.bytes(), builder.bytes().begin());
  if (tensor.dtype() == DType::bytes) builder.keep(tensor.owner());
  return std::move(builder).finish();
}

Result<Tensor> from_raw(DType dtype, Shape shape, std::string_view raw) {
  WEIR_LET(const std::int64_t elements, checked_element_count(shape));
  const auto count = static_cast<std::size_t>(elements);
  if (dtype == DType::bytes) return strings_from_raw(std::move(shape), count, raw);
  if (raw.size() != count * element_size(dtype)) {
    return invalid("{} of shape {} needs {} bytes, got {}", to_string(dtype), to_string(shape),
                   count * element_size(dtype), raw.size());
  }
  TensorBuilder builder(dtype, std::move(shape));
  if (dtype == DType::boolean) {
    // Any other byte in a bool is undefined behaviour, here and in the runtime.
    std::ranges::transform(raw, builder.elements<bool>().begin(), [](char c) { return c != 0; });
  } else {
    std::ranges::copy(raw, builder.elements<char>().begin());
  }
  return std::move(builder).finish();
}

void append_raw(const Tensor& tensor, std::string& out) {
  if (tensor.dtype() != DType::bytes) {
    out.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
    return;
  }
  for (const Bytes& string : tensor.elements<Bytes>()) {
    const auto length = static_cast<StringLength>(string.size);
    out.append(reinterpret_cast<const char*>(&length), sizeof length).append(string.view());
  }
}

Tensor raw_form(const Tensor& tensor) {
  if (tensor.dtype() != DType::bytes) return tensor;
  auto raw = std::make_shared<std::string>();
  append_raw(tensor, *raw);
  return {DType::uint8, {std::ssize(*raw)}, raw->data(), raw};
}

std::size_t raw_size(const Tensor& tensor) {
  if (tensor.dtype() != DType::bytes) return tensor.bytes().size();
  std::size_t size = 0;
  for (const Bytes& string : tensor.elements<Bytes>()) size += sizeof(StringLength) + string.size;
  return size;
}

}  // namespace weir
