#include "weir/server/grpc/infer_codec.h"

#include <utility>

#include "weir/base/text.h"
#include "weir/server/infer_parameters.h"
#include "weir/server/typed_values.h"

namespace weir::rpc {
namespace {

using inference::InferParameter;
using inference::ModelInferRequest;
using InputTensor = ModelInferRequest::InferInputTensor;

class ParameterMap {
 public:
  explicit ParameterMap(const google::protobuf::Map<std::string, InferParameter>& map)
      : map_(&map) {}

  [[nodiscard]] const InferParameter* find(std::string_view key) const {
    if (map_->empty()) return nullptr;
    const auto found = map_->find(key);
    return found == map_->end() ? nullptr : &found->second;
  }

  template <typename T>
  [[nodiscard]] Result<std::optional<T>> optional(std::string_view key) const {
    const InferParameter* value = find(key);
    if (value == nullptr) return std::nullopt;
    std::string_view wanted;
    if constexpr (std::is_same_v<T, bool>) {
      if (value->has_bool_param()) return value->bool_param();
      wanted = "true or false";
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      if (value->has_string_param()) return value->string_param();
      wanted = "a string";
    } else {
      if (value->has_uint64_param()) return value->uint64_param();
      if (value->has_int64_param() && value->int64_param() >= 0) return value->int64_param();
      wanted = "an integer that is not negative";
    }
    return invalid("\"{}\" must be {}, got {}", key, wanted, describe(*value));
  }

  void for_each(const auto& visit) const {
    for (const auto& entry : *map_) visit(entry.first, [&] { return to_parameter(entry.second); });
  }

 private:
  static Parameter to_parameter(const InferParameter& value) {
    if (value.has_bool_param()) return value.bool_param();
    if (value.has_int64_param()) return value.int64_param();
    if (value.has_uint64_param()) return value.uint64_param();
    if (value.has_double_param()) return value.double_param();
    return value.has_string_param() ? Parameter(value.string_param()) : Parameter();
  }

  static std::string describe(const InferParameter& value) {
    if (value.has_bool_param()) return value.bool_param() ? "true" : "false";
    if (value.has_int64_param()) return std::to_string(value.int64_param());
    if (value.has_uint64_param()) return std::to_string(value.uint64_param());
    if (value.has_double_param()) return std::format("the double {}", value.double_param());
    return value.has_string_param() ? "the string " + quote(value.string_param()) : "no value";
  }

