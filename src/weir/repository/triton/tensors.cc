#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/repository/triton/data_type.h"
#include "weir/repository/triton/fields.h"

namespace weir::triton {
namespace {

constexpr int kMaxTensors = 4096;

// What a reshape must keep: the product of the fixed sizes, and the number that vary.
Result<std::pair<std::int64_t, std::ptrdiff_t>> measure(Shape shape, const Place& field) {
  const std::ptrdiff_t variable = std::ranges::count(shape, -1);
  const std::string given = to_string(ShapeView(shape).first(std::min(shape.size(), kMaxRank)));
  std::ranges::replace(shape, -1, 1);
  const auto count = checked_element_count(shape);
  if (count && shape.size() < kMaxRank) return std::pair(*count, variable);
  return field.invalid("must be fewer than {} sizes, each -1 or not negative, got {}", kMaxRank,
                       given);
}

template <typename Message>
Result<DeclaredPort> read_tensor(const Message& message, const Place& place, const Config& config) {
  if (message.name().empty()) return place.invalid("needs a name");
  DeclaredPort tensor{{.name = message.name(),
                       .shape = {message.dims().begin(), message.dims().end()},
                       .alias = message.name()}};
  tensor.where = place.where();
  WEIR_LET(tensor.dtype, read_dtype(message.data_type(), place));
  WEIR_LET(const auto size, measure(tensor.shape, place.at("dims")));
  if (message.has_reshape()) {
    const Shape& other =
        tensor.reshape.emplace(message.reshape().shape().begin(), message.reshape().shape().end());
    WEIR_LET(const auto other_size, measure(other, place.at("reshape")));
    if (size != other_size) {
      return place.at("reshape").invalid("to {} can't hold the same elements as dims {}",
                                         to_string(other), to_string(tensor.shape));
    }
  }
  if (config.max_batch > 0) {
    tensor.shape.insert(tensor.shape.begin(), -1);
    if (tensor.reshape) tensor.reshape->insert(tensor.reshape->begin(), -1);
  }
  return tensor;
}

Status add_once(DeclaredPort tensor, const Place& place, std::vector<DeclaredPort>& tensors) {
  if (tensors.size() == kMaxTensors) return place.invalid("is past the limit of {}", kMaxTensors);
  if (std::ranges::contains(tensors, tensor.name, &DeclaredPort::name)) {
    return place.invalid("{} is declared twice", quote(tensor.name));
  }
  tensors.push_back(std::move(tensor));
  return {};
}

template <typename Message>
Result<std::string> read_source(const Message& message, const Place& place, const Config& config) {
  if (message.source_input_size() != 1) {
    return place.invalid("needs one source_input, got {}", message.source_input_size());
  }
  if (config.max_batch == 0) return place.invalid("needs a max_batch_size above 0");
  const std::string& source = message.source_input(0);
  if (std::ranges::contains(config.interface.inputs, source, &DeclaredPort::name)) return source;
  return place.at("source_input").invalid("{} is not a declared input", quote(source));
}

Status read_batch_input(const inference::BatchInput& message, const Place& place, Config& config) {
  WEIR_LET(const std::string source, read_source(message, place, config));
  WEIR_LET(const DType dtype, read_dtype(message.data_type(), place));
  if (dtype == DType::bytes) return place.at("data_type").invalid("must be a type of number");
  if (!inference::BatchInput::Kind_IsValid(message.kind())) {
    return place.at("kind").invalid("must be a kind of batch input, got {}", +message.kind());
  }
  for (const std::string& name : message.target_name()) {
    if (std::ranges::contains(config.interface.inputs, name, &DeclaredPort::name) ||
        std::ranges::contains(config.interface.derived_inputs, name, &DerivedInput::name)) {
      return place.at("target_name").invalid("{} is declared twice", quote(name));
    }
    if (config.interface.derived_inputs.size() == kMaxTensors) {
      return place.invalid("is past the limit of {}", kMaxTensors);
    }
    // The kinds are in the same order in both.
    config.interface.derived_inputs.push_back(
        {static_cast<DerivedInput::Kind>(message.kind()), name, dtype, source, place.where()});
  }
  return {};
}

Status read_batch_output(const inference::BatchOutput& message, const Place& place,
                         Config& config) {
  WEIR_LET(const std::string source, read_source(message, place, config));
  for (const std::string& name : message.target_name()) {
    const auto output = std::ranges::find(config.interface.outputs, name, &DeclaredPort::name);
    if (output == config.interface.outputs.end()) {
      return place.at("target_name").invalid("{} is not a declared output", quote(name));
    }
    output->shaped_like = source;
  }
  return {};
}

}  // namespace

Result<DType> read_dtype(inference::DataType type, const Place& tensor) {
  if (const auto dtype = to_dtype(type)) return *dtype;
  return tensor.at("data_type").invalid("must be given, as a type such as TYPE_FP32");
}

Status read_tensors(const inference::ModelConfig& message, const Place& file, Config& config) {
  config.interface.file = config.file;
  if (config.max_batch > 0 || !message.input().empty() || !message.output().empty()) {
    config.interface.batched = config.max_batch > 0;
  }
  for (int i = 0; i < message.input_size(); ++i) {
    const Place place = file.at("input", i);
    WEIR_LET(DeclaredPort input, read_tensor(message.input(i), place, config));
    // Triton flattens a ragged input only for a model that batches.
    input.flat = message.input(i).allow_ragged_batch() && config.max_batch > 0 &&
                 !message.has_ensemble_scheduling();
    input.optional = message.input(i).optional();
    WEIR_TRY(add_once(std::move(input), place, config.interface.inputs));
  }
  for (int i = 0; i < message.output_size(); ++i) {
    const Place place = file.at("output", i);
    WEIR_LET(DeclaredPort output, read_tensor(message.output(i), place, config));
    if (const std::string& labels = message.output(i).label_filename(); !labels.empty()) {
      WEIR_LET(const auto path, read_path(labels, place.at("label_filename")));
      output.labels_file = config.file.parent_path() / path;
    }
    WEIR_TRY(add_once(std::move(output), place, config.interface.outputs));
  }
  for (int i = 0; i < message.batch_input_size(); ++i) {
    WEIR_TRY(read_batch_input(message.batch_input(i), file.at("batch_input", i), config));
  }
  for (int i = 0; i < message.batch_output_size(); ++i) {
    WEIR_TRY(read_batch_output(message.batch_output(i), file.at("batch_output", i), config));
  }
  return {};
}

}  // namespace weir::triton
