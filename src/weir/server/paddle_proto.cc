#include "weir/server/paddle_proto.h"

#include <algorithm>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/typed_values.h"

namespace weir {
namespace {

Result<Tensor> read_paddle_elements(const paddle::Tensor& tensor) {
  WEIR_LET(const PaddleType type, paddle_type(tensor.elem_type()));
  const Shape shape(tensor.shape().begin(), tensor.shape().end());
  const auto from = [&]<typename T>(T, const auto& values) {
    return from_field<T>(type.dtype, shape, type.field, values);
  };
  // clang-format off
  switch (type.dtype) {
    case DType::int64:   return from(std::int64_t(), tensor.int64_data());
    case DType::fp32:    return from(float(), tensor.float_data());
    case DType::int32:   return from(std::int32_t(), tensor.int_data());
    case DType::fp64:    return from(double(), tensor.float64_data());
    case DType::boolean: return from(bool(), tensor.bool_data());
    case DType::bytes:   return from(std::string_view(), tensor.data());
    default:             return from_raw(type.dtype, shape, tensor.tensor_content());
  }
  // clang-format on
}

template <typename T>
void fill_field(const Tensor& tensor, google::protobuf::RepeatedField<T>* field) {
  const auto elements = tensor.elements<T>();
  field->Add(elements.begin(), elements.end());
}

void write_paddle_elements(const Tensor& tensor, paddle::Tensor& out) {
  // clang-format off
  switch (tensor.dtype()) {
    case DType::int64:   return fill_field(tensor, out.mutable_int64_data());
    case DType::fp32:    return fill_field(tensor, out.mutable_float_data());
    case DType::int32:   return fill_field(tensor, out.mutable_int_data());
    case DType::fp64:    return fill_field(tensor, out.mutable_float64_data());
    case DType::boolean: return fill_field(tensor, out.mutable_bool_data());
    case DType::bytes:   break;
    default:             return append_raw(tensor, *out.mutable_tensor_content());
  }
  // clang-format on
  for (const Bytes& string : tensor.elements<Bytes>()) out.add_data(string.view());
}

Status write_paddle_tensor(const PaddleTensor& output, paddle::Tensor& out) {
  const auto& [tensor, lod] = output.value;
  WEIR_LET(const PaddleType type, paddle_type(tensor.dtype()));
  // Offsets end at the first size, so they fit if that does.
  if (!std::ranges::all_of(tensor.shape(), std::in_range<std::int32_t, std::int64_t>)) {
    return fail(Code::too_large, "its shape {} needs more than 32 bits", to_string(tensor.shape()));
  }
  out.set_name(output.name);
  out.set_alias_name(output.alias);
  out.set_elem_type(type.elem_type);
  for (const std::int64_t size : tensor.shape()) out.add_shape(static_cast<std::int32_t>(size));
  for (const std::int64_t offset : lod) out.add_lod(static_cast<std::int32_t>(offset));
  write_paddle_elements(tensor, out);
  return {};
}

}  // namespace

Result<PaddleRequest> from_proto(const paddle::Request& message) {
  PaddleRequest request{.log_id = message.log_id()};
  request.fetches.assign(message.fetch_var_names().begin(), message.fetch_var_names().end());
  for (const paddle::Tensor& feed : message.tensor()) {
    auto tensor = read_paddle_elements(feed);
    if (!tensor) {
      const std::string& name = feed.name().empty() ? feed.alias_name() : feed.name();
      return std::unexpected(tensor.error().within("input " + quote(name)));
    }
    Value value{*std::move(tensor), Lod(feed.lod().begin(), feed.lod().end())};
    request.feeds.emplace_back(feed.name(), feed.alias_name(), std::move(value));
  }
  return request;
}

Result<paddle::Response> to_proto(const PaddleReply& reply) {
  paddle::Response message;
  message.set_log_id(reply.log_id);
  paddle::ModelOutput& model = *message.add_outputs();
  model.set_engine_name(reply.model);
  for (const PaddleTensor& output : reply.outputs) {
    WEIR_TRY_IN(std::format("model {}: output {}", quote(reply.model), quote(output.name)),
                write_paddle_tensor(output, *model.add_tensor()));
  }
  return message;
}

}  // namespace weir
