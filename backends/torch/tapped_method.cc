#include "tapped_method.h"

#include <torch/csrc/jit/runtime/custom_operator.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "operands.h"

namespace weir::libtorch {
namespace {

constexpr const char* kTap = "weir::tap";
constexpr std::string_view kIteration = "iteration";

// A tap's first argument is the address of its TappedOperator.
void register_tap() {
  const auto tap = [](jit::Stack& stack) {
    const auto count = static_cast<std::size_t>(jit::pop(stack).toInt());
    const auto values = jit::last(stack, count);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    reinterpret_cast<const TappedOperator*>(values[0].toInt())->report(values.slice(1));
    jit::drop(stack, count);
  };
  static const jit::RegisterOperators once({jit::Operator(std::string(kTap) + "(...) -> ()", tap,
                                                          c10::AliasAnalysisKind::CONSERVATIVE)});
}

bool holds_tensors(const jit::Value* value) {
  const c10::Type& type = *value->type();
  return type.isSubtypeOf(*c10::OptionalType::ofTensor()) ||
         type.isSubtypeOf(*c10::ListType::ofTensors());
}

bool worth_a_tap(const jit::Node& node) {
  return !node.blocks().empty() ||
         (!node.kind().is_prim() && std::ranges::any_of(node.outputs(), holds_tensors));
}

// A list that is made on the spot, as for cat(), stands for its members. They have names.
std::vector<jit::Value*> tensor_inputs(jit::Node& node) {
  std::vector<jit::Value*> inputs;
  for (jit::Value* input : node.inputs()) {
    if (!holds_tensors(input)) continue;
    const bool made_here = input->node()->kind() == c10::prim::ListConstruct;
    const auto members = made_here ? input->node()->inputs() : c10::ArrayRef<jit::Value*>(input);
    inputs.insert(inputs.end(), members.begin(), members.end());
  }
  return inputs;
}

// The arguments that are plain numbers or truths, as JSON.
std::string parameters_of(const jit::Node& node) {
  const c10::FunctionSchema* const schema = node.maybeSchema();
  std::ostringstream json;
  json << std::boolalpha;
  for (std::size_t i = 0; schema != nullptr && i < schema->arguments().size(); ++i) {
    const c10::IValue value = jit::toIValue(node.input(i)).value_or(c10::IValue());
    const auto write = [&](auto plain) {
      json << (json.tellp() > 0 ? ",\"" : "\"") << schema->arguments()[i].name() << "\":" << plain;
    };
    if (value.isBool()) write(value.toBool());
    if (value.isInt()) write(value.toInt());
    if (value.isDouble() && std::isfinite(value.toDouble())) write(value.toDouble());
  }
  return "{" + json.str() + "}";
}

bool overwrites_first_input(const jit::Node& node) {
  const c10::FunctionSchema* const schema = node.maybeSchema();
  return schema != nullptr && !schema->arguments().empty() &&
         node.input(0)->type()->isSubtypeOf(*c10::TensorType::get()) &&
         schema->is_mutable({c10::SchemaArgType::input, 0});
}

TappedOperator::Operand describe(const jit::Value& value) {
  std::string attribute = attribute_path(value);
  if (!attribute.empty()) return {std::move(attribute), true};
  return {value.debugName(), value.node()->kind() == c10::prim::Constant};
}

}  // namespace

void TappedOperator::report(c10::ArrayRef<c10::IValue> values) const {
  Operands seen;
  std::size_t inputs_seen = 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    seen.add(operands[i].name, values[i], operands[i].constant);
    if (i < input_count) inputs_seen = seen.all().size();
  }
  std::vector<WeirStep> steps;
  steps.reserve(path.size());
  for (std::size_t counter = operands.size(); const auto& [id, name, type] : path) {
    steps.push_back(
        {name == kIteration ? values[counter++].toInt() : id, name.c_str(), type.c_str()});
  }
  backend::report(*sink, steps, parameters.c_str(), seen.all(), inputs_seen);
}

TappedMethod::TappedMethod(const jit::Module& module, const WeirTap& sink)
    : module_(module), sink_(sink) {
  register_tap();
  const std::shared_ptr<jit::Graph> graph = module_.get_method("forward").graph()->copy();
  scopes_ = inline_calls(*graph);
  add_taps(*graph->block(), {});
  code_ = std::make_unique<jit::Code>(graph, "twin");
}

c10::IValue TappedMethod::run(jit::Stack arguments) {
  arguments.insert(arguments.begin(), module_._ivalue());
  jit::InterpreterState(*code_).run(arguments);
  return arguments.front();
}

void TappedMethod::add_taps(jit::Block& block, const Place& place) {
  const std::vector<jit::Node*> nodes(block.nodes().begin(), block.nodes().end());
  for (std::int64_t id = 0; jit::Node* node : nodes) {
    if (!worth_a_tap(*node)) continue;
    const std::string type = node->kind().toUnqualString();
    std::string name = scopes_[node] + "/" + type;
    if (const int before = times_named_[name]++) name += "_" + std::to_string(before);
    Place here = place;
    here.path.push_back({id++, std::move(name), type});
    for (std::int64_t branch = 0; jit::Block* body : node->blocks()) {
      Place inside = here;
      if (node->kind() == c10::prim::Loop) {
        inside.path.push_back({0, std::string(kIteration), ""});
        inside.counters.push_back(body->inputs().front());
      } else {
        inside.path.push_back({branch, branch == 0 ? "then_branch" : "else_branch", ""});
      }
      add_taps(*body, inside);
      ++branch;
    }
    add_tap(*node, here);
  }
}

void TappedMethod::add_tap(jit::Node& node, const Place& place) {
  jit::Graph& graph = *node.owningGraph();
  TappedOperator& tapped =
      operators_.emplace_back(TappedOperator{&sink_, place.path, parameters_of(node)});
  std::vector<jit::Value*> values = tensor_inputs(node);
  tapped.input_count = values.size();
  std::ranges::copy_if(node.outputs(), std::back_inserter(values), holds_tensors);
  for (const jit::Value* value : values) tapped.operands.push_back(describe(*value));

  const jit::WithInsertPoint before(&node);
  if (overwrites_first_input(node)) {
    // The tap needs the input as it was, and later readers must know it by its new name.
    if (place.path.size() == 1) values[0]->replaceAllUsesAfterNodeWith(&node, node.output(0));
    values[0] = graph.insert(c10::aten::clone, {values[0]});
  }
  values.insert(values.begin(), graph.insertConstant(reinterpret_cast<std::int64_t>(&tapped)));
  values.insert(values.end(), place.counters.begin(), place.counters.end());
  graph.create(c10::Symbol::fromQualString(kTap), values, 0)->insertAfter(&node);
}

}  // namespace weir::libtorch