  const google::protobuf::Map<std::string, InferParameter>* map_;
};

Result<Tensor> from_contents(DType dtype, const Shape& shape,
                             const inference::InferTensorContents& contents) {
  if (dtype == DType::bytes) {
    return from_field<std::string_view>(dtype, shape, "bytes_contents", contents.bytes_contents());
  }
  return visit_numeric(dtype, [&]<typename T> -> Result<Tensor> {
    if constexpr (std::is_same_v<T, bool>) {
      return from_field<T>(dtype, shape, "bool_contents", contents.bool_contents());
    } else if constexpr (std::is_same_v<T, float>) {
      return from_field<T>(dtype, shape, "fp32_contents", contents.fp32_contents());
    } else if constexpr (std::is_same_v<T, double>) {
      return from_field<T>(dtype, shape, "fp64_contents", contents.fp64_contents());
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      return from_field<T>(dtype, shape, "int64_contents", contents.int64_contents());
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      return from_field<T>(dtype, shape, "uint64_contents", contents.uint64_contents());
    } else if constexpr (!std::is_integral_v<T>) {
      return invalid("{} can only be sent in raw_input_contents", to_string(dtype));
    } else if constexpr (std::is_signed_v<T>) {
      return from_field<T>(dtype, shape, "int_contents", contents.int_contents());
    } else {
      return from_field<T>(dtype, shape, "uint_contents", contents.uint_contents());
    }
  });
}

// Each input that is not in shared memory takes the next of the raw contents, if there are any.
Status decode_input(const ModelInferRequest& message, const InputTensor& input, Decoded& decoded) {
  const std::size_t position = decoded.request.inputs.size();
  const auto raw_position = static_cast<int>(position - decoded.extensions.inputs.size());
  Value& value = decoded.request.inputs.emplace_back(input.name()).value;
  const ParameterMap parameters(input.parameters());
  WEIR_LET(const DType dtype, read_datatype(input.datatype()));
  WEIR_LET(auto place, read_place(parameters));
  WEIR_LET(const auto lod, parameters.optional<std::string_view>("lod"));
  if (lod) {
    WEIR_LET(value.lod, parse_lod(*lod));
  }
  Shape shape(input.shape().begin(), input.shape().end());
  const bool typed = !place && message.raw_input_contents().empty();
  if (typed) {
    WEIR_LET(value.tensor, from_contents(dtype, shape, input.contents()));
  } else if (input.contents().ByteSizeLong() > 0) {
    return invalid("it can't have contents as well as {}",
                   place ? "shared memory" : "raw_input_contents");
  } else if (place) {
    decoded.extensions.inputs.emplace_back(position, dtype, std::move(shape), *std::move(place));
  } else if (raw_position < message.raw_input_contents_size()) {
    const std::string& raw = message.raw_input_contents(raw_position);
    WEIR_LET(value.tensor, from_raw(dtype, std::move(shape), raw));
  } else {
    return invalid("raw_input_contents has no entry for it, only {}", raw_position);
  }
  return {};
}

void encode_parameter(const Parameter& value, InferParameter& encoded) {
  if (const auto* given = std::get_if<bool>(&value)) encoded.set_bool_param(*given);
  if (const auto* given = std::get_if<std::int64_t>(&value)) encoded.set_int64_param(*given);
  if (const auto* given = std::get_if<std::uint64_t>(&value)) encoded.set_uint64_param(*given);
  if (const auto* given = std::get_if<double>(&value)) encoded.set_double_param(*given);
  if (const auto* given = std::get_if<std::string>(&value)) encoded.set_string_param(*given);
}

}  // namespace

Result<ModelName> model_named(const std::string& name, std::string_view version) {
  if (version.empty()) return ModelName{name};
  if (const auto number = parse_number<std::int64_t>(version)) return ModelName{name, number};
  return invalid("model {}: a version must be a number, got {}", quote(name), quote(version));
}

Result<Decoded> decode(const ModelInferRequest& message) {
  Decoded decoded;
  auto& [request, extensions] = decoded;
  WEIR_TRY(read_request_parameters(message.id(), ParameterMap(message.parameters()), request));
  for (const InputTensor& input : message.inputs()) {
    WEIR_TRY_IN("input " + quote(input.name()), decode_input(message, input, decoded));
  }
  if (const std::size_t taken = request.inputs.size() - extensions.inputs.size();
      std::cmp_greater(message.raw_input_contents_size(), taken)) {
    return invalid("raw_input_contents has {} entries, for {} inputs",
                   message.raw_input_contents_size(), taken);
  }
  for (const auto& output : message.outputs()) {
    WEIR_LET_IN("output " + quote(output.name()), auto form,
                read_output_form(ParameterMap(output.parameters())));
    request.outputs.push_back(output.name());
    extensions.outputs.push_back(std::move(form));
  }
  return decoded;
}

void encode(const Reply& reply, const Extensions& extensions,
            inference::ModelInferResponse& message) {
  if (reply.aliased_model) message.set_model_name(*reply.aliased_model);
  if (reply.only_ends) return;
  message.set_model_version(std::to_string(reply.model_version));
  for (const auto& [name, value] : reply.parameters) {
    encode_parameter(value, (*message.mutable_parameters())[name]);
  }
  for (std::size_t i = 0; i < reply.outputs.size(); ++i) {
    const auto& [tensor, lod] = reply.outputs[i].value;
    auto& output = *message.add_outputs();
    output.set_name(reply.outputs[i].name);
    output.set_datatype(to_string(tensor.dtype()));
    output.mutable_shape()->Add(tensor.shape().begin(), tensor.shape().end());
    if (!lod.empty()) (*output.mutable_parameters())["lod"].set_string_param(format_lod(lod));
    std::string& raw = *message.add_raw_output_contents();
    if (!extensions.is_placed(i)) append_raw(tensor, raw);
  }
}

}  // namespace weir::rpc
