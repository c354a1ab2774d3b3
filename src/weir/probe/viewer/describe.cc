#include "weir/probe/viewer/describe.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "weir/base/json.h"
#include "weir/probe/compare/report.h"
#include "weir/probe/viewer/findings.h"
#include "weir/tensor/decode.h"
#include "weir/tensor/statistics/distribution.h"
#include "weir/tensor/statistics/summary.h"

namespace weir::viewer {
namespace {

Json slot_json(const compare::Slot& slot) {
  const compare::Figures& figures = slot.figures;
  return {{"key", slot.key()},
          {"name", slot.name},
          {"dtype", slot.dtype ? Json(numpy_name(*slot.dtype)) : Json()},
          {"shape", slot.shape},
          {"constant", slot.constant},
          {"stored", slot.load != nullptr},
          {"uncut", slot.uncut},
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

std::string list_json(std::vector<Dumps::Entry> entries,
                      const std::optional<std::string>& request) {
  std::erase_if(entries, [&](const Dumps::Entry& entry) {
    return request && !std::ranges::contains(capture_brief(entry.path)["requests"], Json(*request));
  });
  Json listed = Json::array();
  std::map<std::string, std::size_t> of_root;
  for (const auto& [name, path, written] : entries) {
    if (++of_root[name.substr(0, name.find('/'))] > kMaxListed) continue;
    const auto since = std::chrono::file_clock::to_sys(written).time_since_epoch();
    listed.push_back({{"name", name},
                      {"path", path.string()},
                      {"written", std::chrono::duration<double>(since).count()},
                      {"capture", capture_brief(path)}});
  }
  return dump({{"total", entries.size()}, {"dumps", listed}});
}

std::string operators_json(const Dump& dump) {
  Json capture = capture_brief(dump.path);
  if (const auto& failure = dump.execution.failure) {
    capture["failure"] = {{"message", failure->message}, {"node", or_null(failure->node)}};
  }
  return weir::dump({{"path", dump.path.string()},
                     {"capture", capture},
                     {"request", or_null(dump.request)},
                     {"findings", findings_of(dump)},
                     {"pytorch", dump.execution.pytorch},
                     {"problems", dump.execution.problems},
                     {"operators", array_of(dump.execution.nodes, node_json)}});
}

Result<std::string> difference_json(const Dump& a, const Dump& b) {
  for (const Dump* each : {&a, &b}) {
    if (each->execution.strays) {
      return invalid("{} names files outside itself", each->path.string());
    }
  }
  const std::string name = a.batches.empty() ? "" : a.batches.front().filename();
  return compare::as_json(compare::compare_executions(name, a.execution, b.execution));
}

Result<std::string> start_json(const Dumps& dumps) {
  const auto in_a = dumps.latest_run(0);
  const auto in_b = dumps.latest_run(1);
  if (in_a.empty()) return fail(Code::not_found, "there is no dump");
  std::size_t chosen = 0;
  for (std::size_t i = 0; in_a.size() > 1 && i < std::min(in_a.size(), in_b.size()); ++i) {
    WEIR_LET(const auto a, dumps.open(in_a[i].name));
    WEIR_LET(const auto b, dumps.open(in_b[i].name));
    if (compare::compare_executions("", a->execution, b->execution).equal) continue;
    chosen = i;
    break;
  }
  return dump({{"a", in_a[chosen].name}, {"b", in_b.empty() ? Json() : Json(in_b[chosen].name)}});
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
