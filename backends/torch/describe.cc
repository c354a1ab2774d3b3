#include "describe.h"

#include <algorithm>
#include <unordered_map>

#include "script_values.h"
#include "tensors.h"

namespace weir::libtorch {
namespace {

using Refs = std::vector<Held::Ref>;

Held::Ref hold(const c10::IValue& value) {
  const auto held = std::make_shared<Held>(Held{.tensor = value.isTensor(), .state = true});
  if (!value.isList() && !value.isTuple()) {
    held->constant = value;
    return held;
  }
  held->items.emplace();
  const auto items = value.isList() ? value.toListRef().vec() : value.toTupleRef().elements().vec();
  for (const c10::IValue& item : items) held->items->push_back(hold(item));
  return held;
}

// All that is inside these, and they themselves.
Refs contents_of(Refs all) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Refs inner = all[i]->items.value_or(Refs());
    all.insert(all.end(), inner.begin(), inner.end());
  }
  return all;
}

void share_memory(const Held::Ref& view, const Refs& sources) {
  const auto all = std::make_shared<std::vector<std::weak_ptr<Held>>>(1, view);
  for (const Held::Ref& source : contents_of(sources)) {
    if (source->constant && !source->tensor) continue;
    view->state = view->state || source->state;
    const auto known = source->aliases;
    if (known == all) continue;
    for (const auto& each : known ? *known : std::vector<std::weak_ptr<Held>>{source}) {
      if (const Held::Ref alias = each.lock()) all->emplace_back(alias).lock()->aliases = all;
    }
  }
  view->aliases = all;
}

class ScriptReader {
 public:
  ScriptReader(Scopes scopes, const WeirGraphSink& sink) : out(sink), scopes_(std::move(scopes)) {}

  backend::Translation out;
  std::unordered_map<const jit::Value*, Held::Ref> values;

  Held::Ref define(const jit::Value* value, std::string name) {
    const bool tensor = value->type()->cast<c10::TensorType>() != nullptr;
    return values[value] = std::make_shared<Held>(Held{
               .name = std::move(name), .block = value->node()->owningBlock(), .tensor = tensor});
  }

  void read_block(const jit::Block& block) {
    for (const jit::Node* node : block.nodes()) {
      Refs operands;
      for (const jit::Value* input : node->inputs()) operands.push_back(values.at(input));
      const std::string op = node->kind().toUnqualString();
      out.source = (scopes_.contains(node) ? scopes_.at(node) : "") + "/" + op;
      if (op == "SetAttr") fail(WEIR_UNSUPPORTED, "it changes its own state");
      if (!node->blocks().empty()) {
        read_control(*node, operands);
      } else if (!read_structure(*node, op, operands) && !read_item(*node, op, operands)) {
        read_operator(*node, op, operands);
      }
    }
  }

 private:
  // Constants and containers, which need no operator.
  bool read_structure(const jit::Node& node, const std::string& op, const Refs& operands) {
    if (node.outputs().size() != 1) return false;
    const jit::Value* result = node.output();
    if (op == "Constant" || op == "Uninitialized") {
      values[result] =
          hold(op == "Constant" ? jit::toIValue(result).value_or(c10::IValue()) : c10::IValue());
    } else if (const auto owner = op == "GetAttr" ? operands[0]->constant : std::nullopt) {
      values[result] = hold(owner->toObjectRef().getAttr(node.s(c10::attr::name)));
    } else if (op == "ListConstruct" || op == "TupleConstruct") {
      define(result, "")->items = operands;
      const auto tuple = result->type()->cast<c10::TupleType>();
      if (!tuple || !tuple->schema()) return true;
      for (const auto& field : tuple->schema()->arguments()) {
        values[result]->keys.push_back(field.name());
      }
    } else if (op == "DictConstruct") {
      const Held::Ref dictionary = define(result, "");
      Refs& items = dictionary->items.emplace();
      for (std::size_t i = 0; i + 1 < operands.size(); i += 2) {
        const auto& key = operands[i]->constant;
        dictionary->keys.push_back(key && key->isString() ? key->toStringRef() : "");
        items.push_back(operands[i + 1]);
      }
    } else if ((op == "__is__" || op == "__isnot__") && is_none(*operands[1]) &&
               (operands[0]->constant || operands[0]->tensor)) {
      values[result] = hold(is_none(*operands[0]) == (op == "__is__"));
    } else {
      return false;
    }
    return true;
  }

  static bool is_none(const Held& held) { return held.constant && held.constant->isNone(); }

