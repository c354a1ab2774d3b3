#include "inline_calls.h"

#include <torch/csrc/jit/api/function_impl.h>

namespace weir::libtorch {
namespace {

jit::GraphFunction* callee_of(const jit::Node& node) {
  if (node.kind() == c10::prim::CallFunction) {
    return jit::tryToGraphFunction(*node.input(0)->type()->expect<c10::FunctionType>()->function());
  }
  if (node.kind() != c10::prim::CallMethod) return nullptr;
  const auto type = node.input(0)->type()->cast<c10::ClassType>();  // Null for an interface.
  return type ? jit::tryToGraphFunction(type->getMethod(node.s(c10::attr::name))) : nullptr;
}

// Nodes from `first` up to `end`, which is not one of them.
void inline_stretch(jit::Node* first, const jit::Node* end, const std::string& scope,
                    Scopes& scopes) {
  for (jit::Node *node = first, *next = nullptr; node != end; node = next) {
    next = node->next();
    const jit::GraphFunction* const callee = callee_of(*node);
    if (callee == nullptr) {
      scopes[node] = scope;
      for (jit::Block* block : node->blocks()) {
        inline_stretch(block->return_node()->next(), block->return_node(), scope, scopes);
      }
      continue;
    }
    const bool method = node->kind() == c10::prim::CallMethod;
    const std::string module = method ? attribute_path(*node->input(0)) : "";
    jit::Node* const before = node->prev();
    node->owningGraph()->setInsertPoint(node);
    const auto outputs = jit::insertGraph(*node->owningGraph(), *callee->graph(),
                                          node->inputs().slice(method ? 0 : 1));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      node->output(i)->replaceAllUsesWith(outputs[i]);
    }
    node->destroy();
    inline_stretch(before->next(), next, module.empty() ? scope : module, scopes);
  }
}

}  // namespace

Scopes inline_calls(jit::Graph& graph) {
  Scopes scopes;
  inline_stretch(graph.return_node()->next(), graph.return_node(), "", scopes);
  graph.setInsertPoint(graph.return_node());  // The last one has been destroyed.
  return scopes;
}

std::string attribute_path(const jit::Value& value) {
  const jit::Node& node = *value.node();
  if (node.kind() != c10::prim::GetAttr) return "";
  return attribute_path(*node.input()) + "/" + node.s(c10::attr::name);
}

}  // namespace weir::libtorch
