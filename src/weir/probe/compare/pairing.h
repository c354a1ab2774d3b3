#pragma once

#include <set>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "weir/probe/compare/align.h"

namespace weir::compare {

// Which output of B holds the same value as each output of A. Names decide, since they survive
// quantizing and fusion. Structure pairs the rest, and overrules a name only on the evidence of the
// tensors' statistics, as two exports may use one name such as val_12 for different things.
class Pairing {
 public:
  struct Partner {
    const Slot* slot;
    MatchedBy by;
  };

  Pairing(const Flow& a, const Operators& in_a, const Flow& b, const Operators& in_b);

  // Null if it has none.
  [[nodiscard]] const Partner* partner_of(const Slot& in_a) const;

  // Whether an output of either side has a partner.
  [[nodiscard]] bool paired(const Slot& output) const { return paired_.contains(&output); }

  // Whether two slots are one tensor, in whatever number formats.
  [[nodiscard]] bool correspond(const Slot& in_a, const Slot& in_b) const;

  // A statically quantized result, as the operators after it get it. Any other is itself.
  [[nodiscard]] const Slot* as_passed_on(const Flow& flow, const Slot* output) const;

 private:
  void find_namesakes(const Operators& in_a, const Operators& in_b, bool by_stem);
  void follow_folded_clip(const Node& clip);
  void link(const Slot& in_a, const Slot& in_b);
  void unlink(const Slot& in_a);
  [[nodiscard]] const Slot* namesake_of(const Slot& slot) const;
  [[nodiscard]] bool built_alike(const Node& x, const Node& y) const;
  [[nodiscard]] const Slot* find_built_alike(const Node& node, const Slot& output,
                                             const Node* from) const;
  void pair(const Node& node, const Slot& output, const Node* from);

  const Flow* a_;
  const Flow* b_;
  std::unordered_map<const Slot*, const Slot*> namesakes_;            // Both ways.
  std::unordered_map<std::string_view, std::set<const Node*>> free_;  // B's, by type and in order.
  std::unordered_map<const Slot*, Partner> partners_;
  std::unordered_set<const Slot*> paired_;
  std::unordered_map<const Slot*, const Slot*> roots_;  // From A's to B's.
};

}  // namespace weir::compare
