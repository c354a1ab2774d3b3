#include "weir/server/console_json.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/model/timeline.h"
#include "weir/repository/labels.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_processor.h"

namespace weir {
namespace {

Json text_task_of(const ModelReport& model) {
  if (!model.text) return nullptr;
  const Task task = (*model.text)->usual_task();
  return task == Task::tokenize ? Json() : Json(to_string(task));
}

Json serving_json(const ModelReport& model) {
  const BatchStatistics statistics = model.batches();
  const std::chrono::duration<double> loaded = model.view->loaded.time_since_epoch();
  return {{"platform", model.view->platform},
          {"loaded", loaded.count()},
          {"batching", model.mode()},
          {"text", text_task_of(model)},
          {"images", model.images ? Json(to_string((*model.images)->usual_task())) : Json()},
          {"queued", model.waiting()},
          {"succeeded", model.requests.succeeded.count},
          {"failed", model.requests.failed.count},
          {"samples", model.requests.samples},
          {"executions", statistics.executions},
          {"request_seconds", to_seconds(model.requests.succeeded.total)},
          {"queue_seconds", to_seconds(statistics.queued.total)}};
}

// Unused lengths are 0.
Json lengths_json(const Lengths& lengths) {
  return array_of(std::ranges::to<std::vector>(lengths | std::views::take_while(std::identity())),
                  std::identity());
}

Json timeline_batch_json(const Timeline::Batch& batch, Time now) {
  const auto slice_json = [&](const Timeline::SliceRecord& record) {
    return Json{{"request", record.request},
                {"id", record.name.empty() ? std::format("#{}", record.request) : record.name},
                {"begin", record.begin},
                {"end", record.end},
                {"request_samples", record.request_samples},
                {"lengths", lengths_json(record.lengths)},
                {"elapsed_seconds", to_seconds(batch.end - record.arrival)}};
  };
  const auto& [gather, run, scatter] = batch.timing;
  return {{"number", batch.number},
          {"age_seconds", to_seconds(now - batch.end)},
          {"run_seconds", to_seconds(gather + run + scatter)},
          {"samples", batch.geometry.samples},
          {"real_samples", batch.geometry.real_samples},
          {"lengths", lengths_json(batch.geometry.lengths)},
          {"elements", batch.geometry.elements()},
          {"real_elements", batch.geometry.real_elements},
          {"parts", array_of(batch.slices, slice_json)}};
}

Json graph_node_json(const Graph& graph, const Node& node, std::string id) {
  const auto tensor_json = [&](const std::string& name) {
    const ValueFacts& facts = graph.facts(name);
    return Json{{"name", name},
                {"dtype", facts.dtype ? Json(to_string(*facts.dtype)) : Json()},
                {"constant", facts.constant}};
  };
  return {{"id", std::move(id)},
          {"name", node.label()},
          {"type", node.op_type},
          {"inputs", array_of(node.inputs, tensor_json)},
          {"outputs", array_of(node.outputs, tensor_json)}};
}

}  // namespace

Result<std::string> labels_json(const ModelView& model) {
  const bool declared =
      std::ranges::any_of(model.outputs, [](const Port& port) { return !port.labels.empty(); });
  WEIR_LET(const std::vector<std::string> beside, labels_beside(declared ? "" : model.file));
  Json labels = Json::object();
  for (const Port& output : model.outputs) {
    // Those beside the model are not tied to an output, so they must fit it.
    const bool fits = !output.shape.empty() && output.shape.back() == std::ssize(beside);
    const std::vector<std::string>& own = !declared && fits ? beside : output.labels;
    if (!own.empty()) labels[output.name] = own;
  }
  return dump({{"labels", labels}});
}

Result<std::string> timeline_json(const Service& service, const ModelName& model) {
  WEIR_LET(const auto served, service.find(model));
  WEIR_LET(const auto batches, served->timeline().transform(&Timeline::latest));
  return dump({{"batches", array_of(batches, std::bind_back(timeline_batch_json, Clock::now()))}});
}

std::string model_list_json(const Service& service) {
  return dump({{"models", array_of(service.index(false), [&](const IndexEntry& entry) {
                  const auto report = service.report({entry.name, entry.version});
                  return Json{{"name", entry.name},
                              {"version", or_null(entry.version)},
                              {"state", to_string(entry.state)},
                              {"reason", entry.reason},
                              {"serving", report ? serving_json(*report) : Json()}};
                })}});
}

Result<std::string> graph_json(const Service& service, const ModelName& model) {
  WEIR_LET(const auto served, service.find(model));
  WEIR_LET(const Graph graph, served->graph());
  // Other backends describe a translation, whose nodes are not those of their captures.
  const std::string& platform = served->view().platform;
  if (!platform.starts_with("onnxruntime") && platform != "weir_encoder") {
    return fail(Code::unsupported, "the backend does not show its graphs");
  }
  Json operators = Json::array();
  for (const Node& node : graph.nodes) {
    // As in a dump, the id of what is inside an If or a Loop starts with that operator's.
    const std::string outer =
        node.parent ? operators.at(*node.parent)["id"].get<std::string>() + "_0_" : "";
    operators.push_back(graph_node_json(graph, node, outer + std::to_string(operators.size())));
  }
  return dump({{"operators", operators}});
}

}  // namespace weir
