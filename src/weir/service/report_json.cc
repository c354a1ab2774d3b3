#include "weir/service/report_json.h"

#include <nlohmann/json.hpp>

#include "weir/service/service.h"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

// Names come from files, and need not be UTF-8.
std::string dump(const Json& document, int indent = -1) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <typename Range, typename Describe>
Json array_of(const Range& items, Describe describe) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(describe(item));
  return array;
}

Json tensor_metadata(const Layout& layout) {
  return {{"name", layout.spec.name},
          {"datatype", to_string(layout.spec.dtype)},
          {"shape", layout.spec.shape()}};
}

Json tally(const Tally& counted) {
  return {{"count", counted.count}, {"ns", std::chrono::nanoseconds(counted.total).count()}};
}

void add_compute(Json& object, const ComputeTally& compute) {
  object["compute_input"] = tally(compute.gather);
  object["compute_infer"] = tally(compute.run);
  object["compute_output"] = tally(compute.scatter);
}

Json model_statistics(const ModelReport& model) {
  const Statistics& statistics = model.traffic.statistics;
  Json requests = {{"success", tally(statistics.succeeded)},
                   {"fail", tally(statistics.failed)},
                   {"queue", tally(statistics.queued)}};
  add_compute(requests, statistics.compute);
  // Weir has no cache, but Triton's clients read these without asking whether they are there.
  requests["cache_hit"] = requests["cache_miss"] = tally({});
  const auto last = statistics.last_request.value_or({}).time_since_epoch();
  return {{"name", model.facts.id.name},
          {"version", std::to_string(model.facts.id.version)},
          {"last_inference", std::chrono::duration_cast<std::chrono::milliseconds>(last).count()},
          {"inference_count", statistics.samples},
          {"execution_count", statistics.executions},
          {"inference_stats", requests},
          {"batch_stats", array_of(statistics.batches, [](const auto& entry) {
             Json batch = {{"batch_size", entry.first}};
             add_compute(batch, entry.second);
             return batch;
           })}};
}

Json tensor_batching(const Layout& layout, const ModelReport& model, const char* padded_key) {
  Json tensor = tensor_metadata(layout);
  tensor["kind"] = to_string(layout.kind);
  if (layout.kind == Kind::offsets) tensor["form"] = to_string(layout.form);
  if (layout.kind != Kind::dense) return tensor;
  tensor["batch_axis"] = layout.batch_axis;
  tensor[padded_key] = model.padded_axes(layout);
  return tensor;
}

Json batching(const ModelReport& model) {
  const Verdict& verdict = model.findings.verdict;
  const Contract& contract = model.facts.contract;
  return {{"name", model.facts.id.name},
          {"version", std::to_string(model.facts.id.version)},
          {"batching", to_string(verdict.mode)},
          {"reason", verdict.reason},
          {"node", verdict.node ? Json(*verdict.node) : Json()},
          {"inputs", array_of(contract.inputs,
                              [&](const InputLayout& input) {
                                Json tensor = tensor_batching(input, model, "padded_axes");
                                tensor["meaning"] = to_string(input.meaning);
                                return tensor;
                              })},
          {"outputs", array_of(contract.outputs, [&](const Layout& output) {
             return tensor_batching(output, model, "trimmed_axes");
           })}};
}

}  // namespace

std::string server_metadata_json() {
  return dump({{"name", "weir"},
               {"version", version()},
               {"extensions", {"binary_tensor_data", "schedule_policy", "statistics"}}});
}

std::string model_metadata_json(const ModelReport& model) {
  return dump({{"name", model.facts.id.name},
               {"versions", {std::to_string(model.facts.id.version)}},
               {"platform", model.facts.platform},
               {"inputs", array_of(model.facts.contract.inputs, tensor_metadata)},
               {"outputs", array_of(model.facts.contract.outputs, tensor_metadata)}});
}

std::string statistics_json(std::span<const ModelReport> models) {
  return dump({{"model_stats", array_of(models, model_statistics)}});
}

std::string check_json(const ModelReport& model) { return dump(batching(model), 2); }

std::string status_json(const ModelReport& model) {
  const ModelFacts& facts = model.facts;
  const Statistics& statistics = model.traffic.statistics;
  const Cost& cost = model.traffic.cost;
  Json status = batching(model);
  status["limits"] = {{"max_batch", facts.policy.max_samples},
                      {"max_elements", facts.policy.max_elements},
                      {"max_queue", facts.max_queue},
                      {"workers", facts.parallelism.workers},
                      {"threads", facts.parallelism.threads}};
  status["queued"] = model.traffic.waiting;
  status["running"] = model.traffic.running;
  status["executions"] = statistics.executions;
  status["padded_executions"] = statistics.padded_executions;
  status["largest_batch"] = {{"samples", statistics.largest_batch.samples},
                             {"elements", statistics.largest_batch.elements()}};
  status["cost_seconds"] = {
      {"overhead", cost.overhead}, {"linear", cost.linear}, {"quadratic", cost.quadratic}};
  status["audit"] = {{"checked", model.findings.checked},
                     {"mismatched", model.findings.mismatched}};
  return dump(status);
}

}  // namespace weir
