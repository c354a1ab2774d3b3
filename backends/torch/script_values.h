#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../support/translation.h"
#include "inline_calls.h"
#include "names.h"

namespace weir::libtorch {

// What a value of a TorchScript graph has become in its translation.
struct Held {
  using Ref = std::shared_ptr<Held>;

  std::string name;  // Of the tensor, number or list of numbers.
  std::optional<c10::IValue> constant;
  std::optional<std::vector<Ref>> items;  // Of a list, a tuple or a dictionary.
  Names keys;                             // Of a dictionary or a named tuple.
  const jit::Block* block = nullptr;      // Where it was made.
  bool tensor = false;
  bool state = false;  // It may share memory with the module.
  std::shared_ptr<std::vector<std::weak_ptr<Held>>> aliases;  // All that may share its memory.
};

// Its name, once a constant or a list of numbers has been described. "" for None, and for others
// that hold no numbers.
std::string name_of(Held& held, backend::Translation& out);

// Translates an operator of ATen that has one result, and gives that result's name. Throws
// Untranslated. `op` has no namespace, nor the underscore of an operator that works in place.
std::string translate_aten(const std::string& op, const jit::Node& node,
                           const std::vector<Held::Ref>& operands, backend::Translation& out);

}  // namespace weir::libtorch
