#include <algorithm>

#include "weir/base/text.h"
#include "weir/repository/triton/fields.h"

namespace weir::triton {
namespace {

using Batching = inference::ModelSequenceBatching;

DeclaredPort hidden_port(const std::string& name, DType dtype, Shape shape, const Place& place,
                         const Config& config) {
  if (config.max_batch > 0) shape.insert(shape.begin(), kVariable);
  DeclaredPort port{{.name = name, .dtype = dtype, .shape = std::move(shape), .alias = name}};
  port.where = place.where();
  return port;
}

Status add_hidden_input(DeclaredPort port, const Place& place, Config& config) {
  constexpr std::size_t kMostInputs = 4096;
  std::vector<DeclaredPort>& inputs = config.interface.inputs;
  if (port.name.empty()) return place.invalid("needs a name for its input");
  if (inputs.size() >= kMostInputs) {
    return place.invalid("is past the limit of {} inputs", kMostInputs);
  }
  if (std::ranges::contains(inputs, port.name, &DeclaredPort::name)) {
    return place.invalid("{} is declared twice", quote(port.name));
  }
  inputs.push_back(std::move(port));
  return {};
}

Result<SequenceControl> read_control(const Batching::Control& message, const Place& place) {
  if (!Batching::Control::Kind_IsValid(message.kind())) {
    return place.at("kind").invalid("must be a kind of control");
  }
  SequenceControl control{static_cast<SequenceControl::Kind>(message.kind())};
  if (control.kind == SequenceControl::Kind::id) {
    WEIR_LET(control.dtype, read_dtype(message.data_type(), place));
    constexpr std::array kTypes = {DType::uint64, DType::int64, DType::uint32, DType::int32,
                                   DType::bytes};
    if (std::ranges::contains(kTypes, control.dtype)) return control;
    return place.at("data_type").invalid("must be an integer of 32 or 64 bits, or TYPE_STRING");
  }
  std::vector<double> values;
  const auto take = [&](const auto& given, DType dtype) {
    if (!given.empty()) control.dtype = dtype;
    values.append_range(given);
    return given.size() == 2;
  };
  const std::array pairs = {take(message.int32_false_true(), DType::int32),
                            take(message.fp32_false_true(), DType::fp32),
                            take(message.bool_false_true(), DType::boolean)};
  if (values.size() != 2 || !std::ranges::contains(pairs, true)) {
    return place.invalid(
        "needs two values in one of int32_false_true, fp32_false_true and bool_false_true");
  }
  control.false_true = {values[0], values[1]};
  return control;
}

Status read_control_input(const Batching::ControlInput& message, const Place& place,
                          Config& config) {
  if (message.control_size() != 1) {
    return place.invalid("needs one control, got {}", message.control_size());
  }
  WEIR_LET(SequenceControl control, read_control(message.control(0), place.at("control")));
  control.input = message.name();
  WEIR_TRY(add_hidden_input(hidden_port(control.input, control.dtype, {1}, place, config), place,
                            config));
  config.sequences.controls.push_back(std::move(control));
  return {};
}

Status read_state(const Batching::State& message, const Place& place, Config& config) {
  WEIR_LET(const DType dtype, read_dtype(message.data_type(), place));
  const Shape dims(message.dims().begin(), message.dims().end());
  if (dims.size() >= kMaxRank ||
      std::ranges::any_of(dims, [](auto size) { return size < kVariable; })) {
    return place.at("dims").invalid("is not a shape");
  }
  SequenceState state{message.input_name(), message.output_name()};
  Shape initial = dims;
  std::ranges::replace(initial, kVariable, 1);
  if (message.initial_state_size() > 1) {
    return place.at("initial_state", 1).invalid("may be given once");
  }
  for (const auto& given : message.initial_state()) {
    const Place inner = place.at("initial_state");
    if (given.data_type() != message.data_type()) {
      return inner.at("data_type").invalid("must be the state's");
    }
    initial.assign(given.dims().begin(), given.dims().end());
    if (!given.has_data_file()) continue;
    WEIR_LET(const auto path, read_path(given.data_file(), inner.at("data_file")));
    state.initial_file = config.file.parent_path() / "initial_state" / path;
  }
  if (config.max_batch > 0) initial.insert(initial.begin(), 1);
  state.initial_shape = std::move(initial);
  WEIR_TRY(add_hidden_input(hidden_port(state.input, dtype, dims, place, config), place, config));
  if (state.output.empty()) return place.invalid("needs an output_name");
  state.shown = std::ranges::contains(config.interface.outputs, state.output, &DeclaredPort::name);
  if (!state.shown) {
    config.interface.outputs.push_back(hidden_port(state.output, dtype, dims, place, config));
  }
  config.sequences.states.push_back(std::move(state));
  return {};
}

}  // namespace

Status read_sequences(const inference::ModelConfig& message, const Place& file, Config& config) {
  if (!message.has_sequence_batching()) return {};
  const Batching& batching = message.sequence_batching();
  const Place place = file.at("sequence_batching");
  const std::uint64_t idle = batching.max_sequence_idle_microseconds();
  const std::int64_t rows = std::max<std::int64_t>(config.max_batch, 1);
  const std::int64_t candidates = batching.oldest().max_candidate_sequences();
  config.sequences = {.enabled = true,
                      .max_idle = idle > 0 ? from_microseconds(idle) : std::chrono::seconds(1),
                      .one_sample = true,
                      .fixed_rows = !batching.has_oldest(),
                      .slots = candidates > 0 ? candidates : rows};
  const std::uint64_t delay = batching.oldest().max_queue_delay_microseconds();
  if (delay > 0) config.scheduling.max_delay = from_microseconds(delay);
  // The model's own tensors could not be told from those that a client sends.
  const bool hides = batching.control_input_size() + batching.state_size() > 0;
  if (hides && message.input().empty() && message.output().empty() &&
      config.plugin != kPythonBackend) {
    return place.invalid("needs the model's input and output to be declared");
  }
  for (int i = 0; i < batching.control_input_size(); ++i) {
    WEIR_TRY(read_control_input(batching.control_input(i), place.at("control_input", i), config));
  }
  for (int i = 0; i < batching.state_size(); ++i) {
    WEIR_TRY(read_state(batching.state(i), place.at("state", i), config));
  }
  return {};
}

}  // namespace weir::triton
