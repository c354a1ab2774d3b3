#include "weir/cli/inspect_report.h"

#include <algorithm>
#include <cmath>

#include "weir/base/cpu.h"
#include "weir/base/text.h"
#include "weir/tensor/statistics/distribution.h"
#include "weir/tensor/statistics/summary.h"

namespace weir::cli {
namespace {

Shape position_of(std::int64_t index, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return position;
}

Json histogram_json(const Tensor& array, const Summary::Finite& finite, std::size_t bins) {
  Json edges = Json::array();
  for (std::size_t i = 0; i <= bins; ++i) {
    edges.push_back(
        std::lerp(finite.min, finite.max, static_cast<double>(i) / static_cast<double>(bins)));
  }
  return {{"edges", edges}, {"counts", histogram(array, finite.min, finite.max, bins)}};
}

std::string figure(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  const auto number = value.get<double>();
  const bool whole = std::abs(number) < 1e15 && number == std::trunc(number);
  return whole ? std::format("{:.0f}", number) : std::format("{:.7g}", number);
}

std::string histogram_text(const Json& histogram) {
  constexpr std::int64_t kWidth = 40;
  const auto counts = histogram["counts"].get<std::vector<std::int64_t>>();
  const std::int64_t most = std::ranges::max(counts);
  std::string text = "  histogram\n";
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::string bar(((counts[i] * kWidth) + most - 1) / most, '#');
    text += std::format("    {:>14} to {:<14} {:>10} {}\n", figure(histogram["edges"][i]),
                        figure(histogram["edges"][i + 1]), counts[i], bar);
  }
  return text;
}

}  // namespace

Json inspection(const NamedArray& tensor, const Extras& extras) {
  const Tensor& array = tensor.array;
  const Summary summary = summarize(array, usable_cores());
  const auto& finite = summary.finite;
  Json report;
  if (!tensor.name.empty()) report["name"] = tensor.name;
  report.update({{"dtype", numpy_name(array.dtype())},
                 {"shape", array.shape()},
                 {"min", finite ? Json(finite->min) : Json()},
                 {"max", finite ? Json(finite->max) : Json()},
                 {"mean", finite ? Json(finite->mean) : Json()},
                 {"norm", finite ? Json(finite->norm) : Json()},
                 {"zeros", summary.zeros},
                 {"nan", summary.nan},
                 {"pos_inf", summary.pos_inf},
                 {"neg_inf", summary.neg_inf},
                 {"first_nan", or_null(summary.first_nan)},
                 {"first_inf", or_null(summary.first_inf)}});
  // Finite float64 values can have a norm that no double holds, and null would say there are none.
  if (finite && std::isinf(finite->norm)) report["norm"] = "Infinity";
  if (extras.top) {
    report["top"] = array_of(top_k(array, *extras.top), [&](const Ranked& ranked) {
      return Json{{"value", ranked.value},
                  {"index", ranked.index},
                  {"position", position_of(ranked.index, array.shape())}};
    });
  }
  if (extras.bins) {
    report["histogram"] = finite ? histogram_json(array, *finite, *extras.bins) : Json();
  }
  return report;
}

std::string inspection_text(const Json& inspection) {
  std::string text;
  if (inspection.contains("name")) text = printable(inspection["name"].get<std::string>()) + ": ";
  text += std::format("{} {}\n", inspection["dtype"].get<std::string>(),
                      to_string(inspection["shape"].get<Shape>()));
  for (const char* key : {"format", "min", "max", "mean", "norm", "zeros", "nan", "pos_inf",
                          "neg_inf", "first_nan", "first_inf"}) {
    const Json value = inspection.value(key, Json());
    if (!value.is_null()) text += std::format("  {:10} {}\n", key, figure(value));
  }
  if (inspection.contains("top")) {
    text += "  top\n";
    for (const Json& ranked : inspection["top"]) {
      text += std::format("    {:>14} at {}\n", figure(ranked["value"]),
                          to_string(ranked["position"].get<Shape>()));
    }
  }
  const Json histogram = inspection.value("histogram", Json());
  return histogram.is_null() ? text : text + histogram_text(histogram);
}

}  // namespace weir::cli
