#include "weir/tensor/files/npy.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "weir/base/text.h"

namespace weir {
namespace {

struct NpyType {
  std::string_view code;
  DType dtype;
};

constexpr auto kTypes = std::to_array<NpyType>({
    {"b1", DType::boolean},
    {"i1", DType::int8},
    {"i2", DType::int16},
    {"i4", DType::int32},
    {"i8", DType::int64},
    {"u1", DType::uint8},
    {"u2", DType::uint16},
    {"u4", DType::uint32},
    {"u8", DType::uint64},
    {"f1", DType::float8_e5m2},  // From ml_dtypes.
    {"f2", DType::fp16},
    {"f4", DType::fp32},
    {"f8", DType::fp64},
    {"c8", DType::complex64},
    {"c16", DType::complex128},
});

Result<DType> dtype_of(std::string_view descr) {
  // NumPy's own opaque type is "|V2". With a byte order it is ml_dtypes' one type of that size.
  if (descr == "<V2") return DType::bf16;
  const auto type = std::ranges::find(kTypes, descr.substr(1), &NpyType::code);
  if (type != kTypes.end()) return type->dtype;
  return fail(Code::unsupported, "dtype {} {}; save the array as float32 or in safetensors",
              quote(descr),
              descr[1] == 'V' ? "does not say what type the elements are" : "is not supported");
}

constexpr std::size_t kMaxStringLength = 1 << 24;

// What stands between `open` and `close` after `key`, in the header's Python dictionary.
Result<std::string_view> field(std::string_view header, std::string_view key, char open,
                               char close) {
  const std::size_t at = header.find(key);
  const std::size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  const std::size_t end = begin == std::string_view::npos ? begin : header.find(close, begin + 1);
  if (end == std::string_view::npos) return invalid("the .npy header has no {}", key);
  return header.substr(begin + 1, end - begin - 1);
}

bool holds_strings(std::string_view descr) {
  return descr.size() >= 3 && (descr[1] == 'U' || descr[1] == 'S');
}

// The bytes in an element of a type such as "<f4".
Result<std::size_t> item_size(std::string_view descr) {
  if (descr.size() >= 3 && std::string_view("biufcV").contains(descr[1])) {
    const std::size_t size = parse_number<std::uint8_t>(descr.substr(2)).value_or(0);
    if (size > 0) return size;
  }
  if (holds_strings(descr)) {
    const std::size_t size = parse_number<std::uint32_t>(descr.substr(2)).value_or(0);
    if (size > 0 && size <= kMaxStringLength) return descr[1] == 'U' ? 4 * size : size;
  }
  if (descr == "|O") return invalid("dtype '|O' is pickled; save strings as array.astype(str)");
  return invalid("dtype {} is not a type of number or of string", quote(descr));
}

Result<Shape> parse_shape(std::string_view text) {
  Shape shape;
  for (const auto piece : std::views::split(text, ',')) {
    const std::string_view digits = trim(std::string_view(piece));
    if (digits.empty()) continue;
    const auto size = parse_number<std::int64_t>(digits);
    if (!size) return invalid("the .npy shape {} is not a list of integers", quote(text));
    shape.push_back(*size);
  }
  return shape;
}

std::string to_row_major(std::string_view data, ShapeView shape, std::size_t element) {
  std::string result;
  result.reserve(data.size());
  for (std::size_t i = 0; i < data.size() / element; ++i) {
    std::size_t source = 0;
    std::size_t rest = i;
    for (const std::int64_t size : shape | std::views::reverse) {
      const auto count = static_cast<std::size_t>(size);
      source = (source * count) + (rest % count);
      rest /= count;
    }
    result.append(data.substr(source * element, element));
  }
  return result;
}

Result<std::string> to_utf8(std::string_view utf32) {
  std::string text;
  for (; !utf32.empty(); utf32.remove_prefix(4)) {
    std::uint32_t code = 0;
    std::memcpy(&code, utf32.data(), 4);
    if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
      return invalid("a string holds U+{:X}, which is not a character", code);
    }
    const unsigned more =
        (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    text += static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | (code >> (6 * more)));
    for (unsigned i = more; i-- > 0;) {
      text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
    }
  }
  return text;
}

// NumPy fills each string out with NULs.
Result<Tensor> read_strings(std::string_view descr, const Shape& shape, std::string_view data) {
  WEIR_LET(const std::size_t size, item_size(descr));
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < data.size(); at += size) {
    const std::string_view item = data.substr(at, size);
    WEIR_LET(std::string text, descr[1] == 'U' ? to_utf8(item) : std::string(item));
    text.erase(text.find_last_not_of('\0') + 1);
    strings.push_back(std::move(text));
  }
  return from_strings(shape, std::vector<std::string_view>(strings.begin(), strings.end()));
}

