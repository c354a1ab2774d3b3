#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "weir/probe/compare/execution.h"

namespace weir::compare {

// The less precise of two types of float.
std::optional<DType> narrower(std::optional<DType> a, std::optional<DType> b);

// Whether it holds real numbers, as against integers, truths or strings.
bool is_real(const Slot& slot);

// Whether its first output is its first input in another number format.
bool is_conversion(const Node& node);

// Whether it takes codes, each followed by its scale and zero point, and gives codes.
bool works_on_codes(const Node& node);

// Whether it makes or takes quantized tensors.
bool is_quantized(const Node& node);

// Which operator made each tensor, and which read it. A *value* is the slot that stands for a
// tensor: the output that it was, or else the first input. It points into the execution.
class Flow {
 public:
  explicit Flow(const Execution& execution);

  [[nodiscard]] const Execution& execution() const { return *execution_; }

  // If not, as in PyTorch's dumps and msprobe's, each slot is a value of its own.
  [[nodiscard]] bool named() const { return named_; }

  [[nodiscard]] const Node& node_of(const Slot& slot) const { return *links_.at(&slot).node; }
  [[nodiscard]] const Slot& value(const Slot& slot) const { return *links_.at(&slot).value; }

  // The value that it was before any conversions and copies.
  [[nodiscard]] const Slot& root(const Slot& slot) const { return *links_.at(&slot).root; }

  [[nodiscard]] std::span<const Node* const> readers(const Slot& slot) const {
    return links_.at(&value(slot)).readers;
  }

  // The least precise type of float that went into it.
  [[nodiscard]] std::optional<DType> narrowest(const Slot& slot) const {
    return links_.at(&slot).narrowest;
  }

  // Whether ONNX Runtime has moved its channels into blocks (NCHWc), which its shape does not show.
  [[nodiscard]] bool blocked(const Slot& slot) const { return blocked_.contains(&value(slot)); }

 private:
  void find_blocked();

  struct Links {
    const Node* node;
    const Slot* value;
    const Slot* root;
    std::optional<DType> narrowest;
    std::vector<const Node*> readers;
  };

  const Execution* execution_;
  bool named_;
  std::unordered_map<const Slot*, Links> links_;
  std::unordered_set<const Slot*> blocked_;
};

}  // namespace weir::compare
