#include "weir/server/report_json.h"

#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/server/service.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_processor.h"

namespace weir {
namespace {

Json total_json(const TimeTotal& counted) {
  return {{"count", counted.count}, {"ns", std::chrono::nanoseconds(counted.total).count()}};
}

void add_compute(Json& object, const ComputeTimes& compute) {
  object["compute_input"] = total_json(compute.gather);
  object["compute_infer"] = total_json(compute.run);
  object["compute_output"] = total_json(compute.scatter);
}

Json model_statistics(const ModelReport& model) {
  const BatchStatistics statistics = model.batches();
  Json requests = {{"success", total_json(model.requests.succeeded)},
                   {"fail", total_json(model.requests.failed)},
                   {"queue", total_json(statistics.queued)}};
  add_compute(requests, statistics.compute);
  // Weir has no cache, but Triton's clients read these without asking whether they are there.
  requests["cache_hit"] = requests["cache_miss"] = total_json({});
  const auto last = model.requests.last_request.value_or({}).time_since_epoch();
  return {{"name", model.view->name},
          {"version", std::to_string(model.view->version)},
          {"last_inference", std::chrono::duration_cast<std::chrono::milliseconds>(last).count()},
          {"inference_count", model.requests.samples},
          {"execution_count", statistics.executions},
          {"inference_stats", requests},
          {"batch_stats", array_of(statistics.batches, [](const auto& entry) {
             Json batch = {{"batch_size", entry.first}};
             add_compute(batch, entry.second);
             return batch;
           })}};
}

Json tensor_batching(const Layout& layout, const BatchingReport& model, const char* padded_key) {
  Json tensor = {{"name", layout.spec.name},
                 {"datatype", to_string(layout.spec.dtype)},
                 {"shape", layout.spec.shape()},
                 {"kind", to_string(layout.kind)}};
  if (layout.kind == Kind::offsets) tensor["form"] = to_string(layout.form);
  if (layout.kind != Kind::dense) return tensor;
  tensor["batch_axis"] = layout.batch_axis;
  tensor[padded_key] = model.padded_axes(layout);
  return tensor;
}

Json describe_precision(const PrecisionReport& report) {
  const auto layer = [](const auto& raised) {
    return Json{{"layer", raised.first}, {"precision", to_string(raised.second)}};
  };
  return {{"name", to_string(report.precision)}, {"arithmetic", report.arithmetic},
          {"mean_cosine", report.mean_cosine},   {"least_cosine", report.least_cosine},
          {"weight_bytes", report.weight_bytes}, {"raised", array_of(report.raised, layer)}};
}

Json port_json(const Port& port) {
  return {{"name", port.name}, {"datatype", to_string(port.dtype)}, {"shape", port.shape}};
}

Json batching(const ModelReport& model) {
  const ModelView& view = *model.view;
  Json all = {{"name", view.name},
              {"version", std::to_string(view.version)},
              {"platform", view.platform},
              {"batching", model.mode()},
              {"reason", model.reason()},
              {"node", nullptr},
              {"precision", nullptr},
              {"inputs", array_of(view.inputs, port_json)},
              {"outputs", array_of(view.outputs, port_json)}};
  if (!model.batching) return all;
  const BatchingReport& own = *model.batching;
  all["node"] = or_null(own.findings.verdict.node);
  all["precision"] = or_null(own.facts.precision.transform(describe_precision));
  all["inputs"] = array_of(own.facts.contract.inputs, [&](const InputLayout& input) {
    Json tensor = tensor_batching(input, own, "padded_axes");
    tensor["meaning"] = to_string(input.meaning);
    return tensor;
  });
  all["outputs"] = array_of(own.facts.contract.outputs, [&](const Layout& output) {
    return tensor_batching(output, own, "trimmed_axes");
  });
  return all;
}

Json classes_json(const char* kind, const Labels& labels) {
  Json both = {{"id2label", Json::object()}, {"label2id", Json::object()}};
  // Not by key, which an ordered object finds by a search.
  auto& by_id = both["id2label"].get_ref<Json::object_t&>();
  std::map<std::string, std::size_t> by_label;
  for (std::size_t i = 0; i < labels.names.size(); ++i) {
    by_id.emplace_back(std::to_string(i), labels[i]);
    by_label[labels[i]] = i;
  }
  for (const auto& [label, id] : by_label) {
    both["label2id"].get_ref<Json::object_t&>().emplace_back(label, id);
  }
  return {{kind, both}};
}

Json embedding_json(const HeadConfig& head, bool pools) {
  const auto name = [](Pooling pooling) { return to_string(pooling); };
  return {{"embedding", {{"pooling", pools ? comma_list(head.pooling, name) : "model"}}}};
}

Json text_model_type(const TextProcessor& text) {
  if (!text.wiring()) return nullptr;
  if (text.suits(Task::embed)) {
    return embedding_json(text.config(),
                          text.wiring()->yield == Yield::token_vectors || text.config().splade);
  }
  return classes_json(text.suits(Task::rerank) ? "reranker" : "classifier", text.config().labels);
}

std::string text_dtype(const TextProcessor& text) {
  const DType dtype = text.wiring() ? text.wiring()->output.dtype : DType::fp32;
  return std::format("{}float{}", dtype == DType::bf16 ? "b" : "", 8 * element_size(dtype));
}

}  // namespace

std::string server_metadata_json() {
  return dump({{"name", "weir"}, {"version", version()}, {"extensions", kExtensions}});
}

std::string model_metadata_json(const ModelView& model) {
  const auto text = [](std::int64_t version) { return std::to_string(version); };
  return dump({{"name", model.name},
               {"versions", array_of(model.versions, text)},
               {"platform", model.platform},
               {"inputs", array_of(model.inputs, port_json)},
               {"outputs", array_of(model.outputs, port_json)}});
}

std::string index_json(std::span<const IndexEntry> entries) {
  return dump(array_of(entries, [](const IndexEntry& entry) {
    Json line = {{"name", entry.name}};
    if (entry.version) line["version"] = std::to_string(*entry.version);
    line["state"] = to_string(entry.state);
    if (!entry.reason.empty()) line["reason"] = entry.reason;
    return line;
  }));
}

std::string statistics_json(std::span<const ModelReport> models) {
  return dump({{"model_stats", array_of(models, model_statistics)}});
}

Result<std::string> task_info_json(const ModelReport& model, std::size_t max_texts) {
  if (!(model.text || model.images) || !model.batching) {
    return invalid("model {} takes no text", quote(model.view->name));
  }
  const ModelFacts& facts = model.batching->facts;
  const ModelId& id = *model.view;
  const bool from_hub = !id.repository.empty();
  Json info = {{"model_id", from_hub ? id.repository : id.name},
               {"model_sha", from_hub ? Json(id.commit) : Json()},
               {"model_dtype", "float32"},
               {"served_model_name", id.name},
               {"max_concurrent_requests", facts.max_queue},
               {"max_input_length", 0},
               {"max_batch_tokens", facts.policy.max_elements},
               {"max_batch_requests", facts.policy.max_samples},
               {"max_client_batch_size", model.text ? max_texts : ImageProcessor::kMaxImages},
               {"auto_truncate", false},
               {"tokenization_workers", preparing_threads()},
               {"version", version()},
               {"sha", nullptr},
               {"docker_label", nullptr},
               {"model_version", std::to_string(id.version)}};
  if (model.images) {
    const ImageProcessor& images = **model.images;
    const HeadConfig& head = images.head();
    info.update(
        {{"model_type", images.usual_task() == Task::embed
                            ? embedding_json(head, images.suits(Task::embed_tokens).has_value())
                            : classes_json("classifier", head.labels)},
         {"task", to_string(images.usual_task())},
         {"images", images.preprocessing().text()}});
  }
  if (model.text) {
    const TextProcessor& text = **model.text;
    info.update({{"model_dtype", text_dtype(text)},
                 {"model_type", text_model_type(text)},
                 {"task", to_string(text.usual_task())},
                 {"max_input_length", text.config().max_length},
                 {"auto_truncate", text.config().truncate},
                 {"normalize", text.config().normalize},
                 {"prompts", text.config().prompts},
                 {"assumed", text.assumed()}});
  }
  return dump(info);
}

std::string task_models_json(std::span<const std::string> names) {
  const auto model = [](const std::string& name) {
    return Json{{"id", name}, {"object", "model"}, {"created", 0}, {"owned_by", "weir"}};
  };
  return dump({{"object", "list"}, {"data", array_of(names, model)}});
}

std::string check_json(const ModelReport& model) { return dump(batching(model), 2); }

std::string refusal_json(std::string_view model, const Error& error) {
  return dump({{"name", model}, {"batching", nullptr}, {"error", error.message}}, 2);
}

std::string status_json(const ModelReport& report) {
  Json status = batching(report);
  if (const auto& sequences = report.sequences) {
    status["sequences"] = {{"open", sequences->open}, {"limit", sequences->limit}};
  }
  if (report.script) {
    status["queued"] = report.waiting();
    status["executions"] = report.script->statistics.executions;
  }
  if (!report.batching) return dump(status);
  const BatchingReport& model = *report.batching;
  const ModelFacts& facts = model.facts;
  const BatchStatistics& statistics = model.traffic.statistics;
  const Cost& cost = model.traffic.cost;
  status["limits"] = {{"max_batch", facts.policy.max_samples},
                      {"max_elements", model.traffic.budget},
                      {"max_queue", facts.max_queue},
                      {"workers", facts.parallelism.workers},
                      {"threads", facts.parallelism.threads}};
  status["devices"] =
      array_of(facts.parallelism.devices, [](Device device) { return to_string(device); });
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
  if (const auto& live = model.live_precision; live.texts > 0) {
    status["audit"]["precision"] = {{"texts", live.texts},
                                    {"mean_cosine", live.mean_cosine()},
                                    {"least_cosine", live.least_cosine}};
  }
  status["lookups"] = array_of(model.lookups, [](const Lookups& lookups) {
    return Json{{"table", lookups.table},
                {"keys", lookups.keys},
                {"distinct", lookups.distinct},
                {"misses", lookups.misses}};
  });
  return dump(status);
}

}  // namespace weir