  // Taking containers apart.
  bool read_item(const jit::Node& node, const std::string& op, const Refs& operands) {
    if (op == "ListUnpack" && !operands[0]->items) return unpack(node, operands[0]);
    const auto items = operands.empty() ? std::nullopt : operands[0]->items;
    if (!items) return false;
    if ((op == "ListUnpack" || op == "TupleUnpack") && items->size() == node.outputs().size()) {
      for (std::size_t i = 0; i < items->size(); ++i) values[node.output(i)] = (*items)[i];
      return true;
    }
    const auto key =
        op == "__getitem__" || op == "TupleIndex" ? operands[1]->constant : std::nullopt;
    if (!key) return false;
    const Names& keys = operands[0]->keys;
    std::int64_t at = -1;
    if (key->isString()) at = std::ranges::find(keys, key->toStringRef()) - keys.begin();
    if (key->isInt() && !node.input(0)->type()->cast<c10::DictType>()) {
      at = key->toInt() + (key->toInt() < 0 ? std::ssize(*items) : 0);
    }
    if (at < 0 || at >= std::ssize(*items)) return false;
    values[node.output()] = (*items)[static_cast<std::size_t>(at)];
    return true;
  }

  // A list of sizes, or the pieces of a tensor, whose number shows only here.
  bool unpack(const jit::Node& node, const Held::Ref& list) {
    const auto cut = pieces_.find(list.get());
    if (cut == pieces_.end() && node.input(0)->type()->str() != "int[]") return false;
    if (cut != pieces_.end() && list->name != cut->second.list) return false;
    const auto [op, whole, sizes, axis, _] =
        cut != pieces_.end() ? cut->second : Pieces{"unbind", list->name};
    Names names;
    for (const jit::Value* result : node.outputs()) {
      names.push_back(op == "unbind" ? out.op("Gather", {whole, out.integer(std::ssize(names))},
                                              {backend::ints("axis", {axis})})
                                     : out.fresh());
      share_memory(define(result, names.back()), {list});
    }
    if (op != "unbind") out.node("Split", {whole, sizes}, names, {backend::ints("axis", {axis})});
    return true;
  }

  void note_pieces(const std::string& op, const Refs& operands, const Held& list) {
    const auto axis = operands.empty() ? std::nullopt : operands.back()->constant;
    const bool listed = (op == "split" || op == "split_with_sizes") && operands[1]->items;
    if ((op != "unbind" && op != "chunk" && !listed) || !axis || !axis->isInt()) return;
    pieces_[&list] = {op, name_of(*operands[0], out), listed ? name_of(*operands[1], out) : "",
                      axis->toInt(), list.name};
  }

