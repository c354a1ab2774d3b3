#include "weir/tensor/npy.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <string>

#include "weir/base/text.h"

namespace weir {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// What stands between `open` and `close` after `key`, in the header's Python dictionary.
Result<std::string_view> field(std::string_view header, std::string_view key, char open,
                               char close) {
  const std::size_t at = header.find(key);
  const std::size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  const std::size_t end = begin == std::string_view::npos ? begin : header.find(close, begin + 1);
  if (end == std::string_view::npos) return invalid("the .npy header has no {}", key);
  return header.substr(begin + 1, end - begin - 1);
}

Result<DType> parse_descr(std::string_view descr) {
  const int bytes = descr.size() == 3 ? descr[2] - '0' : 0;
  std::optional<DType> dtype;
  if (bytes > 0 && descr[1] == 'b') dtype = DType::boolean;
  if (bytes > 0 && descr[1] == 'i') dtype = parse_dtype(std::format("INT{}", bytes * 8));
  if (bytes > 0 && descr[1] == 'u') dtype = parse_dtype(std::format("UINT{}", bytes * 8));
  if (bytes > 0 && descr[1] == 'f') dtype = parse_dtype(std::format("FP{}", bytes * 8));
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

// The tensor that `stored` stands for, when its bytes were read as little-endian and row-major.
Tensor reorder(const Tensor& stored, bool big_endian, bool column_major) {
  const std::size_t element = element_size(stored.dtype());
  TensorBuilder result(stored.dtype(), stored.shape());
  for (std::size_t i = 0; i < stored.size(); ++i) {
    std::size_t source = column_major ? 0 : i;
    if (column_major) {
      std::size_t rest = i;
      for (const std::int64_t size : stored.shape() | std::views::reverse) {
        const auto count = static_cast<std::size_t>(size);
        source = (source * count) + (rest % count);
        rest /= count;
      }
    }
    const auto target = result.bytes().subspan(i * element, element);
    std::ranges::copy(stored.bytes().subspan(source * element, element), target.begin());
    if (big_endian) std::ranges::reverse(target);
  }
  return std::move(result).finish();
}

}  // namespace

Result<Tensor> parse_npy(std::string_view file) {
  constexpr std::size_t kLengthAt = kMagic.size() + 2;
  if (!file.starts_with(kMagic) || file.size() < kLengthAt + 4) return invalid("not a .npy file");
  const std::size_t length_size = file[kMagic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &file[kLengthAt], length_size);
  file.remove_prefix(kLengthAt + length_size);
  if (file.size() < length) return invalid("the .npy header is cut short");
  const std::string_view header = file.substr(0, length);

  WEIR_LET(const auto descr, field(header, "'descr'", '\'', '\''));
  WEIR_LET(const auto order, field(header, "'fortran_order'", ':', 'e'));
  WEIR_LET(const auto sizes, field(header, "'shape'", '(', ')'));
  WEIR_LET(const DType dtype, parse_descr(descr));
  WEIR_LET(Shape shape, parse_shape(sizes));
  WEIR_LET(Tensor stored, from_raw(dtype, std::move(shape), file.substr(length)));
  const bool big_endian = descr.starts_with('>');
  const bool column_major = order.contains('T');
  return big_endian || column_major ? reorder(stored, big_endian, column_major) : stored;
}

}  // namespace weir
