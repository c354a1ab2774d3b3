#include "weir/server/http/task_json.h"

#include <boost/beast/core/detail/base64.hpp>

#include "weir/tasks/text/vectors.h"

namespace weir::http {

void append_floats(FloatRow row, std::string& out) {
  append_array(row, out, [&](float value) { append_float(value, out); });
}

void append_base64(FloatRow row, std::string& out) {
  namespace base64 = boost::beast::detail::base64;
  const std::size_t start = out.size() + 1;
  out.append(base64::encoded_size(row.size_bytes()) + 2, '"');
  base64::encode(&out[start], row.data(), row.size_bytes());
}

void append_rows(const Tensor& values, std::string& out) {
  append_array(rows_of(values), out, [&](FloatRow row) { append_floats(row, out); });
}

void append_labels(const Scores& scores, std::int64_t input, std::size_t top, std::string& out) {
  const FloatRow values = rows_of(scores.values)[input];
  std::vector<std::size_t> best = ranking(rows_of(scores.logits)[input]);
  best.resize(std::min(best.size(), top));
  append_array(best, out, [&](std::size_t index) {
    append_float(values[index], out.append(R"({"score":)"));
    append_json_string((*scores.labels)[index], out.append(R"(,"label":)"));
    out += '}';
  });
}

void append_label_lists(const Scores& scores, std::size_t top, std::string& out) {
  append_array(std::views::iota(std::int64_t{0}, scores.values.shape().front()), out,
               [&](std::int64_t input) { append_labels(scores, input, top, out); });
}

std::vector<std::size_t> best_texts(const Scores& scores, std::size_t top) {
  std::vector<std::size_t> best = ranking(scores.logits.elements<float>());
  best.resize(std::min(best.size(), top));
  return best;
}

}  // namespace weir::http
