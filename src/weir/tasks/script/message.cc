#include "weir/tasks/script/message.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "weir/base/text.h"
#include "weir/model/parameters_json.h"

namespace weir::script {
namespace {

constexpr std::size_t kTensorAlignment = 64;
constexpr unsigned kStartFlag = 1;
constexpr unsigned kEndFlag = 2;

// By Triton's number for each.
constexpr std::array kCodes = {Code::internal, Code::internal,    Code::not_found,
                               Code::invalid,  Code::unavailable, Code::unsupported,
                               Code::invalid,  Code::cancelled};

std::size_t number_of(Code code) {
  if (code == Code::timed_out || code == Code::exhausted) code = Code::unavailable;
  if (code == Code::too_large) code = Code::invalid;
  const auto* const found = std::find(kCodes.begin() + 1, kCodes.end(), code);
  return found == kCodes.end() ? 1 : static_cast<std::size_t>(found - kCodes.begin());
}

class FrameWriter {
 public:
  Json add(std::span<const NamedValue> values) {
    return array_of(values, [&](const NamedValue& each) {
      const Tensor& tensor = tensors_.emplace_back(each.value.tensor);
      const std::size_t start = aligned(size_);
      size_ = start + raw_size(tensor);
      return Json::array(
          {each.name, to_string(tensor.dtype()), tensor.shape(), start, size_ - start});
    });
  }

  [[nodiscard]] std::string finish(const Json& message) const {
    const std::string json = dump(message);
    const FrameSizes sizes{json.size(), size_};
    std::string frame;
    frame.reserve(sizeof sizes + json.size() + size_);
    frame.append(reinterpret_cast<const char*>(&sizes), sizeof sizes).append(json);
    for (const std::size_t head = frame.size(); const Tensor& tensor : tensors_) {
      frame.resize(head + aligned(frame.size() - head));
      append_raw(tensor, frame);
    }
    return frame;
  }

 private:
  static std::size_t aligned(std::size_t at) {
    return (at + kTensorAlignment - 1) / kTensorAlignment * kTensorAlignment;
  }

