#include "weir/server/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "weir/base/memory/budget.h"
#include "weir/server/status_counts.h"

namespace weir {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using MetricLabels = std::vector<ClientMetric::Label>;

// Gathers samples under their families, which the format wants each in one piece.
class Exposition {
 public:
  // Samples get these until the next call.
  void label(MetricLabels labels) { labels_ = std::move(labels); }

  void counter(std::string_view name, std::string_view help, auto value) {
    add(name, help, MetricType::Counter).counter.value = static_cast<double>(value);
  }

  void microseconds(std::string_view name, std::string_view help, const TimeTotal& total) {
    counter(name, help, total.total / std::chrono::microseconds(1));
  }

  void gauge(std::string_view name, std::string_view help, auto value) {
    add(name, help, MetricType::Gauge).gauge.value = static_cast<double>(value);
  }

  void histogram(std::string_view name, std::string_view help, const Latencies& latencies,
                 Duration total) {
    ClientMetric::Histogram& made = add(name, help, MetricType::Histogram).histogram;
    made.sample_sum = to_seconds(total);
    for (std::size_t i = 0; i < latencies.counts.size(); ++i) {
      made.sample_count += latencies.counts[i];
      made.bucket.emplace_back(made.sample_count, i < Latencies::kBoundSeconds.size()
                                                      ? Latencies::kBoundSeconds[i]
                                                      : std::numeric_limits<double>::infinity());
    }
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  ClientMetric& add(std::string_view name, std::string_view help, MetricType type) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      family = families_.insert(family, {std::string(name), std::string(help), type});
    }
    return family->metric.emplace_back(labels_);
  }

  MetricLabels labels_;
  std::vector<prometheus::MetricFamily> families_;
};

void expose_as_triton(const ModelReport& model, Exposition& out) {
  const BatchStatistics served = model.batches();
  out.counter("nv_inference_request_success", "Requests answered", model.requests.succeeded.count);
  out.counter("nv_inference_request_failure", "Requests refused or failed",
              model.requests.failed.count);
  out.counter("nv_inference_count", "Samples answered", model.requests.samples);
  out.counter("nv_inference_exec_count", "Batches run", served.executions);
  out.microseconds("nv_inference_request_duration_us", "Time from admission to the answer",
                   model.requests.succeeded);
  out.microseconds("nv_inference_queue_duration_us", "Time in the queue", served.queued);
  out.microseconds("nv_inference_compute_input_duration_us", "Time gathering inputs",
                   served.compute.gather);
  out.microseconds("nv_inference_compute_infer_duration_us", "Time in the runtime",
                   served.compute.run);
  out.microseconds("nv_inference_compute_output_duration_us", "Time dividing outputs",
                   served.compute.scatter);
  out.gauge("nv_inference_pending_request_count", "Requests that wait", model.waiting());
}

