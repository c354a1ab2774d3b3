#include "weir/server/grpc/methods.h"

#include <chrono>

#include "weir/proto/inference.pb.h"
#include "weir/server/grpc/infer_codec.h"
#include "weir/server/grpc/on_demand.h"
#include "weir/server/report_json.h"

namespace weir::rpc {
namespace {

Result<inference::ServerMetadataResponse> server_metadata(const inference::ServerMetadataRequest&) {
  inference::ServerMetadataResponse reply;
  reply.set_name("weir");
  reply.set_version(version());
  for (const std::string_view extension : kExtensions) reply.add_extensions(extension);
  return reply;
}

Result<inference::ModelReadyResponse> model_ready(Service& service,
                                                  const inference::ModelReadyRequest& request) {
  inference::ModelReadyResponse reply;
  const auto model = model_named(request.name(), request.version());
  reply.set_ready(model && service.ready(*model));
  return reply;
}

Result<inference::ModelMetadataResponse> model_metadata(
    Service& service, const inference::ModelMetadataRequest& request) {
  WEIR_LET(const ModelName name, model_named(request.name(), request.version()));
  WEIR_LET(const SharedView model, service.view(name));
  const auto describe = [](const Port& port, auto* tensor) {
    tensor->set_name(port.name);
    tensor->set_datatype(to_string(port.dtype));
    tensor->mutable_shape()->Add(port.shape.begin(), port.shape.end());
  };
  inference::ModelMetadataResponse reply;
  reply.set_name(model->name);
  reply.set_platform(model->platform);
  for (const std::int64_t served : model->versions) {
    if (request.version().empty() || served == model->version) {
      reply.add_versions(std::to_string(served));
    }
  }
  for (const Port& input : model->inputs) describe(input, reply.add_inputs());
  for (const Port& output : model->outputs) describe(output, reply.add_outputs());
  return reply;
}

Result<inference::ModelConfigResponse> model_config(Service& service,
                                                    const inference::ModelConfigRequest& request) {
  WEIR_LET(const ModelName model, model_named(request.name(), request.version()));
  inference::ModelConfigResponse reply;
  WEIR_LET(*reply.mutable_config(), service.triton_config(model));
  return reply;
}

void write_total(const TimeTotal& total, inference::StatisticDuration* out) {
  out->set_count(total.count);
  out->set_ns(static_cast<std::uint64_t>(std::chrono::nanoseconds(total.total).count()));
}

void write_compute(const ComputeTimes& compute, auto& out) {
  write_total(compute.gather, out.mutable_compute_input());
  write_total(compute.run, out.mutable_compute_infer());
  write_total(compute.scatter, out.mutable_compute_output());
}

void write_statistics(const ModelReport& model, inference::ModelStatistics& out) {
  const BatchStatistics statistics = model.batches();
  const auto last = model.requests.last_request.value_or({}).time_since_epoch();
  out.set_name(model.view->name);
  out.set_version(std::to_string(model.view->version));
  out.set_last_inference(static_cast<std::uint64_t>(last / std::chrono::milliseconds(1)));
  out.set_inference_count(static_cast<std::uint64_t>(model.requests.samples));
  out.set_execution_count(statistics.executions);

  inference::InferStatistics& requests = *out.mutable_inference_stats();
  write_total(model.requests.succeeded, requests.mutable_success());
  write_total(model.requests.failed, requests.mutable_fail());
  write_total(statistics.queued, requests.mutable_queue());
  write_compute(statistics.compute, requests);
  write_total({}, requests.mutable_cache_hit());
  write_total({}, requests.mutable_cache_miss());
  for (const auto& [size, compute] : statistics.batches) {
    inference::InferBatchStatistics& batch = *out.add_batch_stats();
    batch.set_batch_size(static_cast<std::uint64_t>(size));
    write_compute(compute, batch);
  }
}

Result<inference::ModelStatisticsResponse> model_statistics(
    Service& service, const inference::ModelStatisticsRequest& request) {
  WEIR_LET(const ModelName model, model_named(request.name(), request.version()));
  WEIR_LET(const auto reports, model.name.empty()
                                   ? Result<std::vector<ModelReport>>(service.reports())
                                   : service.reports(model));
  inference::ModelStatisticsResponse reply;
  for (const ModelReport& report : reports) write_statistics(report, *reply.add_model_stats());
  return reply;
}

}  // namespace

void add_model_methods(Methods& methods, Service& service) {
  methods.append_range(Methods{
      unary<inference::ServerMetadataRequest>("/inference.GRPCInferenceService/ServerMetadata",
                                              Role::user, server_metadata),
      unary("/inference.GRPCInferenceService/ModelReady", Role::user, service, model_ready),
      unary_once_loaded("/inference.GRPCInferenceService/ModelMetadata", service, model_metadata),
      unary_once_loaded("/inference.GRPCInferenceService/ModelConfig", service, model_config),
      unary("/inference.GRPCInferenceService/ModelStatistics", Role::user, service,
            model_statistics),
  });
}

}  // namespace weir::rpc
