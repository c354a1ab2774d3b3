#include "weir/batching/check/step.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <stdexcept>
#include <utility>

namespace weir::trace {
namespace {

// The shape that the file states or that its runtime infers, with symbols for what varies.
std::optional<Dims> stated_dims(const Graph& graph, const std::string& name) {
  const auto& axes = graph.facts(name).axes;
  if (!axes) return std::nullopt;
  Dims dims;
  for (const Axis& axis : *axes) {
    dims.push_back({axis.variable() ? Size::extent(std::format("{} {}", name, dims.size()))
                                    : Size(axis.size)});
  }
  return dims;
}

// Fills in what follows from the elements, where they are known.
void note_elements(Traced& value) {
  std::vector<double> all = value.reals;
  if (all.empty() && value.content) {
    for (const Size& element : *value.content) {
      const auto number = element.number();
      if (!number) return;
      all.push_back(static_cast<double>(*number));
    }
  }
  if (!all.empty() && std::ranges::count(all, all[0]) == std::ssize(all)) value.uniform = all[0];
  if (!value.uniform || !value.dims) return;
  value.least = *value.uniform;
  for (Dim& dim : *value.dims) {
    dim.even = true;
    dim.filler = value.uniform;
  }
}

Traced read_constant(const Graph& graph, const std::string& name) {
  const ValueFacts& facts = graph.facts(name);
  Traced value{.dims = stated_dims(graph, name),
               .reals = facts.reals,
               .floating = !facts.reals.empty(),
               .boolean = facts.dtype == DType::boolean};
  if (facts.content) value.content.emplace(facts.content->begin(), facts.content->end());
  const auto whole = [](double real) { return std::abs(real) < 1e7 && real == std::trunc(real); };
  if (value.floating && std::ranges::all_of(facts.reals, whole)) {
    value.content.emplace();
    for (const double real : facts.reals) value.content->emplace_back(std::llround(real));
  }
  note_elements(value);
  if (!value.content || !value.dims || value.content->size() < 2) return value;
  // With a fixed batch size, exporters write a range out.
  const auto along = std::ranges::find(*value.dims, Size(std::ssize(*value.content)), &Dim::size);
  std::int64_t next = 0;
  if (along != value.dims->end() &&
      std::ranges::all_of(*value.content, [&](const Size& each) { return each == next++; })) {
    value.origin = 0;
    along->step = 1;
  }
  return value;
}

}  // namespace

const Traced& Pass::value(const std::string& name) {
  if (const auto found = values.find(name); found != values.end()) return found->second;
  return values[name] =
             graph->facts(name).constant
                 ? read_constant(*graph, name)
                 : Traced{.fault =
                              Fault{nullptr, "a value that the graph does not define may cross"}};
}

Step::Step(Pass& in, const Node& at)
    : pass(in), node(at), uses_(at.inputs.size()), outputs_(at.outputs.size()) {
  for (const std::string& name : node.inputs) {
    inputs_.push_back(name.empty() ? nullptr : &pass.value(name));
  }
}

bool Step::has(std::size_t input) const {
  return input < inputs_.size() && inputs_[input] != nullptr;
}

const Traced& Step::data(std::size_t input) {
  const Traced& operand = look(input);
  uses_[input] = Use::data;
  inherit(operand);
  return operand;
}

const Traced& Step::look(std::size_t input) {
  require(has(input));
  uses_[input] = std::max(uses_[input], Use::look);
  return *inputs_[input];
}

void Step::inherit(const Traced& operand) {
  if (!inherited_) inherited_ = operand.fault;
  declared_ = declared_ || operand.declared;
}

Sizes Step::sizes(std::size_t input) {
  const Traced& operand = look(input);
  if (operand.content) return *operand.content;
  require(operand.steady(), "takes a size from values that vary along");
  const std::int64_t count = product(operand.shape()).number().value_or(-1);
  require(count >= 0 && count <= kMaxContent);
  Sizes symbols;
  for (std::int64_t i = 0; i < count; ++i) {
    symbols.push_back(Size::integer(std::format("{} {}", node.inputs[input], i)));
  }
  return symbols;
}

std::optional<Integers> Step::list(std::string_view key, std::size_t input) {
  if (const auto found = node.attributes.find(key); found != node.attributes.end()) {
    return found->second;
  }
  if (!has(input)) return std::nullopt;
  Integers numbers;
  for (const Size& element : sizes(input)) {
    const auto number = element.number();
    if (!number) throw Refusal{"takes its axes at run time, and may work across"};
    numbers.push_back(*number);
  }
  return numbers;
}

std::size_t Step::axis(std::int64_t otherwise) {
  return axis_in(look(0).rank(), node.attribute("axis", otherwise));
}

Dim Step::spread(const Size& size) const {
  Dim dim{.size = size.at_least(0) ? size : Size::result_of("size", {size}), .even = true};
  for (const Size& count : pass.counts) {
    const auto inner = size.over(count);
    if (inner && size.moves() && !inner->moves()) dim.lane = {count, *inner};
  }
  return dim;
}

Dim Step::unrelated(std::size_t axis, std::size_t output) const {
  const std::string name = output < node.outputs.size() ? node.outputs[output] : "";
  const auto stated = stated_dims(*pass.graph, name);
  if (stated && axis < stated->size()) return (*stated)[axis];
  return {Size::extent(std::format("{} {}", name, axis))};
}

void Step::cross(const Dim& dim, bool neutral, std::string_view action) {
  if (!dim.lane) return;
  require(pass.padding && (neutral || declared_), action);
  pass.on_trust = pass.on_trust || !neutral;
}

bool Step::hidden(const Dim& dim, double sign) {
  const bool out = dim.lane && dim.masked_out(sign);
  pass.by_score = pass.by_score || out;
  if (out) pass.mask_depth = std::min(pass.mask_depth, std::abs(dim.filler.value_or(kInfinity)));
  return out;
}

void Step::give(Traced value, std::size_t output) {
  if (output < outputs_.size()) outputs_[output] = std::move(value);
}

Traced Step::finished(Traced value) const {
  value.declared = declared_;
  value.fault = inherited_;
  if (!value.dims) return value;
  bool counts = false;  // Its values tell how many positions there are, or which sample is which.
  int lanes = 0;
  for (Dim& dim : *value.dims) {
    const Size own = dim.lane ? dim.size.over(dim.lane->count).value_or(dim.size) : dim.size;
    require(!own.moves(), "makes an axis whose size depends on");
    if (!value.origin || dim.size == 1) dim.step = 0;
    counts = counts || dim.step.moves() || (dim.lane && !pass.padding && dim.step != 0);
    lanes += dim.lane ? 1 : 0;
  }
  require(pass.padding || lanes < 2, "pairs each position with every other along");
  note_elements(value);
  if (!value.content && !value.origin) return value;
  counts = counts || (value.origin && value.origin->moves()) ||
           (value.content && std::ranges::any_of(*value.content, &Size::moves));
  if (!counts) value.fault.reset();
  if (counts && !value.fault) value.fault = {&node, "makes values that depend on the size of"};
  return value;
}

// Any operator gives steady outputs from steady inputs.
Traced Step::refused(std::size_t output, std::string_view action) const {
  std::optional<Fault> fault;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!has(i) || inputs_[i]->steady()) continue;
    const bool excused = uses_[i] == Use::look && inputs_[i]->dims;
    const std::optional<Fault>& own = inputs_[i]->fault;
    if (own && !excused && (own->node != nullptr || action != kNotKnown)) return {.fault = own};
    fault = {&node, std::string(action)};
  }
  if (fault) return {.fault = fault};
  return {.dims = stated_dims(*pass.graph, node.outputs[output]), .declared = declared_};
}

void Step::apply(void (*rule)(Step&)) {
  std::string_view action = kNotKnown;
  std::vector<std::optional<Traced>> made(outputs_.size());
  try {
    require(rule != nullptr);
    rule(*this);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      require(!has(i) || uses_[i] != Use::none || inputs_[i]->steady(), kWorksAcross);
    }
    for (std::size_t i = 0; i < made.size(); ++i) {
      made[i] = outputs_[i].transform([&](Traced& value) { return finished(std::move(value)); });
    }
    action = kWorksAcross;
  } catch (const Refusal& refusal) {
    action = refusal.action;
  } catch (const std::out_of_range&) {  // NOLINT(bugprone-empty-catch)
    // The node's operands or attributes don't fit its operator, so nothing is known of it.
  }
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    std::optional<Traced>& value = made[i];
    pass.values[node.outputs[i]] = value ? *std::move(value) : refused(i, action);
  }
}

}  // namespace weir::trace