  std::vector<Tensor> tensors_;
  std::size_t size_ = 0;
};

Json parameters_text(const ParameterList& parameters) {
  return parameters.empty() ? "{}" : dump(to_json(parameters));
}

Json request_json(const Request& request, FrameWriter& frame) {
  Json sequence = 0;
  unsigned flags = 0;
  if (const auto& step = request.sequence) {
    std::visit([&](const auto& id) { sequence = id; }, step->id);
    flags = (step->start ? kStartFlag : 0) | (step->end ? kEndFlag : 0);
  }
  const Duration left =
      request.deadline ? std::max(*request.deadline - Clock::now(), Duration(1)) : Duration();
  Json fields = Json::array();
  fields.get_ref<Json::array_t&>().reserve(8);
  fields.emplace_back(request.number);
  fields.emplace_back(request.id);
  fields.emplace_back(std::move(sequence));
  fields.emplace_back(flags);
  fields.emplace_back(std::chrono::ceil<std::chrono::microseconds>(left).count());
  fields.emplace_back(parameters_text(request.parameters));
  fields.emplace_back(request.outputs);
  fields.emplace_back(frame.add(request.inputs));
  return fields;
}

std::unexpected<Error> corrupt() {
  return fail(Code::internal, "a message from its script is corrupt");
}

Result<std::vector<NamedValue>> read_values(const Json& described, std::string_view bytes) {
  std::vector<NamedValue> values;
  std::size_t read = 0;  // They don't overlap, so their copies are no larger than the frame.
  for (const Json& each : described) {
    const auto dtype = parse_dtype(each.at(1).get_ref<const std::string&>());
    const auto start = each.at(3).get<std::size_t>();
    const auto size = each.at(4).get<std::size_t>();
    if (!dtype || start < read || start > bytes.size() || size > bytes.size() - start) {
      return corrupt();
    }
    read = start + size;
    auto name = each.at(0).get<std::string>();
    WEIR_LET_IN("tensor " + quote(name), Tensor tensor,
                from_raw(*dtype, each.at(2).get<Shape>(), bytes.substr(start, size)));
    values.emplace_back(std::move(name), Value{std::move(tensor)});
  }
  return values;
}

Result<ParameterList> read_parameters(const Json& object) {
  if (object.is_null()) return {};
  if (object.is_object() && object.size() <= kMaxParameters) return to_parameters(object);
  return corrupt();
}

Result<Reply> read_reply(const Json& fields, std::string_view bytes) {
  if (const Json& error = fields.at(2); !error.is_null()) {
    const auto code = error.at(0).get<std::size_t>();
    return std::unexpected(Error{code < kCodes.size() ? kCodes.at(code) : Code::internal,
                                 error.at(1).get<std::string>()});
  }
  Reply reply{.only_ends = fields.at(4).is_null()};
  WEIR_LET(reply.parameters, read_parameters(fields.at(3)));
  auto outputs = read_values(fields.at(4), bytes);
  if (!outputs) return fail(Code::internal, "{}", outputs.error().message);
  reply.outputs = *std::move(outputs);
  return reply;
}

Result<Message> read_call(const Json& fields, std::string_view bytes) {
  constexpr std::uint64_t kLongestTimeoutUs = 1'000'000'000'000'000;
  Call made{fields.at(1).get<std::uint64_t>(),
            fields.at(2).get<bool>(),
            {.model = fields.at(3).get<std::string>()}};
  if (const auto version = fields.at(4).get<std::int64_t>(); version >= 0) {
    made.call.version = version;
  }
  Request& request = made.call.request;
  request.id = fields.at(5).get<std::string>();
  const auto flags = fields.at(7).get<unsigned>();
  if (const auto timeout = std::min(fields.at(8).get<std::uint64_t>(), kLongestTimeoutUs)) {
    request.timeout = std::chrono::microseconds(timeout);
  }
  WEIR_LET(request.parameters, read_parameters(fields.at(9)));
  WEIR_TRY(set_parameters({{"sequence_id", to_parameter(fields.at(6))},
                           {"sequence_start", (flags & kStartFlag) != 0},
                           {"sequence_end", (flags & kEndFlag) != 0}},
                          request));
  request.outputs = fields.at(10).get<std::vector<std::string>>();
  WEIR_LET(request.inputs, read_values(fields.at(11), bytes));
  return made;
}

Json script_json(const ScriptSettings& settings) {
  return {{"model_config", settings.config},
          {"model_name", settings.name},
          {"model_repository", settings.folder.string()},
          {"model_version", std::to_string(settings.version)}};
}

}  // namespace

std::string complete_frame(const ScriptSettings& settings) {
  return FrameWriter().finish(
      Json::array({"complete", settings.file.string(), script_json(settings)}));
}

std::string initialize_frame(const ScriptSettings& settings, std::size_t instance, Device device) {
  Json arguments = script_json(settings);
  arguments["model_instance_kind"] = device.type == Device::Type::cpu ? "CPU" : "GPU";
  arguments["model_instance_device_id"] = std::to_string(device.index);
  arguments["model_instance_name"] = std::format("{}_{}", settings.instance_group, instance);
  return FrameWriter().finish(Json::array({"initialize", settings.file.string(), arguments}));
}

std::string execute_frame(std::span<const Request* const> requests) {
  FrameWriter frame;
  Json message = Json::array({"execute"});
  message.push_back(
      array_of(requests, [&](const Request* each) { return request_json(*each, frame); }));
  return frame.finish(message);
}

std::string cancel_frame(RequestId request) {
  return FrameWriter().finish(Json::array({"cancel", request}));
}

std::string answer_frame(std::uint64_t call, bool last, const Result<Reply>& reply) {
  FrameWriter frame;
  const Json error =
      reply ? Json() : Json::array({number_of(reply.error().code), reply.error().message});
  const Json outputs = reply && !reply->only_ends ? frame.add(reply->outputs) : Json();
  return frame.finish(
      Json::array({"answer", call, last, error,
                   parameters_text(reply ? reply->parameters : ParameterList()), outputs}));
}

Result<Message> read_message(std::string_view json, std::string_view tensors) try {
  const Json fields = Json::parse(json);
  const auto& kind = fields.at(0).get_ref<const std::string&>();
  if (kind == "responses") {
    Responses responses{fields.at(1).get<bool>()};
    for (const Json& each : fields.at(2)) {
      responses.all.emplace_back(each.at(0).get<RequestId>(), each.at(1).get<bool>(),
                                 read_reply(each, tensors));
    }
    return responses;
  }
  if (kind == "call") return read_call(fields, tensors);
  if (kind == "cancel") return CancelCall{fields.at(1).get<std::uint64_t>()};
  const auto text = fields.at(1).get<std::string>();
  if (kind == "ready") return Started{text};
  if (kind == "failed") return Started{invalid("{}", text)};
  if (kind == "info") return LogLine{log::Level::info, text};
  if (kind == "warning") return LogLine{log::Level::warning, text};
  if (kind == "error") return LogLine{log::Level::error, text};
  return corrupt();
} catch (const Json::exception&) {
  return corrupt();
}

}  // namespace weir::script
