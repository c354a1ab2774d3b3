#include "weir/server/tracing/otlp.h"

#include <opentelemetry/exporters/otlp/otlp_grpc_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/sdk/common/global_log_handler.h>
#include <opentelemetry/sdk/trace/batch_span_processor_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>
#include <opentelemetry/sdk/trace/samplers/parent_factory.h>
#include <opentelemetry/sdk/trace/samplers/trace_id_ratio_factory.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/server/request_record.h"
#include "weir/server/service.h"
#include "weir/server/tracing/span.h"

namespace weir {
namespace {

namespace otlp = opentelemetry::exporter::otlp;
namespace sdk = opentelemetry::sdk;

// Never destroyed, since requests may end while the process exits.
std::atomic<sdk::trace::TracerProvider*> g_provider = nullptr;

// An empty variable counts as unset, and names of choices are read in any case.
std::string otel_variable(const char* name, std::string_view otherwise = "") {
  const char* const value = std::getenv(name);
  return lower(value != nullptr && !trim(value).empty() ? trim(value) : otherwise);
}

// A collector that is down fails every export, and once a minute is enough to hear of it.
class ExportLog final : public sdk::common::internal_log::LogHandler {
 public:
  void Handle(sdk::common::internal_log::LogLevel, const char*, int, const char* message,
              const sdk::common::AttributeMap&) noexcept override {
    const Time now = Clock::now();
    if (message == nullptr || now < quiet_until_.load()) return;
    quiet_until_ = now + std::chrono::minutes(1);
    log::event(log::Level::warning, "traces", {{"error", message}});
  }

 private:
  std::atomic<Time> quiet_until_;
};

Result<std::unique_ptr<sdk::trace::SpanExporter>> make_exporter() {
  const std::string protocol =
      otel_variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL",
                    otel_variable("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"));
  if (protocol == "grpc") return otlp::OtlpGrpcExporterFactory::Create();
  if (protocol != "http/protobuf" && protocol != "http/json") {
    return invalid("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc, http/protobuf or http/json, got {}",
                   quote(protocol));
  }
  otlp::OtlpHttpExporterOptions options;
  options.content_type = protocol == "http/json" ? otlp::HttpRequestContentType::kJson
                                                 : otlp::HttpRequestContentType::kBinary;
  return otlp::OtlpHttpExporterFactory::Create(options);
}

// The library reads every variable but these.
Result<std::unique_ptr<sdk::trace::Sampler>> make_sampler() {
  constexpr std::string_view kParentBased = "parentbased_";
  const std::string name = otel_variable("OTEL_TRACES_SAMPLER", "parentbased_always_on");
  const std::string root = name.substr(name.starts_with(kParentBased) ? kParentBased.size() : 0);
  double share = root == "always_off" ? 0 : 1;
  if (root == "traceidratio") {
    const std::string given = otel_variable("OTEL_TRACES_SAMPLER_ARG", "1");
    share = parse_number<double>(given).value_or(-1);
    if (!(share >= 0 && share <= 1)) {
      return invalid("OTEL_TRACES_SAMPLER_ARG must be from 0 to 1, got {}", quote(given));
    }
  } else if (root != "always_on" && root != "always_off") {
    return invalid(
        "OTEL_TRACES_SAMPLER must be always_on, always_off or traceidratio, with or without {} "
        "before it, got {}",
        kParentBased, quote(name));
  }
  auto sampler = sdk::trace::TraceIdRatioBasedSamplerFactory::Create(share);
  if (root == name) return sampler;
  return sdk::trace::ParentBasedSamplerFactory::Create(std::move(sampler));
}

sdk::resource::Resource describe_service() {
  sdk::resource::ResourceAttributes own = {{"service.version", std::string(version())}};
  const auto given = sdk::resource::Resource::Create({}).GetAttributes();
  const auto& name = opentelemetry::nostd::get<std::string>(given.at("service.name"));
  if (name.starts_with("unknown_service")) own["service.name"] = std::string("weir");
  if (given.contains("service.version")) own.erase("service.version");
  return sdk::resource::Resource::Create(own);
}

}  // namespace

Status start_tracing() {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const bool has_endpoint = !otel_variable("OTEL_EXPORTER_OTLP_ENDPOINT").empty() ||
                            !otel_variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").empty();
  const std::string exporter =
      otel_variable("OTEL_TRACES_EXPORTER", has_endpoint ? "otlp" : "none");
  if (g_provider != nullptr || exporter == "none" || otel_variable("OTEL_SDK_DISABLED") == "true") {
    return {};
  }
  if (exporter != "otlp") {
    return invalid("OTEL_TRACES_EXPORTER must be otlp or none, got {}", quote(exporter));
  }
  sdk::common::internal_log::GlobalLogHandler::SetLogHandler(
      opentelemetry::nostd::shared_ptr<sdk::common::internal_log::LogHandler>(new ExportLog()));
  WEIR_LET(auto sampler, make_sampler());
  WEIR_LET(auto sender, make_exporter());
  auto* const provider = new sdk::trace::TracerProvider(
      sdk::trace::BatchSpanProcessorFactory::Create(std::move(sender), {}), describe_service(),
      std::move(sampler));
  g_provider = provider;
  RequestRecord::trace_with(tracer_on(provider->GetTracer("weir", std::string(version()))));
  log::info("traces go out by OTLP");
  return {};
}

void flush_traces() {
  if (auto* const provider = g_provider.load()) provider->ForceFlush(std::chrono::seconds(2));
}

}  // namespace weir