void expose_model(const ModelReport& model, Exposition& out) {
  const MetricLabels labels = {{"model", model.view->name},
                               {"version", std::to_string(model.view->version)}};
  const auto with = [&](std::string name, std::string_view value) {
    MetricLabels more = labels;
    more.emplace_back(std::move(name), std::string(value));
    return more;
  };
  out.label(labels);
  expose_as_triton(model, out);
  out.histogram("weir_request_duration_seconds", "Time from admission to the answer",
                model.requests.latency, model.requests.succeeded.total);
  if (model.sequences) {
    out.gauge("weir_open_sequences", "Sequences that are open", model.sequences->open);
  }
  if (!model.batching && !model.script) return;
  out.gauge("weir_queue_depth", "Requests that wait", model.waiting());
  out.counter("weir_runner_restarts_total", "Times that it was loaded into a new runner",
              model.batching ? model.batching->health.restarts : model.script->restarts);
  if (!model.batching) return;

  const BatchingReport& own = *model.batching;
  const BatchStatistics& served = own.traffic.statistics;
  out.gauge("weir_queue_limit", "The most requests that may wait", own.facts.max_queue);
  out.gauge("weir_running_batches", "Batches that are running", own.traffic.running);
  out.counter("weir_batch_elements_total", "Input elements run", served.elements);
  out.counter("weir_padding_elements_total", "Input elements run that were padding",
              served.padding_elements);
  out.counter("weir_audit_checked_total", "Answers audited", own.findings.checked);
  out.counter("weir_audit_mismatched_total", "Answers that batching changed",
              own.findings.mismatched);
  if (const auto& live = own.live_precision; live.texts > 0) {
    out.counter("weir_audit_cosine_texts_total", "Texts compared with FP32", live.texts);
    out.gauge("weir_audit_cosine_mean", "Their mean cosine to it", live.mean_cosine());
    out.gauge("weir_audit_cosine_least", "Their least", live.least_cosine);
  }
  for (const auto& [use, bytes] : {std::pair("weights", own.facts.weight_bytes),
                                   std::pair("requests", own.traffic.request_bytes)}) {
    out.label(with("use", use));
    out.gauge("weir_model_memory_bytes", "The part of the budget that a model holds", bytes);
  }
  out.label(with("mode", to_string(own.findings.verdict.mode)));
  out.gauge("weir_batching_mode", "1 for the mode in force", 1);
  for (const Lookups& lookups : own.lookups) {
    out.label(with("table", lookups.table));
    out.counter("weir_lookup_keys_total", "Keys that a model looked up", lookups.keys);
    out.counter("weir_lookup_misses_total", "Keys looked up that had no row", lookups.misses);
  }
}

void expose_table(const tables::Table& table, Exposition& out) {
  const tables::Counters counters = table.counters();
  out.label({{"table", table.name()}});
  out.gauge("weir_table_rows", "Rows in this process's memory", counters.resident.rows);
  out.gauge("weir_table_bytes", "Memory that they take", counters.resident.bytes);
  out.counter("weir_table_pulls_total", "Pulls", counters.pulls);
  out.counter("weir_table_pulled_keys_total", "Keys pulled", counters.pulled_keys);
  out.counter("weir_table_misses_total", "Keys pulled that had no row", counters.misses);
  out.counter("weir_table_pushes_total", "Pushes", counters.pushes);
  out.counter("weir_table_pushed_keys_total", "Keys pushed", counters.pushed_keys);
}

void expose_server(const Service& service, Exposition& out) {
  out.gauge("weir_ready", "1 while the server is ready", service.ready());
  out.gauge("weir_memory_limit_bytes", "The budget", memory::limit());
  for (const auto [use, name] : std::views::enumerate(memory::kUseNames)) {
    out.label({{"use", std::string(name)}});
    out.gauge("weir_memory_bytes", "The part of the budget that is in use",
              memory::used(static_cast<memory::Use>(use)));
  }
  for (const auto& [key, count] : status_counts()) {
    const auto& [transport, route, status] = key;
    out.label({{"transport", transport}, {"route", route}, {"status", std::to_string(status)}});
    out.counter("weir_responses_total", "Requests that have ended", count);
  }
}

void expose_loads(const LoadCounts& counts, Exposition& out) {
  out.counter("weir_model_loads_total", "Loads that succeeded", counts.loads);
  out.counter("weir_model_failed_reloads_total", "Loads that left the old version serving",
              counts.failed_reloads);
  out.counter("weir_model_evictions_total", "Times that it was unloaded to make room",
              counts.evictions);
}

}  // namespace

std::string metrics_text(Service& service) {
  Exposition out;
  expose_server(service, out);
  for (const auto& [model, counts] : service.load_counts()) {
    out.label({{"model", model}});
    expose_loads(counts, out);
  }
  for (const IndexEntry& entry : service.index(false)) {
    out.label(
        {{"model", entry.name}, {"version", entry.version ? std::to_string(*entry.version) : ""}});
    const bool awaits_demand = !entry.version && service.ready({entry.name}).has_value();
    out.gauge("weir_model_ready", "0 for a model that is not served",
              entry.state == IndexEntry::State::ready || awaits_demand);
  }
  for (const ModelReport& model : service.reports()) expose_model(model, out);
  for (const auto& table : service.tables().opened()) expose_table(*table, out);
  return out.text();
}

}  // namespace weir