  void read_operator(const jit::Node& node, const std::string& op, const Refs& operands) {
    const c10::FunctionSchema* schema = node.maybeSchema();
    const bool in_place = op.ends_with('_') && !op.ends_with("__");
    const Names results = translate(node, in_place ? op.substr(0, op.size() - 1) : op, operands);
    for (std::size_t i = 0;
         schema != nullptr && i < std::min(operands.size(), schema->arguments().size()); ++i) {
      const auto* alias = schema->arguments()[i].alias_info();
      if (alias == nullptr || !alias->isWrite()) continue;
      overwrite(operands[i], node);
      if (i > 0 || !in_place || results.size() != 1 || !operands[0]->tensor) continue;
      operands[0]->name = results[0];
      values[node.output()] = operands[0];
      return;
    }
    // Dropout and type_as may return their operand, though their schemas don't say so.
    const bool views = schema == nullptr || op.ends_with("dropout") || op == "type_as" ||
                       op == "unchecked_cast" ||
                       std::ranges::any_of(schema->returns(),
                                           [](auto& each) { return each.alias_info() != nullptr; });
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Held::Ref result = define(node.output(i), results[i]);
      if (views) {
        share_memory(result, schema != nullptr && !operands.empty() ? Refs{operands[0]} : operands);
      }
      note_pieces(op, operands, *result);
    }
  }

  Names translate(const jit::Node& node, const std::string& op, const Refs& operands) {
    const bool own = node.kind().is_aten() || node.kind().is_prim();
    try {
      if (own && node.outputs().size() == 1 && !operands.empty()) {
        return {translate_aten(op, node, operands, out)};
      }
    } catch (const backend::Untranslated&) {  // NOLINT(bugprone-empty-catch): it is unknown, then.
    }
    Names inputs;
    for (const Held::Ref& operand : contents_of(operands)) {
      if (!operand->items) inputs.push_back(name_of(*operand, out));
    }
    Names results(node.outputs().size());
    for (std::string& result : results) result = out.fresh();
    out.node(op == "RaiseException" ? "weir.Raise" : "aten." + op, inputs, results);
    return results;
  }

  // From here on, nothing is known of it, nor of what shares its memory.
  void overwrite(const Held::Ref& target, const jit::Node& by) {
    if (!target->aliases) share_memory(target, {});
    const std::string unknown =
        out.op(std::string("aten.") + by.kind().toUnqualString(), {out.fresh()});
    for (const auto& each : *target->aliases) {
      const Held::Ref alias = each.lock();
      if (!alias) continue;
      if (alias->state) fail(WEIR_UNSUPPORTED, "it changes its own state");
      if (alias->block != by.owningBlock()) {
        fail(WEIR_UNSUPPORTED, "a branch or a loop changes an outer value in place");
      }
      alias->name = unknown;
      alias->items.reset();
    }
  }

  void read_control(const jit::Node& node, const Refs& operands) {
    const bool loops = node.kind() == c10::prim::Loop;
    if (!loops && node.kind() != c10::prim::If) {
      fail(WEIR_UNSUPPORTED, "it holds a ", node.kind().toQualString());
    }
    const auto settled = loops ? std::nullopt : operands[0]->constant;
    Names inputs;
    Names results(node.outputs().size());
    for (const Held::Ref& operand : operands) inputs.push_back(name_of(*operand, out));
    for (std::string& result : results) result = out.fresh();
    const std::int64_t outer =
        std::exchange(out.parent, out.node(loops ? "Loop" : "If", inputs, results));
    Refs sources = operands;
    for (const jit::Block* block : node.blocks()) {
      const char* const branch = block == node.blocks()[0] ? "then_branch" : "else_branch";
      if (settled && settled->toBool() != (block == node.blocks()[0])) continue;
      read_body(*block, loops ? "body" : branch, operands);
      for (const jit::Value* result : block->outputs()) sources.push_back(values.at(result));
    }
    out.parent = outer;
    for (std::size_t i = 0; i < results.size(); ++i) {
      share_memory(define(node.output(i), results[i]), sources);
    }
  }

  void read_body(const jit::Block& block, const std::string& role, const Refs& operands) {
    Names inputs;
    Names results(block.outputs().size());
    for (const jit::Value* input : block.inputs()) {
      inputs.push_back(out.fresh());
      share_memory(define(input, inputs.back()), operands);
    }
    if (!inputs.empty()) inputs.insert(inputs.begin() + 1, out.fresh());  // ONNX's condition.
    for (std::string& result : results) result = out.fresh();
    out.writer.body(out.parent, role, inputs, results);
    read_block(block);
    for (std::size_t i = 0; i < results.size(); ++i) {
      out.node("Identity", {name_of(*values.at(block.outputs()[i]), out)}, {results[i]});
    }
  }

  struct Pieces {
    std::string op;
    std::string whole;
    std::string sizes;
    std::int64_t axis = 0;
    std::string list;  // Its name, which changes if it is written to.
  };

  Scopes scopes_;
  std::unordered_map<const Held*, Pieces> pieces_;
};

// As a run flattens them.
void list_tensors(const Held::Ref& held, const std::string& key, Names& keys, Refs& tensors) {
  if (held->items) {
    for (std::size_t i = 0; i < held->items->size(); ++i) {
      list_tensors((*held->items)[i], i < held->keys.size() ? held->keys[i] : "", keys, tensors);
    }
  } else if (held->tensor) {
    keys.push_back(key);
    tensors.push_back(held);
  } else if (!held->constant) {
    fail(WEIR_UNSUPPORTED, "only a run shows which tensors it returns");
  }
}

}  // namespace

void describe_script(const jit::Module& module, const std::vector<Argument>& arguments,
                     const NameOutputs& name_outputs, const WeirGraphSink& sink) {
  const std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph()->copy();
  ScriptReader reader(inline_calls(*graph), sink);
  reader.values[graph->inputs()[0]] = hold(module._ivalue());
  const auto input = [&](const std::string& name) {
    return std::make_shared<Held>(
        Held{.name = reader.out.op("Identity", {name}), .block = graph->block(), .tensor = true});
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& [inputs, dictionary, otherwise] = arguments[i];
    Held::Ref& held = reader.values[graph->inputs()[i + 1]];
    if (!dictionary) {
      held = inputs.empty() ? hold(otherwise) : input(inputs[0]);
      continue;
    }
    held = std::make_shared<Held>(Held{.keys = inputs, .block = graph->block()});
    Refs& items = held->items.emplace();
    for (const std::string& name : inputs) items.push_back(input(name));
  }
  reader.read_block(*graph->block());

  Names keys;
  Refs tensors;
  list_tensors(reader.values.at(graph->outputs()[0]), "", keys, tensors);
  const Names names = name_outputs(keys);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    reader.out.node("Identity", {name_of(*tensors[i], reader.out)}, {names[i]});
  }
}

}  // namespace weir::libtorch