// Takes the header off the front of `file`.
Result<std::string_view> take_npy_header(std::string_view& file) {
  constexpr std::size_t kLengthAt = kNpyMagic.size() + 2;
  if (!file.starts_with(kNpyMagic)) return invalid("not a .npy file");
  if (file.size() < kLengthAt + 4) return invalid("the .npy header is cut short");
  const std::size_t length_size = file[kNpyMagic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &file[kLengthAt], length_size);
  file.remove_prefix(kLengthAt + length_size);
  if (file.size() < length) return invalid("the .npy header is cut short");
  return std::exchange(file, file.substr(length)).substr(0, length);
}

}  // namespace

Result<Tensor> from_npy(Contents file) {
  WEIR_LET(const auto header, take_npy_header(file.bytes));
  if (header.contains("[(")) return invalid("the array holds records; save each field by itself");
  WEIR_LET(const auto descr, field(header, "'descr'", '\'', '\''));
  WEIR_LET(const auto order, field(header, "'fortran_order'", ':', 'e'));
  WEIR_LET(const auto sizes, field(header, "'shape'", '(', ')'));
  WEIR_LET(const std::size_t element, item_size(descr));
  WEIR_LET(const Shape shape, parse_shape(sizes));
  WEIR_LET(const std::size_t count, checked_element_count(shape));
  if (file.bytes.size() != count * element) {
    return invalid("dtype {} of shape {} needs {} bytes, got {}", quote(descr), to_string(shape),
                   count * element, file.bytes.size());
  }

  Contents data = file;  // `descr` lies in the file, which must outlast a reordering.
  const bool big_endian = descr.starts_with('>') && descr[1] != 'S';
  if (const bool column_major = order.contains('T'); big_endian || column_major) {
    const auto copy = std::make_shared<std::string>(
        column_major ? to_row_major(file.bytes, shape, element) : std::string(file.bytes));
    if (big_endian) {
      auto word = static_cast<std::ptrdiff_t>(descr[1] == 'c' ? (element + 1) / 2 : element);
      if (descr[1] == 'U') word = 4;
      for (const auto bytes : *copy | std::views::chunk(word)) std::ranges::reverse(bytes);
    }
    data = {*copy, copy};
  }
  if (holds_strings(descr)) return read_strings(descr, shape, data.bytes);
  WEIR_LET(const DType dtype, dtype_of(descr));
  return checked_tensor(dtype, shape, data);
}

Result<std::string> to_npy(const Tensor& array) {
  if (array.dtype() == DType::bytes) {
    return fail(Code::unsupported, "strings can't be written as .npy");
  }
  const Tensor wide = widen(array);
  std::string sizes;
  for (const std::int64_t size : wide.shape()) sizes += std::format("{},", size);
  std::string header =
      std::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                  std::ranges::find(kTypes, wide.dtype(), &NpyType::dtype)->code, sizes);

  // Spaces and a newline bring the elements to a multiple of 64 bytes.
  constexpr std::size_t kHeaderAt = kNpyMagic.size() + 4;
  header.append(63 - ((kHeaderAt + header.size()) % 64), ' ').push_back('\n');
  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  file.append(header).append(as_text(wide.bytes()));
  return file;
}

}  // namespace weir
