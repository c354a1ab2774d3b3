#include "weir/server/http/infer_reply.h"

#include <string>

#include "weir/base/text.h"
#include "weir/model/parameters_json.h"
#include "weir/server/http/json_tensor.h"
#include "weir/server/http/json_text.h"

namespace weir::http {
namespace {

// How an output's elements reach the client.
enum class Carriage : std::uint8_t { json, binary, shared_memory };

bool is_binary(const ReplyFormat& format, std::size_t output) {
  return format.binary_outputs.empty() ? format.binary : format.binary_outputs[output];
}

Status append_output(const NamedValue& output, Carriage carriage, Response& response) {
  const bool binary = carriage == Carriage::binary;
  const auto& [tensor, lod] = output.value;
  std::string& json = response.body;
  json += R"({"name":)";
  append_json_string(output.name, json);
  json.append(R"(,"datatype":")").append(to_string(tensor.dtype())).append(R"(","shape":[)");
  for (const std::int64_t size : tensor.shape()) json.append(std::to_string(size)).append(",");
  if (json.back() == ',') json.pop_back();
  json += ']';

  if (binary || !lod.empty()) {
    json += R"(,"parameters":{)";
    if (!lod.empty()) json.append(R"("lod":")").append(format_lod(lod)).append(R"(",)");
    if (binary) {
      if (!response.binary) response.binary.emplace();
      const std::size_t size = response.binary->emplace_back(raw_form(tensor)).bytes().size();
      json.append(R"("binary_data_size":)").append(std::to_string(size)).append(",");
    }
    json.back() = '}';
  }
  if (carriage == Carriage::json) {
    json += R"(,"data":)";
    WEIR_TRY(append_data(tensor, json));
  }
  json += '}';
  return {};
}

}  // namespace

Response encode_infer(std::string_view model, const Reply& reply, const ReplyFormat& format,
                      const Extensions& extensions) {
  constexpr std::size_t kUsualElementBytes = 12;
  Response response;
  std::string& json = response.body;
  json.reserve(256 + (elements_to_encode(reply, format) * kUsualElementBytes));
  json += R"({"model_name":)";
  append_json_string(reply.aliased_model ? *reply.aliased_model : model, json);
  json.append(R"(,"model_version":")").append(std::to_string(reply.model_version)).append("\"");
  if (!format.id.empty()) {
    json += R"(,"id":)";
    append_json_string(format.id, json);
  }
  if (!reply.parameters.empty()) {
    json.append(R"(,"parameters":)").append(dump(to_json(reply.parameters)));
  }
  json += R"(,"outputs":[)";
  for (std::size_t i = 0; i < reply.outputs.size(); ++i) {
    if (i > 0) json += ',';
    const NamedValue& output = reply.outputs[i];
    Carriage carriage = is_binary(format, i) ? Carriage::binary : Carriage::json;
    if (extensions.is_placed(i)) carriage = Carriage::shared_memory;
    if (const Status status = append_output(output, carriage, response); !status) {
      return error_response(status.error().within(
          std::format("model {}: output {}", quote(model), quote(output.name))));
    }
  }
  json += "]}";
  return response;
}

std::size_t elements_to_encode(const Reply& reply, const ReplyFormat& format) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < reply.outputs.size(); ++i) {
    const Tensor& tensor = reply.outputs[i].value.tensor;
    if (tensor.dtype() == DType::bytes) {
      count += raw_size(tensor) / sizeof(float);
    } else if (!is_binary(format, i)) {
      count += tensor.size();
    }
  }
  return count;
}

}  // namespace weir::http
