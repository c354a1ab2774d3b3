#include "weir/probe/viewer/describe.h"

#include <chrono>
#include <map>

#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/probe/compare/capture.h"
#include "weir/probe/compare/report.h"
#include "weir/tensor/decode.h"
#include "weir/tensor/statistics/distribution.h"
#include "weir/tensor/statistics/summary.h"

namespace weir::viewer {
namespace {

// Null for what has no capture.json, such as msprobe's dumps.
Json capture_of(const std::filesystem::path& execution) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  const auto whole =
      read_file(execution / compare::kCaptureFile, kMaxBytes).and_then([](const std::string& text) {
        return parse_json(text, 8);
      });
  if (!whole || !whole->is_object()) return nullptr;
  Json brief;
  for (const char* key : {"model", "execution", "cause", "operators", "first_nan", "first_inf"}) {
    brief[key] = whole->value(key, Json());
  }
  brief["requests"] = array_of(whole->value("requests", Json::array()), [](const Json& request) {
    return request.is_object() ? request.value("id", Json()) : Json();
  });
  return brief;
}

Json slot_json(const compare::Slot& slot) {
  const compare::Figures& figures = slot.figures;
  return {{"key", key_of(slot)},
          {"name", slot.name},
          {"dtype", slot.dtype ? Json(numpy_name(*slot.dtype)) : Json()},
          {"shape", slot.shape},
          {"constant", slot.constant},
          {"stored", !slot.file.empty() || slot.array},
          {"nan", or_null(figures.nan)},
          {"pos_inf", or_null(figures.pos_inf)},
          {"neg_inf", or_null(figures.neg_inf)},
          {"min", or_null(figures.min)},
          {"max", or_null(figures.max)},
          {"mean", or_null(figures.mean)},
          {"norm", or_null(figures.norm)}};
}

Json node_json(const compare::Node& node) {
  Json json = {{"id", node.id},         {"name", node.name},       {"type", node.type},
               {"kernel", node.kernel}, {"inputs", Json::array()}, {"outputs", Json::array()}};
  for (const compare::Slot& slot : node.slots) {
    json[slot.output ? "outputs" : "inputs"].push_back(slot_json(slot));
  }
  return json;
}

Json finite_json(const Tensor& array, const Summary::Finite& finite) {
  std::int64_t argmin = -1;
  std::int64_t argmax = -1;
  for_each_value(array, [&](std::int64_t index, double value) {
    if (argmin < 0 && value == finite.min) argmin = index;
    if (argmax < 0 && value == finite.max) argmax = index;
  });
  return {{"min", finite.min},
          {"max", finite.max},
          {"mean", finite.mean},
          {"norm", finite.norm},
          {"argmin", argmin},
          {"argmax", argmax},
          {"histogram", histogram(array, finite.min, finite.max, kHistogramBins)}};
}

}  // namespace

std::string list_json(std::span<const Dumps::Entry> entries) {
  Json listed = Json::array();
  std::map<std::string, std::size_t> of_root;
  for (const auto& [name, path, written] : entries) {
    if (++of_root[name.substr(0, name.find('/'))] > kMaxListed) continue;
    const auto since = std::chrono::file_clock::to_sys(written).time_since_epoch();
    listed.push_back({{"name", name},
                      {"path", path.string()},
                      {"written", std::chrono::duration<double>(since).count()},
                      {"capture", capture_of(path)}});
  }
  return dump({{"total", entries.size()}, {"dumps", listed}});
}

std::string operators_json(const Dump& dump) {
  return weir::dump({{"path", dump.path.string()},
                     {"capture", capture_of(dump.path)},
                     {"pytorch", dump.execution.pytorch},
                     {"problems", dump.execution.problems},
                     {"operators", array_of(dump.execution.nodes, node_json)}});
}

Result<std::string> difference_json(const Dump& a, const Dump& b) {
  for (const Dump* each : {&a, &b}) {
    if (each->strays) return invalid("{} names files outside itself", each->path.string());
  }
  return compare::compare_paths(a.path, b.path, {}).transform(compare::as_json);
}

std::string figures_json(const Tensor& array) {
  const Summary summary = summarize(array);
  return dump({{"dtype", numpy_name(array.dtype())},
               {"shape", array.shape()},
               {"zeros", summary.zeros},
               {"nan", summary.nan},
               {"pos_inf", summary.pos_inf},
               {"neg_inf", summary.neg_inf},
               {"first_nan", or_null(summary.first_nan)},
               {"first_inf", or_null(summary.first_inf)},
               {"finite", summary.finite ? finite_json(array, *summary.finite) : Json()}});
}

}  // namespace weir::viewer
