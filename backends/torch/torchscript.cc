#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "describe.h"
#include "program.h"
#include "tapped_method.h"

namespace weir::libtorch {
namespace {

// Adds the tensors in a value of any nesting, each under its nearest key or field.
void flatten(const c10::IValue& value, const std::string& name, Outputs& outputs) {
  if (value.isTensor()) {
    outputs.names.push_back(name);
    outputs.tensors.push_back(value.toTensor());
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      flatten(entry.value(), entry.key().isString() ? entry.key().toStringRef() : "", outputs);
    }
  } else if (value.isTuple()) {
    const auto& fields = value.toTupleRef().type()->schema();
    for (std::size_t i = 0; const c10::IValue& element : value.toTupleRef().elements()) {
      flatten(element, fields ? fields->arguments()[i++].name() : "", outputs);
    }
  } else if (value.isList()) {
    for (const c10::IValue& element : value.toListRef()) flatten(element, "", outputs);
  }
}

// Puts the declared inputs in the arguments of forward().
class Call {
 public:
  Call(const c10::FunctionSchema& schema, const Names& inputs) : names_(inputs) {
    const auto arguments = c10::ArrayRef(schema.arguments()).slice(1);  // After self.
    Names own;
    for (const c10::Argument& argument : arguments) {
      own.push_back(argument.name());
      defaults_.push_back(argument.default_value().value_or(c10::IValue()));
    }
    as_dictionary_ = own.size() == 1 && arguments[0].type()->cast<c10::DictType>();
    if (as_dictionary_ && inputs.empty()) ask_for_input({""}, 0);
    if (as_dictionary_) return;

    places_ = places_of(inputs, own, "input");
    for (std::size_t place = 0; place < own.size(); ++place) {
      const bool given = std::ranges::count(places_, place) > 0;
      if (!given && arguments[place].default_value()) continue;
      if (!c10::TensorType::get()->isSubtypeOf(*arguments[place].type())) {
        fail(WEIR_UNSUPPORTED, "forward() takes '", own[place], "' as ",
             arguments[place].type()->annotation_str(), ", and Weir can only give it tensors");
      }
      if (!given) ask_for_input(own, place);
    }
    warn_of_guesses(inputs, own, places_);
  }

  [[nodiscard]] jit::Stack arguments(const Tensors& inputs) const {
    if (as_dictionary_) {
      c10::Dict<std::string, at::Tensor> dictionary;
      for (std::size_t i = 0; i < inputs.size(); ++i) dictionary.insert(names_[i], inputs[i]);
      return {dictionary};
    }
    jit::Stack stack = defaults_;
    for (std::size_t i = 0; i < inputs.size(); ++i) stack[places_[i]] = inputs[i];
    return stack;
  }

  [[nodiscard]] std::vector<Argument> described() const {
    if (as_dictionary_) return {{names_, true}};
    std::vector<Argument> all;
    for (const c10::IValue& value : defaults_) all.push_back({.otherwise = value});
    for (std::size_t i = 0; i < names_.size(); ++i) all[places_[i]].inputs = {names_[i]};
    return all;
  }

 private:
  Names names_;
  bool as_dictionary_ = false;
  jit::Stack defaults_;
  std::vector<std::size_t> places_;
};

class Script final : public Program {
 public:
  Script(const jit::Module& module, Call call, std::unique_ptr<TappedMethod> tapped = nullptr)
      : module_(module), call_(std::move(call)), tapped_(std::move(tapped)) {}

  Outputs run(const Tensors& inputs) override {
    // The optimiser compiles again for new shapes, in the middle of whichever request brings them.
    const jit::GraphOptimizerEnabledGuard as_written(false);
    const c10::IValue result =
        tapped_ ? tapped_->run(call_.arguments(inputs)) : module_.forward(call_.arguments(inputs));
    Outputs outputs;
    flatten(result, "", outputs);
    return outputs;
  }

  [[nodiscard]] std::unique_ptr<Program> twin(const WeirTap& tap) const override {
    if (tap.view != WEIR_VIEW_GRAPH) fail(WEIR_UNSUPPORTED, "TorchScript is run as it is written");
    const jit::Module copy = module_.deepcopy();  // A module may change its own buffers.
    return std::make_unique<Script>(copy, call_, std::make_unique<TappedMethod>(copy, tap));
  }

  void describe(const NameOutputs& name_outputs, const WeirGraphSink& sink) const override {
    describe_script(module_, call_.described(), name_outputs, sink);
  }

 private:
  jit::Module module_;
  Call call_;
  std::unique_ptr<TappedMethod> tapped_;
};

}  // namespace

std::unique_ptr<Program> load_torchscript(const std::string& path, at::Device device,
                                          const Names& inputs) {
  jit::Module module = jit::load(path, device);
  if (module.hasattr("training")) module.eval();
  return std::make_unique<Script>(
      module, Call(module.get_method("forward").function().getSchema(), inputs));
}

}  // namespace weir::libtorch
