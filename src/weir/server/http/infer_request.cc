#include "weir/server/http/infer_request.h"

#include <simdjson.h>

#include <algorithm>

#include "weir/base/text.h"
#include "weir/server/http/json_fields.h"
#include "weir/server/infer_parameters.h"

namespace weir::http {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;
using simdjson::dom::object;

Result<Fields> parameters_of(const Fields& owner) {
  WEIR_LET(const auto found, owner.optional<object>("parameters"));
  return Fields(found);
}

Result<Lod> read_lod(const Fields& parameters) {
  const auto value = parameters.find("lod");
  if (!value) return Lod();
  if (array list; value->get(list) == simdjson::SUCCESS && list.size() > 0) {
    return read_integers(list, "lod");
  }
  return parameters.required<std::string_view>("lod").and_then(parse_lod);
}

// Takes the input's bytes, if it has any, from the front of `binary`.
Result<Value> read_input(const Fields& input, std::string_view& binary, InferRequest& decoded) {
  WEIR_LET(const DType dtype, input.required<std::string_view>("datatype").and_then(read_datatype));
  WEIR_LET(const array sizes, input.required<array>("shape"));
  WEIR_LET(Shape shape, read_integers(sizes, "shape"));
  WEIR_LET(const Fields parameters, parameters_of(input));
  WEIR_LET(const auto size, parameters.optional<std::uint64_t>("binary_data_size"));
  WEIR_LET(auto place, read_place(parameters));
  const auto data = input.find("data");
  Value value;
  WEIR_LET(value.lod, read_lod(parameters));
  if (place) {
    if (data || size) return invalid("it can't have data as well as shared memory");
    decoded.extensions.inputs.emplace_back(decoded.request.inputs.size(), dtype, std::move(shape),
                                           *std::move(place));
    return value;
  }
  if (data.has_value() == size.has_value()) {
    return invalid("it needs either \"data\" or the parameter \"binary_data_size\", got {}",
                   data ? "both" : "neither");
  }
  if (size > binary.size()) {
    return invalid(
        "binary_data_size is {}, but only {} bytes are left after the JSON (see the header {})",
        size.value_or(0), binary.size(), kJsonLengthHeader);
  }
  const std::string_view raw = binary.substr(0, size.value_or(0));
  binary.remove_prefix(raw.size());
  WEIR_LET(value.tensor, data ? read_data(dtype, std::move(shape), *data)
                              : from_raw(dtype, std::move(shape), raw));
  return value;
}

Status read_inputs(const Fields& root, std::string_view binary, InferRequest& decoded) {
  Request& request = decoded.request;
  WEIR_LET(const array inputs, root.required<array>("inputs"));
  for (const element item : inputs) {
    WEIR_LET(const Fields input, Fields::of(item, "each input"));
    WEIR_LET_IN(std::format("input {}", request.inputs.size()), const auto name,
                input.required<std::string_view>("name"));
    WEIR_LET_IN("input " + quote(name), auto value, read_input(input, binary, decoded));
    request.inputs.emplace_back(std::string(name), std::move(value));
  }
  if (!binary.empty()) return invalid("{} bytes after the JSON belong to no input", binary.size());
  return {};
}

Status read_output(element item, InferRequest& decoded) {
  WEIR_LET(const Fields output, Fields::of(item, "it"));
  WEIR_LET(const auto name, output.required<std::string_view>("name"));
  WEIR_LET(const Fields parameters, parameters_of(output));
  WEIR_LET(const auto binary, parameters.optional<bool>("binary_data"));
  WEIR_LET(decoded.extensions.outputs.emplace_back(), read_output_form(parameters));
  decoded.request.outputs.emplace_back(name);
  decoded.format.binary_outputs.push_back(binary.value_or(decoded.format.binary));
  return {};
}

Status read_parameters(const Fields& root, InferRequest& decoded) {
  WEIR_LET(const Fields parameters, parameters_of(root));
  WEIR_LET(const auto binary, parameters.optional<bool>("binary_data_output"));
  WEIR_LET(const auto id, root.optional<std::string_view>("id"));
  decoded.format.id = id.value_or("");
  decoded.format.binary = binary.value_or(false);
  return read_request_parameters(decoded.format.id, parameters, decoded.request);
}

}  // namespace

Result<std::size_t> json_size(const HttpRequest& message) {
  if (!message.json_length) {
    if (message.body.empty()) return invalid("the body is empty; it must be JSON with \"inputs\"");
    return message.body.size();
  }
  const auto size = parse_number<std::size_t>(*message.json_length);
  if (size && *size <= message.body.size()) return *size;
  return invalid("the header {} must be a number up to the body's {} bytes, got {}",
                 kJsonLengthHeader, message.body.size(), quote(*message.json_length));
}

Result<InferRequest> decode_infer(const std::string& body, std::size_t json_size) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(std::string_view(body).substr(0, json_size)));

  InferRequest decoded;
  WEIR_TRY(read_parameters(root, decoded));
  WEIR_TRY(read_inputs(root, std::string_view(body).substr(json_size), decoded));
  WEIR_LET(const auto outputs, root.optional<array>("outputs"));
  if (!outputs) return decoded;
  for (const element output : *outputs) {
    WEIR_TRY_IN(std::format("output {}", decoded.request.outputs.size()),
                read_output(output, decoded));
  }
  return decoded;
}

Result<InferRequest> decode_bare(const std::string& body, std::span<const Port> inputs,
                                 std::optional<std::size_t> batch_axis) {
  if (inputs.size() != 1) {
    return invalid("a body with no JSON is one input, but the model has {}", inputs.size());
  }
  const Port& input = inputs.front();
  const DType dtype = input.dtype;
  Shape shape = input.shape;
  if (batch_axis && *batch_axis < shape.size() && std::ranges::count(shape, kVariable) > 1) {
    shape[*batch_axis] = 1;
  }
  if (std::ranges::count(shape, kVariable) > 1) {
    return invalid("a body with no JSON can't give the sizes of shape {}", to_string(shape));
  }
  const std::size_t count = dtype == DType::bytes ? 1 : body.size() / element_size(dtype);
  if (const auto open = std::ranges::find(shape, kVariable); open != shape.end()) {
    *open = 1;
    *open = static_cast<std::int64_t>(count) / std::max<std::int64_t>(element_count(shape), 1);
  }
  InferRequest decoded{.format = {.binary = true}};
  Tensor& tensor = decoded.request.inputs.emplace_back(input.name).value.tensor;
  if (dtype == DType::bytes) {
    tensor = from_strings(Shape(shape.size(), 1), std::array{std::string_view(body)});
  } else {
    WEIR_LET(tensor, from_raw(dtype, std::move(shape), body));
  }
  return decoded;
}

}  // namespace weir::http
