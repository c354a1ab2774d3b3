#include "weir/server/classification.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace weir {
namespace {

template <typename T>
void append_top_classes(std::span<const T> scores, std::size_t count,
                        std::span<const std::string> labels, std::vector<std::string>& out) {
  const auto is_nan = [&](std::size_t i) { return std::isnan(static_cast<double>(scores[i])); };
  const auto comes_first = [&](std::size_t a, std::size_t b) {
    if (is_nan(a) != is_nan(b)) return is_nan(b);
    return is_nan(a) || scores[a] == scores[b] ? a < b : scores[a] > scores[b];
  };
  std::vector<std::size_t> order(scores.size());
  std::ranges::iota(order, 0);
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(count), comes_first);

  for (const std::size_t index : std::span(order).first(count)) {
    std::string& text = out.emplace_back();
    if constexpr (std::is_integral_v<T>) {
      text = std::format("{}:{}", +scores[index], index);
    } else {
      text = std::format("{:f}:{}", static_cast<double>(scores[index]), index);  // As Triton does.
    }
    if (index < labels.size() && !labels[index].empty()) text.append(":").append(labels[index]);
  }
}

}  // namespace

Result<Tensor> classify(const Tensor& scores, std::uint64_t count, bool batched,
                        std::span<const std::string> labels) {
  if (!is_integer(scores.dtype()) && !is_floating(scores.dtype())) {
    return invalid("classification needs numbers, but it is {}", to_string(scores.dtype()));
  }
  const ShapeView shape = scores.shape();
  const bool by_row = batched && !shape.empty();
  const auto classes = static_cast<std::size_t>(element_count(shape.subspan(by_row ? 1 : 0)));
  const std::size_t kept = std::min<std::uint64_t>(count, classes);

  std::vector<std::string> texts;
  visit_numeric(scores.dtype(), [&]<typename T> {
    for (auto rest = scores.elements<T>(); !rest.empty(); rest = rest.subspan(classes)) {
      append_top_classes(rest.first(classes), kept, labels, texts);
    }
  });
  Shape result = {static_cast<std::int64_t>(kept)};
  if (by_row) result.insert(result.begin(), shape[0]);
  return from_strings(std::move(result), std::vector<std::string_view>(texts.begin(), texts.end()));
}

}  // namespace weir
