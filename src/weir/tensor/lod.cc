#include "weir/tensor/lod.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "weir/base/text.h"
#include "weir/tensor/splice.h"

namespace weir {

Result<Lod> parse_lod(std::string_view text) {
  Lod lod;
  for (const auto field : std::views::split(text, ',')) {
    const auto offset = parse_number<std::int64_t>(trim(std::string_view(field)));
    if (!offset) return invalid("lod must be integers between commas, got {}", quote(text));
    lod.push_back(*offset);
  }
  if (lod.empty()) return invalid("lod is empty; it must be offsets such as '0,3,4'");
  return lod;
}

std::string format_lod(const Lod& lod) {
  std::string text;
  for (const std::int64_t offset : lod) {
    if (!text.empty()) text += ',';
    text += std::to_string(offset);
  }
  return text;
}

Status validate_lod(const Lod& lod, ShapeView shape) {
  if (shape.empty()) return invalid("a scalar can't have lod offsets");
  if (lod.empty() || lod.front() != 0) {
    return invalid("lod offsets must start at 0, got {}", quote(format_lod(lod)));
  }
  if (const auto fall = std::ranges::is_sorted_until(lod); fall != lod.end()) {
    return invalid("lod offsets must not decrease, got {} after {}", *fall, *std::prev(fall));
  }
  if (lod.back() != shape[0]) {
    return invalid("lod offsets must end at {}, the first size of shape {}, got {}", shape[0],
                   to_string(shape), lod.back());
  }
  return {};
}

Lod slice_lod(const Lod& lod, std::int64_t begin, std::int64_t end) {
  Lod slice(lod.begin() + begin, lod.begin() + end + 1);
  const std::int64_t base = slice.front();
  for (std::int64_t& offset : slice) offset -= base;
  return slice;
}

Value slice_samples(const Value& ragged, std::int64_t begin, std::int64_t end) {
  const auto offsets = ragged.lod.begin();
  return {narrow(ragged.tensor, 0, offsets[begin], offsets[end]),
          slice_lod(ragged.lod, begin, end)};
}

void append_lod(Lod& lod, const Lod& more) {
  if (lod.empty()) lod.push_back(0);
  const std::int64_t base = lod.back();
  for (const std::int64_t offset : more | std::views::drop(1)) lod.push_back(base + offset);
}

Result<Value> join_samples(std::span<const Value> parts) {
  Value joined;
  std::vector<Tensor> tensors;
  tensors.reserve(parts.size());
  for (const Value& part : parts) {
    tensors.push_back(part.tensor);
    append_lod(joined.lod, part.lod);
  }
  WEIR_LET(joined.tensor, concatenate(tensors, 0));
  return joined;
}

Tensor encode_lod(const Lod& lod, LodForm form, DType dtype) {
  std::vector<double> values(lod.begin(), lod.end());
  if (form == LodForm::counts) std::adjacent_difference(lod.begin(), lod.end(), values.begin());
  if (form == LodForm::counts || form == LodForm::ends) values.erase(values.begin());
  if (form == LodForm::starts) values.pop_back();
  return from_doubles(dtype, {std::ssize(values)}, values);
}

Result<Lod> decode_lod(const Tensor& spelling, LodForm form, ShapeView values) {
  if (!is_integer(spelling.dtype()) || spelling.rank() != 1 || values.empty()) {
    return invalid("{} of shape {} can't be the offsets of shape {}", to_string(spelling.dtype()),
                   to_string(spelling.shape()), to_string(values));
  }
  Lod lod;
  if (form == LodForm::counts || form == LodForm::ends) lod.push_back(0);
  for (const double value : to_doubles(spelling)) {
    // Bounding each entry keeps the running total from overflowing.
    if (value < 0 || value > static_cast<double>(values[0])) {
      return invalid("{} is outside the {} rows that the offsets describe", value, values[0]);
    }
    lod.push_back(static_cast<std::int64_t>(value) + (form == LodForm::counts ? lod.back() : 0));
  }
  if (form == LodForm::starts) lod.push_back(values[0]);
  WEIR_TRY(validate_lod(lod, values));
  return lod;
}

}  // namespace weir
