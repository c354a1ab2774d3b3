#include "weir/tasks/sequence/step_tensors.h"

#include <algorithm>
#include <ranges>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/model/ports.h"

namespace weir {
namespace {

constexpr std::int64_t kMaxInitialBytes = 256 << 20;

std::optional<std::size_t> batch_axis_of(const std::string& name, auto side,
                                         const Servable& model) {
  if (model.view().batched) return 0;
  const auto batching = model.report().batching;
  if (!batching) return std::nullopt;
  for (const Layout& layout : batching->facts.contract.*side) {
    if (layout.spec.name == name && layout.kind == Kind::dense) return layout.batch_axis;
  }
  return std::nullopt;
}

// A stream starts as one sample, whose lengths, such as that of a cache, are 0.
Result<Shape> empty_shape(const Port& input, const Servable& model) {
  Shape shape = input.shape;
  const auto variable = std::ranges::count(shape, kVariable);
  if (input.ranked && variable == 0) return shape;
  const auto batch_axis = batch_axis_of(input.name, &Contract::inputs, model);
  const auto counts_samples = [&](const Port& other) {
    return other.name != input.name && !other.shape.empty() && other.shape.front() == kVariable;
  };
  const bool has_batches = std::ranges::any_of(model.view().inputs, counts_samples);
  if (!input.ranked || (!batch_axis && has_batches && variable > 1)) {
    return invalid("its shape {} leaves its first value open; give that in `initial_state`",
                   to_string(shape));
  }
  if (batch_axis && shape[*batch_axis] == kVariable) shape[*batch_axis] = 1;
  std::ranges::replace(shape, kVariable, !batch_axis && has_batches ? 1 : 0);
  return shape;
}

Result<Tensor> initial_value(const SequenceState& state, const Port& input, const Servable& model) {
  if (state.initial) return *state.initial;
  WEIR_LET(Shape shape, state.initial_shape ? *state.initial_shape : empty_shape(input, model));
  WEIR_LET(const std::int64_t count, checked_element_count(shape));
  if (count > kMaxInitialBytes / static_cast<std::int64_t>(element_size(input.dtype))) {
    return invalid("its shape {} is past the limit of {} bytes", to_string(shape),
                   kMaxInitialBytes);
  }
  if (state.initial_file) {
    WEIR_LET(const std::string raw, read_file(*state.initial_file, kMaxInitialBytes));
    return WEIR_WITHIN(state.initial_file->string(), from_raw(input.dtype, shape, raw));
  }
  TensorBuilder zeros(input.dtype, std::move(shape));
  zeros.fill(0);
  return std::move(zeros).finish();
}

Result<Tensor> id_tensor(const SequenceControl& control, const SequenceId& id, Shape shape) {
  const auto* const text = std::get_if<std::string>(&id);
  if ((text != nullptr) != (control.dtype == DType::bytes)) {
    return invalid("\"sequence_id\" must be {}, since input {} is {}",
                   text != nullptr ? "a number" : "a string", quote(control.input),
                   to_string(control.dtype));
  }
  if (text != nullptr) return from_strings(std::move(shape), std::array{std::string_view(*text)});
  const std::uint64_t number = std::get<std::uint64_t>(id);
  const std::size_t size = element_size(control.dtype);
  // Two ids must not reach the model as one.
  if (size < sizeof number && number > UINT32_MAX) {
    return invalid("\"sequence_id\" must fit in the {} of input {}", to_string(control.dtype),
                   quote(control.input));
  }
  return from_raw(control.dtype, std::move(shape), {reinterpret_cast<const char*>(&number), size});
}

}  // namespace

Result<StepTensors> StepTensors::make(SequenceSettings settings, const Servable& model) {
  StepTensors made(std::move(settings), model.view());
  made.view_.takes_sequences = made.view_.stateful = true;
  for (const SequenceState& state : made.settings_.states) {
    WEIR_TRY_IN("state " + quote(state.input), made.add(state, model));
  }
  std::vector<NamedValue> idle;
  for (const SequenceControl& control : made.settings_.controls) {
    std::erase_if(made.view_.inputs, [&](const Port& port) { return port.name == control.input; });
    WEIR_LET(Tensor value, made.control_for(control, nullptr));
    idle.emplace_back(control.input, Value{std::move(value)});
  }
  made.idle_controls_ = std::make_shared<const std::vector<NamedValue>>(std::move(idle));
  return made;
}

Status StepTensors::add(const SequenceState& state, const Servable& model) {
  WEIR_LET(const Port* const input, find_port(model.view().inputs, "input", state.input));
  WEIR_LET(const Port* const output, find_port(model.view().outputs, "output", state.output));
  if (input->dtype != output->dtype ||
      (input->ranked && output->ranked && !compatible(input->shape, output->shape))) {
    return invalid("it is {} {}, but output {} is {} {}", to_string(input->dtype),
                   to_string(input->shape), quote(output->name), to_string(output->dtype),
                   to_string(output->shape));
  }
  const auto taken = batch_axis_of(state.input, &Contract::inputs, model);
  const auto given = batch_axis_of(state.output, &Contract::outputs, model);
  if (taken && given && taken != given) {
    return invalid("it has its samples along axis {}, but output {} along axis {}", *taken,
                   quote(state.output), *given);
  }
  WEIR_LET(Tensor initial, initial_value(state, *input, model));
  WEIR_TRY(check_input(*input, {initial}));
  initial_.push_back(std::move(initial));
  state_inputs_.push_back(*input);
  std::erase_if(view_.inputs, [&](const Port& port) { return port.name == state.input; });
  std::erase_if(view_.outputs,
                [&](const Port& port) { return port.name == state.output && !state.shown; });
  return {};
}

// With no step, it is for a row that has none.
Result<Tensor> StepTensors::control_for(const SequenceControl& control,
                                        const SequenceStep* step) const {
  using enum SequenceControl::Kind;
  Shape shape(view_.batched ? 2 : 1, 1);
  if (control.kind == id) {
    const SequenceId none = control.dtype == DType::bytes ? SequenceId("") : SequenceId();
    return id_tensor(control, step != nullptr ? step->id : none, std::move(shape));
  }
  const bool set = step != nullptr &&
                   (control.kind == ready || (control.kind == start ? step->start : step->end));
  return from_doubles(control.dtype, std::move(shape), {&control.false_true.at(set ? 1 : 0), 1});
}

Status StepTensors::admit(const SequenceStep& step, Request& request) const {
  WEIR_TRY(check_request(view_, request));
  for (const auto& [name, value] : request.inputs) {
    const bool one = !view_.batched || (value.lod.empty() && value.tensor.shape().front() == 1);
    if (settings_.one_sample && !one) {
      return invalid("input {}: a step of a sequence must have one sample", quote(name));
    }
  }
  for (const SequenceControl& control : settings_.controls) {
    WEIR_LET(Tensor value, control_for(control, &step));
    request.inputs.emplace_back(control.input, Value{std::move(value)});
  }
  return {};
}

std::string StepTensors::text() const {
  return comma_list(std::views::zip(settings_.states, initial_), [](const auto& each) {
    const auto& [state, initial] = each;
    return std::format("{} is fed from {}, and starts with the shape {}", quote(state.input),
                       quote(state.output), to_string(initial.shape()));
  });
}

void StepTensors::add_missing_state(Request& request) const {
  for (const auto [state, initial] : std::views::zip(settings_.states, initial_)) {
    if (!std::ranges::contains(request.inputs, state.input, &NamedValue::name)) {
      request.inputs.emplace_back(state.input, Value{initial});
    }
  }
}

void StepTensors::add_state(std::span<const Tensor> state, Request& request) const {
  if (state.empty()) return;
  if (request.outputs.empty()) {
    for (const Port& port : view_.outputs) request.outputs.push_back(port.name);
  }
  for (const auto [named, tensor] : std::views::zip(settings_.states, state)) {
    request.inputs.emplace_back(named.input, Value{tensor});
    if (!std::ranges::contains(request.outputs, named.output)) {
      request.outputs.push_back(named.output);
    }
  }
}

Result<std::vector<Tensor>> StepTensors::take_state(std::span<const std::string> asked,
                                                    Reply& reply) const {
  std::vector<Tensor> state;
  for (const auto [named, input] : std::views::zip(settings_.states, state_inputs_)) {
    const auto output = std::ranges::find(reply.outputs, named.output, &NamedValue::name);
    if (output == reply.outputs.end()) {
      return fail(Code::internal, "it gave no output {}", quote(named.output));
    }
    if (const Status fits = check_input(input, output->value); !fits) {
      return fail(Code::internal, "output {} can't be the next {}", quote(named.output),
                  fits.error().message);
    }
    state.push_back(copy_of(output->value.tensor));
  }
  std::erase_if(reply.outputs, [&](const NamedValue& output) {
    return asked.empty() ? !std::ranges::contains(view_.outputs, output.name, &Port::name)
                         : !std::ranges::contains(asked, output.name);
  });
  return state;
}

}  // namespace weir
