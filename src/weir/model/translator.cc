#include "weir/model/translator.h"

#include <algorithm>
#include <utility>

#include "weir/base/text.h"
#include "weir/model/ports.h"

namespace weir {
namespace {

template <typename Layouts>
const TensorSpec* spec_named(const Layouts& layouts, const std::string& name) {
  const auto found = std::ranges::find(layouts, name, [](auto& each) { return each.spec.name; });
  return found == layouts.end() ? nullptr : &found->spec;
}

template <typename Layouts>
Status check_declared(DeclaredPort& tensor, const Layouts& layouts, std::string_view side) {
  const TensorSpec* spec = spec_named(layouts, tensor.name);
  if (spec == nullptr) {
    return invalid("{0}: the model has no {1} {2}; its {1}s are: {3}", tensor.where, side,
                   quote(tensor.name),
                   comma_list(layouts, [](const Layout& each) { return quote(each.spec.name); }));
  }
  if (spec->dtype != tensor.dtype) {
    return invalid("{}: {} {} is declared as {}, but the model has {}", tensor.where, side,
                   quote(tensor.name), to_string(tensor.dtype), to_string(spec->dtype));
  }
  // Triton's dims can't be empty, so a scalar is declared as [1].
  if (spec->ranked && spec->axes.empty() && tensor.model_shape() == Shape{1}) {
    tensor.reshape = Shape();
  }
  if (!spec->ranked || tensor.shaped_like || compatible(spec->shape(), tensor.model_shape())) {
    return {};
  }
  return invalid("{}: {} {} is declared with the shape {}, but the model has {}", tensor.where,
                 side, quote(tensor.name), to_string(tensor.model_shape()),
                 to_string(spec->shape()));
}

// Clients send keys in place of an input that is fed from a table, so those are what is declared.
Status fit_to_feeds(DeclaredPort& input, const ModelFacts& facts) {
  const TensorSpec* sent = spec_named(facts.inputs, input.name);
  for (const Feed& feed : facts.feeds) {
    if (sent != nullptr || facts.contract.inputs[feed.input].spec.name != input.name) continue;
    return invalid("{}: input {} is fed from table {}, so declare its keys, {}, in its place",
                   input.where, quote(input.name), quote(feed.table), quote(feed.keys));
  }
  if (sent == nullptr || !std::ranges::contains(facts.feeds, input.name, &Feed::keys)) return {};
  // Triton's dims can't be empty, so one key a sample is declared as [1].
  if (!input.reshape && !input.flat && input.shape.size() == sent->axes.size() + 1 &&
      input.shape.back() == 1) {
    input.reshape = Shape(input.shape.begin(), input.shape.end() - 1);
  }
  return {};
}

// Where the samples of an input of shape `source` lie once it is flattened.
Lod flat_lod(ShapeView source) {
  const std::int64_t each = element_count(source.subspan(1));
  Lod lod;
  for (std::int64_t sample = 0; sample <= source[0]; ++sample) lod.push_back(sample * each);
  return lod;
}

// For a batch of that request alone.
Tensor make_derived_input(const DerivedInput& wanted, ShapeView source) {
  using enum DerivedInput::Kind;
  if (const auto form = wanted.lod_form()) {
    return encode_lod(flat_lod(source), *form, wanted.dtype);
  }
  const ShapeView sample = source.subspan(1);
  if (wanted.kind == longest) {
    TensorBuilder only_its_shape(wanted.dtype, {element_count(sample)});
    only_its_shape.fill(0);
    return std::move(only_its_shape).finish();
  }
  std::vector<double> sizes;
  for (std::int64_t i = 0; i < source[0]; ++i) sizes.append_range(sample);
  const Shape shape =
      wanted.kind == shapes ? Shape{source[0], std::ssize(sample)} : Shape{std::ssize(sizes)};
  return from_doubles(wanted.dtype, shape, sizes);
}

}  // namespace

Translator::Translator(Interface interface, const ModelFacts& facts)
    : interface_(std::move(interface)) {
  for (const Layout& input : facts.inputs) kinds_[input.spec.name] = input.kind;
}

Result<Translator> Translator::make(Interface interface, const ModelFacts& facts) {
  Translator translator(std::move(interface), facts);
  WEIR_TRY(translator.check_against(facts));
  return translator;
}

Status Translator::check_against(const ModelFacts& facts) {
  for (DeclaredPort& input : interface_.inputs) {
    WEIR_TRY(fit_to_feeds(input, facts));
    WEIR_TRY(check_declared(input, facts.inputs, "input"));
  }
  for (DeclaredPort& output : interface_.outputs) {
    WEIR_TRY(check_declared(output, facts.contract.outputs, "output"));
  }
  for (const DerivedInput& input : interface_.derived_inputs) {
    const bool matrix = input.kind == DerivedInput::Kind::shapes;
    DeclaredPort made{{input.name, input.dtype, Shape(matrix ? 2 : 1, kVariable)}};
    made.where = input.where;
    WEIR_TRY(check_declared(made, facts.inputs, "input"));
  }
  if (interface_.inputs.empty()) return {};
  for (const auto& [name, kind] : kinds_) {
    if (!std::ranges::contains(interface_.inputs, name, &DeclaredPort::name) &&
        !std::ranges::contains(interface_.derived_inputs, name, &DerivedInput::name)) {
      return invalid("{}: the model's input {} is not declared", interface_.file.string(),
                     quote(name));
    }
  }
  return {};
}

Result<OutputShapes> Translator::to_model(const ModelView& view, Request& request) const {
  for (const std::string& name : request.outputs) WEIR_TRY(find_port(view.outputs, "output", name));
  const bool all_outputs = request.outputs.empty();
  OutputShapes shapes;
  for (const DeclaredPort& output : interface_.outputs) {
    if (all_outputs) request.outputs.push_back(output.name);
    const auto source = std::ranges::find(request.inputs, output.shaped_like, &NamedValue::name);
    if (source != request.inputs.end()) shapes[output.name] = source->value.tensor.shape();
  }
  if (!interface_.inputs.empty()) {
    for (NamedValue& input : request.inputs) WEIR_TRY(translate_input(view, input));
    add_derived_inputs(request.inputs);
  }
  return shapes;
}

Status Translator::translate_input(const ModelView& view, NamedValue& input) const {
  WEIR_LET(const Port* port, find_port(view.inputs, "input", input.name));
  WEIR_TRY(check_input(*port, input.value));
  const DeclaredPort& declared =
      interface_.inputs[static_cast<std::size_t>(port - view.inputs.data())];
  const bool measured =
      std::ranges::contains(interface_.derived_inputs, input.name, &DerivedInput::source);
  if (!input.value.lod.empty() && (declared.reshape || declared.flat || measured)) {
    return invalid("input {} can't take lod offsets, since config.pbtxt works on its shape",
                   quote(input.name));
  }
  if (const Shape& shape = input.value.tensor.shape();
      measured && !shape.empty() && (shape[0] < 1 || shape[0] > kMaxBlocks)) {
    return invalid("input {} must have 1 to {} samples, got {}", quote(input.name), kMaxBlocks,
                   shape[0]);
  }
  if (declared.reshape) {
    input.value.tensor = reshape_by(input.value.tensor, declared.shape, *declared.reshape);
  }
  return {};
}

// Also flattens the ragged inputs, once their shapes have been read.
void Translator::add_derived_inputs(std::vector<NamedValue>& inputs) const {
  for (const DerivedInput& wanted : interface_.derived_inputs) {
    const auto source = std::ranges::find(inputs, wanted.source, &NamedValue::name);
    if (source == inputs.end()) continue;  // The model says what is missing.
    const Shape shape = source->value.tensor.shape();
    if (kinds_.at(wanted.name) == Kind::offsets) {
      source->value.lod = flat_lod(shape);  // The model spells it out for each batch.
    } else {
      inputs.push_back({wanted.name, {make_derived_input(wanted, shape)}});
    }
  }
  for (const DeclaredPort& declared : interface_.inputs) {
    if (!declared.flat) continue;
    const auto input = std::ranges::find(inputs, declared.name, &NamedValue::name);
    if (input == inputs.end()) continue;
    Tensor& tensor = input->value.tensor;
    tensor = tensor.reshaped({element_count(tensor.shape())});
  }
}

Status Translator::to_client(const OutputShapes& shapes, Reply& reply) const {
  for (auto& [name, value] : reply.outputs) {
    const auto declared = std::ranges::find(interface_.outputs, name, &DeclaredPort::name);
    if (declared == interface_.outputs.end()) continue;
    const auto misfit = [&](const Shape& wanted) {
      return fail(Code::internal, "output {} has the shape {}, but config.pbtxt needs {}",
                  quote(name), to_string(value.tensor.shape()), to_string(wanted));
    };
    if (const auto like = shapes.find(name); like != shapes.end()) {
      const Shape& shape = like->second;
      if (element_count(shape) != element_count(value.tensor.shape())) return misfit(shape);
      value = {value.tensor.reshaped(shape)};
    } else if (declared->reshape && value.lod.empty()) {
      if (!compatible(*declared->reshape, value.tensor.shape())) return misfit(*declared->reshape);
      value.tensor = reshape_by(value.tensor, *declared->reshape, declared->shape);
    }
  }
  return {};
}

}  // namespace weir
