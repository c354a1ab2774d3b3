#pragma once

#include <ranges>
#include <span>
#include <string>

#include "weir/server/http/json_tensor.h"
#include "weir/server/http/json_text.h"
#include "weir/tasks/reply.h"

// The parts of replies that several protocols for text and images have.
namespace weir::http {

template <typename Range, typename Append>
void append_array(Range&& items, std::string& out, const Append& append) {
  out += '[';
  for (const auto& item : items) {
    append(item);
    out += ',';
  }
  if (out.back() == ',') out.pop_back();
  out += ']';
}

using FloatRow = std::span<const float>;

inline auto rows_of(const Tensor& values) {
  return values.elements<float>() |
         std::views::chunk(std::max<std::int64_t>(values.shape().back(), 1)) |
         std::views::transform([](auto row) { return FloatRow(row); });
}

void append_floats(FloatRow row, std::string& out);
void append_base64(FloatRow row, std::string& out);
void append_rows(const Tensor& values, std::string& out);

// The `top` best labels of one input, and those of each.
void append_labels(const Scores& scores, std::int64_t input, std::size_t top, std::string& out);
void append_label_lists(const Scores& scores, std::size_t top, std::string& out);

// The positions of a reranker's `top` best texts.
std::vector<std::size_t> best_texts(const Scores& scores, std::size_t top);

}  // namespace weir::http
