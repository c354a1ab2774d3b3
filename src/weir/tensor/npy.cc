#include "weir/tensor/npy.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <string>

#include "weir/base/text.h"

namespace weir {
namespace {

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

Result<DType> parse_descr(std::string_view descr) {
  WEIR_LET(const std::size_t bytes, item_size(descr));
  std::optional<DType> dtype;
  if (descr[1] == 'b') dtype = DType::boolean;
  if (descr[1] == 'i') dtype = parse_dtype(std::format("INT{}", bytes * 8));
  if (descr[1] == 'u') dtype = parse_dtype(std::format("UINT{}", bytes * 8));
  if (descr[1] == 'f') dtype = parse_dtype(std::format("FP{}", bytes * 8));
  if (!dtype) return invalid("dtype {} is not a boolean, an integer or a float", quote(descr));
  return *dtype;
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
Result<Tensor> read_strings(const NpyContent& content) {
  WEIR_LET(const std::size_t size, item_size(content.descr));
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < content.data.size(); at += size) {
    const std::string_view item = content.data.substr(at, size);
    WEIR_LET(std::string text, content.descr[1] == 'U' ? to_utf8(item) : std::string(item));
    text.erase(text.find_last_not_of('\0') + 1);
    strings.push_back(std::move(text));
  }
  return from_strings(content.shape, std::vector<std::string_view>(strings.begin(), strings.end()));
}

// Takes the header off the front of `file`.
Result<std::string_view> take_header(std::string_view& file) {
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

bool holds_strings(std::string_view descr) {
  return descr.size() >= 3 && (descr[1] == 'U' || descr[1] == 'S');
}

Result<NpyContent> parse_npy_content(std::string_view file) {
  WEIR_LET(const auto header, take_header(file));
  if (header.contains('[')) return invalid("the array holds records; save each field by itself");
  WEIR_LET(const auto descr, field(header, "'descr'", '\'', '\''));
  WEIR_LET(const auto order, field(header, "'fortran_order'", ':', 'e'));
  WEIR_LET(const auto sizes, field(header, "'shape'", '(', ')'));
  WEIR_LET(const std::size_t element, item_size(descr));
  WEIR_LET(const Shape shape, parse_shape(sizes));
  WEIR_LET(const std::size_t count, checked_element_count(shape));
  if (file.size() != count * element) {
    return invalid("dtype {} of shape {} needs {} bytes, got {}", quote(descr), to_string(shape),
                   count * element, file.size());
  }

  const bool big_endian = descr.starts_with('>') && descr[1] != 'S';
  const bool column_major = order.contains('T');
  if (!big_endian && !column_major) return NpyContent{descr, shape, file};
  const auto data = std::make_shared<std::string>(column_major ? to_row_major(file, shape, element)
                                                               : std::string(file));
  if (big_endian) {
    auto word = static_cast<std::ptrdiff_t>(descr[1] == 'c' ? (element + 1) / 2 : element);
    if (descr[1] == 'U') word = 4;
    for (const auto bytes : *data | std::views::chunk(word)) std::ranges::reverse(bytes);
  }
  return NpyContent{descr, shape, *data, data};
}

Result<Tensor> parse_npy(std::string_view file) {
  WEIR_LET(const NpyContent content, parse_npy_content(file));
  if (holds_strings(content.descr)) return read_strings(content);
  WEIR_LET(const DType dtype, parse_descr(content.descr));
  return from_raw(dtype, content.shape, content.data);
}

}  // namespace weir
