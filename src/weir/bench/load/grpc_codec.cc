#include <algorithm>
#include <utility>

#include "weir/bench/load/codec.h"
#include "weir/proto/inference.pb.h"

namespace weir::loadgen {
namespace {

// Servers may answer in typed fields instead of raw bytes.
Result<Tensor> from_contents(DType dtype, Shape shape,
                             const inference::InferTensorContents& typed) {
  std::string raw;
  const auto append = [&raw](auto value) {
    raw.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  if (dtype == DType::bytes) {
    for (const std::string& string : typed.bytes_contents()) {
      append(static_cast<std::uint32_t>(string.size()));
      raw += string;
    }
    return from_raw(dtype, std::move(shape), raw);
  }
  visit_numeric(dtype, [&]<typename T> {
    const auto append_each = [&](const auto&... fields) {
      (std::ranges::for_each(fields, [&](auto value) { append(static_cast<T>(value)); }), ...);
    };
    append_each(typed.bool_contents(), typed.int_contents(), typed.int64_contents(),
                typed.uint_contents(), typed.uint64_contents(), typed.fp32_contents(),
                typed.fp64_contents());
  });
  return from_raw(dtype, std::move(shape), raw);
}

class GrpcCodec final : public Codec {
 public:
  explicit GrpcCodec(const Target& target)
      : model_(target.model.value_or("")), version_(target.version.value_or("")) {}

  [[nodiscard]] Message metadata_request() const override {
    inference::ModelMetadataRequest request;
    request.set_name(model_);
    request.set_version(version_);
    return {"/inference.GRPCInferenceService/ModelMetadata", request.SerializeAsString()};
  }

  Result<std::vector<InputSpec>> read_metadata(const Body& reply) override {
    inference::ModelMetadataResponse metadata;
    if (!metadata.ParseFromString(reply.bytes)) {
      return invalid("the reply is not a model's metadata");
    }
    std::vector<InputSpec> inputs;
    for (const auto& input : metadata.inputs()) {
      WEIR_LET(const DType dtype, read_datatype(input.datatype()));
      inputs.emplace_back(input.name(), dtype, Shape(input.shape().begin(), input.shape().end()));
    }
    return inputs;
  }

  [[nodiscard]] Result<Message> infer_request(const Tensors& inputs) const override {
    inference::ModelInferRequest request;
    request.set_model_name(model_);
    request.set_model_version(version_);
    for (const auto& [name, tensor] : inputs) {
      auto& input = *request.add_inputs();
      input.set_name(name);
      input.set_datatype(to_string(tensor.dtype()));
      input.mutable_shape()->Assign(tensor.shape().begin(), tensor.shape().end());
      append_raw(tensor, *request.add_raw_input_contents());
    }
    return Message{"/inference.GRPCInferenceService/ModelInfer", request.SerializeAsString()};
  }

  Result<Tensors> read_outputs(const Body& reply) override {
    inference::ModelInferResponse response;
    if (!response.ParseFromString(reply.bytes)) return invalid("the reply is not an inference's");
    Tensors outputs;
    for (int i = 0; i < response.outputs_size(); ++i) {
      const auto& output = response.outputs(i);
      WEIR_LET(const DType dtype, read_datatype(output.datatype()));
      const Shape shape(output.shape().begin(), output.shape().end());
      WEIR_LET(Tensor tensor, i < response.raw_output_contents_size()
                                  ? from_raw(dtype, shape, response.raw_output_contents(i))
                                  : from_contents(dtype, shape, output.contents()));
      outputs.emplace_back(output.name(), std::move(tensor));
    }
    return outputs;
  }

 private:
  std::string model_;
  std::string version_;
};

}  // namespace

std::unique_ptr<Codec> make_grpc_codec(const Target& target) {
  return std::make_unique<GrpcCodec>(target);
}

}  // namespace weir::loadgen
