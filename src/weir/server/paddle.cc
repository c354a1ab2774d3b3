#include "weir/server/paddle.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "weir/base/text.h"

namespace weir {
namespace {

constexpr std::array<PaddleType, 11> kPaddleTypes = {{
    {DType::int64, 0, "int64_data"},
    {DType::fp32, 1, "float_data"},
    {DType::int32, 2, "int_data"},
    {DType::fp64, 3, "float64_data"},
    {DType::int16, 4, kPaddleRawField},
    {DType::fp16, 5, kPaddleRawField},
    {DType::bf16, 6, kPaddleRawField},
    {DType::uint8, 7, kPaddleRawField},
    {DType::int8, 8, kPaddleRawField},
    {DType::boolean, 9, "bool_data"},
    {DType::bytes, 20, "data"},
}};

const Port* port_with(std::span<const Port> ports, std::string Port::* field,
                      std::string_view value) {
  const auto found = std::ranges::find(ports, value, field);
  return found == ports.end() ? nullptr : &*found;
}

const Port* fed_port(const ModelView& model, const PaddleTensor& feed) {
  const Port* named = port_with(model.inputs, &Port::name, feed.name);
  if (named != nullptr) return named;
  return port_with(model.inputs, &Port::alias, feed.name.empty() ? feed.alias : feed.name);
}

const Port* fetched_port(const ModelView& model, std::string_view fetch) {
  const Port* aliased = port_with(model.outputs, &Port::alias, fetch);
  return aliased != nullptr ? aliased : port_with(model.outputs, &Port::name, fetch);
}

bool could_answer(const ModelView& model, const PaddleRequest& request) {
  const auto is_input = [&](const auto& feed) { return fed_port(model, feed) != nullptr; };
  const auto is_output = [&](const auto& name) { return fetched_port(model, name) != nullptr; };
  return std::ranges::all_of(request.feeds, is_input) &&
         std::ranges::all_of(request.fetches, is_output);
}

Result<SharedView> choose_model(const Service& service, const PaddleRequest& request) {
  // Until all have loaded, the choice could fall on the wrong one.
  if (!service.opened()) return fail(Code::unavailable, "the server is starting or stopping");
  std::vector<SharedView> models = service.views();
  if (models.empty()) return fail(Code::unavailable, "no model is being served");
  if (models.size() == 1) return models.front();
  if (std::ranges::count(models, true, &ModelView::paddle) == 1) {
    return *std::ranges::find(models, true, &ModelView::paddle);
  }
  std::erase_if(models, [&](const SharedView& model) { return !could_answer(*model, request); });
  if (std::ranges::contains(models, true, &ModelView::paddle)) {
    std::erase_if(models, [](const SharedView& model) { return !model->paddle; });
  }
  if (models.size() == 1) return models.front();
  const auto name = [](const SharedView& model) { return quote(model->name); };
  return invalid(
      "a Paddle request names no model, and its feeds and fetches fit {}; serve one model, or give "
      "just one a serving_server_conf.prototxt",
      models.empty() ? "none" : "several: " + comma_list(models, name));
}

Result<Request> to_model_request(const ModelView& model, PaddleRequest given) {
  Request request;
  if (given.log_id != 0) request.id = std::to_string(given.log_id);
  for (PaddleTensor& feed : given.feeds) {
    const Port* port = fed_port(model, feed);
    const std::string& called = feed.name.empty() ? feed.alias : feed.name;
    request.inputs.emplace_back(port != nullptr ? port->name : called, std::move(feed.value));
  }
  for (const std::string& fetch : given.fetches) {
    const Port* port = fetched_port(model, fetch);
    if (port == nullptr) {
      return invalid("model {}: there is nothing to fetch as {}; the aliases are: {}",
                     quote(model.name), quote(fetch),
                     comma_list(model.outputs, [](const Port& each) { return quote(each.alias); }));
    }
    request.outputs.push_back(port->name);
  }
  return request;
}

PaddleReply to_paddle_reply(const ModelView& model, std::uint64_t log_id, const Reply& reply) {
  PaddleReply renamed{.model = model.name, .log_id = log_id};
  for (const auto& [name, value] : reply.outputs) {
    const Port* port = port_with(model.outputs, &Port::name, name);
    renamed.outputs.emplace_back(name, port != nullptr ? port->alias : name, value);
  }
  return renamed;
}

}  // namespace

Result<PaddleType> paddle_type(std::int64_t elem_type) {
  const auto* found = std::ranges::find(kPaddleTypes, elem_type, &PaddleType::elem_type);
  if (found != kPaddleTypes.end()) return *found;
  return invalid("elem_type must be 0 to 9, or 20, got {}", elem_type);
}

Result<PaddleType> paddle_type(DType dtype) {
  const auto* found = std::ranges::find(kPaddleTypes, dtype, &PaddleType::dtype);
  if (found != kPaddleTypes.end()) return *found;
  return fail(Code::unsupported, "Paddle Serving has no elem_type for {}", to_string(dtype));
}

std::size_t PaddleReply::bytes() const {
  std::size_t sum = 0;
  for (const PaddleTensor& output : outputs) sum += raw_size(output.value.tensor);
  return sum;
}

Result<RequestHandle> infer_paddle(Service& service, PaddleRequest request, RequestRecord& record,
                                   PaddleCompletion done) {
  const std::uint64_t log_id = request.log_id;
  WEIR_LET(const SharedView model, choose_model(service, request));
  record.model = model->name;
  WEIR_LET(Request translated, to_model_request(*model, std::move(request)));
  record.attach(translated);
  auto finish = [model, log_id, done = std::move(done)](const Result<Reply>& reply) mutable {
    done(reply.transform(std::bind_front(to_paddle_reply, std::cref(*model), log_id)));
  };
  return service.infer({model->name}, std::move(translated), std::move(finish));
}

}  // namespace weir
