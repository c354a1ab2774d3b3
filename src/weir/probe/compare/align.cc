#include "weir/probe/compare/align.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>

namespace weir::compare {
namespace {

Operators view_of(const Flow& flow, bool kernels) {
  Operators view;
  for (const Node& node : flow.execution().nodes) {
    if (node.kernel == kernels) view.push_back(&node);
  }
  return view;
}

// The same operators, wired alike and in one order, with no value's name in another place.
bool same_graph(const Flow& a, const Operators& in_a, const Flow& b, const Operators& in_b) {
  if (in_a.size() != in_b.size()) return false;
  std::unordered_set<std::string_view> names;
  for (const Node* node : in_b) {
    for (const Slot& slot : node->slots) names.insert(slot.name);
  }
  std::unordered_map<const Slot*, const Slot*> values;
  for (const auto [x, y] : std::views::zip(in_a, in_b)) {
    if (x->type != y->type || x->slots.size() != y->slots.size()) return false;
    for (const auto [p, q] : std::views::zip(x->slots, y->slots)) {
      const bool moved = p.name != q.name && (names.contains(p.name) || p.shape != q.shape);
      const Slot* const partner = values.try_emplace(&a.value(p), &b.value(q)).first->second;
      if (moved || p.output != q.output || partner != &b.value(q)) return false;
    }
  }
  return true;
}

std::vector<Match> align_view(const Flow& a, const Operators& in_a, const Flow& b,
                              const Operators& in_b) {
  if (!a.named() || !b.named()) return align_operators(in_a, in_b);
  if (!same_graph(a, in_a, b, in_b)) return align_values(a, in_a, b, in_b);
  std::vector<Match> matches;
  for (const auto [x, y] : std::views::zip(in_a, in_b)) {
    const bool named = std::ranges::equal(x->slots, y->slots, [](const Slot& p, const Slot& q) {
      return !p.output || p.name == q.name;
    });
    matches.push_back(match_slots(*x, *y, named ? MatchedBy::name : MatchedBy::position));
  }
  return matches;
}

}  // namespace

Match match_slots(const Node& a, const Node& b, MatchedBy by) {
  std::unordered_map<std::string, const Slot*> by_key;
  for (const Slot& slot : b.slots) by_key.try_emplace(slot.key(), &slot);
  Match match{&a, &b, by};
  for (const Slot& slot : a.slots) {
    const auto other = by_key.find(slot.key());
    if (other != by_key.end()) match.slots.emplace_back(&slot, other->second);
  }
  return match;
}

std::vector<Match> align(const Flow& a, const Flow& b) {
  const std::array in_a = {view_of(a, false), view_of(a, true)};
  const std::array in_b = {view_of(b, false), view_of(b, true)};
  // With no view in common, a graph is held against kernels, which keep the names of many values.
  const bool crossed = in_a[0].empty() != in_b[0].empty() && in_a[1].empty() != in_b[1].empty();
  std::vector<Match> matches = align_view(a, in_a[0], b, in_b.at(crossed ? 1 : 0));
  matches.append_range(align_view(a, in_a[1], b, in_b.at(crossed ? 0 : 1)));
  return matches;
}

}  // namespace weir::compare
