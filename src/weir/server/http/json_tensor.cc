#include "weir/server/http/json_tensor.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "weir/base/text.h"
#include "weir/server/http/json_text.h"

namespace weir::http {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

std::int64_t length_of(array list) {
  // The parser's own count stops at 24 bits.
  constexpr std::size_t kSaturated = 0xFFFFFF;
  return list.size() < kSaturated ? static_cast<std::int64_t>(list.size())
                                  : std::distance(list.begin(), list.end());
}

// Collects the innermost arrays, having checked that they hold as many values as `shape` does.
Status find_rows(array list, ShapeView shape, std::vector<array>& rows) {
  const std::int64_t length = length_of(list);
  if (length == 0 || !(*list.begin()).is_array()) {
    if (length != element_count(shape)) {
      return invalid("shape {} needs {} values, got {}", to_string(shape), element_count(shape),
                     length);
    }
    rows.push_back(list);
    return {};
  }
  if (shape.empty()) return invalid("the data is nested more deeply than the shape");
  if (length != shape[0]) {
    return invalid("shape {} needs {} nested arrays, got {}", to_string(shape), shape[0], length);
  }
  for (const element item : list) {
    array inner;
    if (item.get(inner) != simdjson::SUCCESS) {
      return invalid("the data has {} among its nested arrays", describe(item));
    }
    WEIR_TRY(find_rows(inner, shape.subspan(1), rows));
  }
  return {};
}

bool read_non_finite(element value, double& number) {
  std::string_view word;
  if (value.get(word) != simdjson::SUCCESS) return false;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  number = word.starts_with('-') ? -kInfinity : kInfinity;
  if (word == "NaN") number = std::numeric_limits<double>::quiet_NaN();
  return word == "NaN" || word == "Infinity" || word == "-Infinity";
}

template <typename T>
bool read_integer(element value, T& out) {
  const auto store = [&](auto number) {
    out = static_cast<T>(number);
    return std::in_range<T>(number);
  };
  if (std::int64_t number = 0; value.get(number) == simdjson::SUCCESS) return store(number);
  if (std::uint64_t number = 0; value.get(number) == simdjson::SUCCESS) return store(number);
  // 3.0 is an integer too, as long as a double holds it exactly.
  double number = 0;
  return value.get(number) == simdjson::SUCCESS && number == std::trunc(number) &&
         std::abs(number) <= 0x1p53 && store(static_cast<std::int64_t>(number));
}

// Fails rather than change a value by more than rounding.
template <typename T>
bool read_element(element value, T& out) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return value.get(out) == simdjson::SUCCESS;
  } else if constexpr (std::is_same_v<T, bool>) {
    if (value.get(out) == simdjson::SUCCESS) return true;
    std::uint8_t bit = 0;
    const bool read = read_integer(value, bit);
    out = bit != 0;
    return read && bit <= 1;
  } else if constexpr (std::is_integral_v<T>) {
    return read_integer(value, out);
  } else {
    double number = 0;
    const bool finite = value.get(number) == simdjson::SUCCESS;
    if (!finite && !read_non_finite(value, number)) return false;
    out = static_cast<T>(number);
    return !finite || std::isfinite(static_cast<double>(out));
  }
}

// Returns the first value that does not fit. Flattened, since a call a value doubles the cost.
template <typename T, typename Row>
[[gnu::flatten]] std::optional<element> read_row(const Row& row, T*& next) {
  for (const element value : row) {
    if (!read_element(value, *next)) return value;
    ++next;
  }
  return std::nullopt;
}

template <typename T, typename Rows>
Status read_elements(const Rows& rows, DType dtype, std::span<T> out) {
  T* next = out.data();
  for (const auto& row : rows) {
    if (const std::optional<element> misfit = read_row(row, next)) {
      return invalid("value {} is {}, which {} can't hold", next - out.data(), describe(*misfit),
                     to_string(dtype));
    }
  }
  return {};
}

template <typename Rows>
Result<Tensor> read_rows(DType dtype, Shape shape, const Rows& rows) {
  if (dtype == DType::bytes) {
    std::vector<std::string_view> strings(static_cast<std::size_t>(element_count(shape)));
    WEIR_TRY(read_elements(rows, dtype, std::span(strings)));
    return from_strings(std::move(shape), strings);
  }
  TensorBuilder builder(dtype, std::move(shape));
  WEIR_TRY(visit_numeric(
      dtype, [&]<typename T> { return read_elements(rows, dtype, builder.elements<T>()); }));
  return std::move(builder).finish();
}

template <typename T>
void append_number(T value, std::string& out) {
  std::array<char, 32> digits;
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

template <typename T>
void append_element(T value, std::string& out) {
  if constexpr (std::is_same_v<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::is_integral_v<T>) {
    append_number(value, out);
  } else if constexpr (sizeof(T) < sizeof(float)) {
    append_element(static_cast<float>(value), out);
  } else if (std::isnan(value)) {
    out += R"("NaN")";
  } else if (std::isinf(value)) {
    out += value > 0 ? R"("Infinity")" : R"("-Infinity")";
  } else {
    const std::size_t start = out.size();
    append_number(value, out);
    // Readers would otherwise take it for an integer, and lose the sign of a zero.
    if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
  }
}

}  // namespace

Result<Tensor> read_data(DType dtype, Shape shape, element data) {
  WEIR_TRY(checked_element_count(shape));
  array list;
  if (data.get(list) != simdjson::SUCCESS) {
    if (!shape.empty()) return invalid("\"data\" must be an array, got {}", describe(data));
    return read_rows(dtype, std::move(shape), std::array{std::span(&data, 1)});
  }
  std::vector<array> rows;
  WEIR_TRY(find_rows(list, shape, rows));
  return read_rows(dtype, std::move(shape), rows);
}

Status append_data(const Tensor& tensor, std::string& out) {
  out += '[';
  if (tensor.dtype() == DType::bytes) {
    for (const Bytes& string : tensor.elements<Bytes>()) {
      if (!append_json_string(string.view(), out)) {
        return invalid("it holds bytes that are not UTF-8; ask for it with binary_data");
      }
      out += ',';
    }
  } else {
    visit_numeric(tensor.dtype(), [&]<typename T> {
      for (const T value : tensor.elements<T>()) {
        append_element(value, out);
        out += ',';
      }
    });
  }
  if (out.back() == ',') out.pop_back();
  out += ']';
  return {};
}

void append_float(float value, std::string& out) { append_element(value, out); }

bool read_whole(element value, std::int64_t& out) { return read_integer(value, out); }
bool read_whole(element value, std::uint64_t& out) { return read_integer(value, out); }

std::string describe(element value) {
  if (value.is_array()) return "an array";
  if (value.is_object()) return "an object";
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
    return "the string " + quote(text);
  }
  return simdjson::to_string(value);
}

}  // namespace weir::http
