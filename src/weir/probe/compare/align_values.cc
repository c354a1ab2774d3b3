// Turns pairs of values into pairs of operators. A quantizer writes several for one, and a fusion
// one for several.

#include <algorithm>
#include <ranges>
#include <tuple>

#include "weir/probe/compare/align.h"
#include "weir/probe/compare/pairing.h"

namespace weir::compare {
namespace {

// The operators that led to `result` from the values before it that have partners, nearest first.
Operators makers_of(const Slot& result, const Slot& paired, const Flow& flow,
                    const Pairing& pairing, const std::unordered_set<const Slot*>& ends) {
  constexpr std::size_t kMostMakers = 24;
  Operators makers = {&flow.node_of(result)};
  for (std::size_t i = 0; i < makers.size(); ++i) {
    for (const Slot& slot : makers[i]->slots) {
      const Slot& value = flow.value(slot);
      if (slot.output || !value.output || makers.size() == kMostMakers) continue;
      const bool own =
          &value == &paired || (&value == &flow.root(paired) && !pairing.paired(value));
      if (flow.blocked(value) || (!own && ends.contains(&value))) continue;
      const Node* const maker = &flow.node_of(value);
      if (!std::ranges::contains(makers, maker)) makers.push_back(maker);
    }
  }
  return makers;
}

// The one that does the work of `counterpart`. Quantizers add to its name, as in MatMul_quant.
const Node* chief_of(const Operators& makers, const Node& counterpart) {
  return std::ranges::min(makers, {}, [&](const Node* node) {
    const bool named = !counterpart.name.empty() && node->name.starts_with(counterpart.name);
    return std::tuple(is_conversion(*node) != is_conversion(counterpart), !is_quantized(*node),
                      !named, named ? node->name.size() : 0);
  });
}

void pair_inputs(Match& match, Operators makers, const Flow& a, const Flow& b,
                 const Pairing& pairing) {
  makers.insert(makers.begin(), match.b);
  const bool same_type = match.a->type == match.b->type;
  // A Gemm that becomes a MatMul has its weight transposed.
  const bool same_weights = match.a->type.ends_with("Gemm") == match.b->type.ends_with("Gemm");
  const auto find = [&](const Slot& input, std::size_t index) -> const Slot* {
    const bool made = a.root(input).output;
    if (same_type && index < match.b->slots.size() && !match.b->slots[index].output) {
      const Slot& other = match.b->slots[index];
      const bool both_given = !made && !b.root(other).output && input.shape == other.shape &&
                              a.root(input).constant == b.root(other).constant;
      if (both_given || pairing.correspond(input, other)) return &other;
    }
    if (a.root(input).constant && input.shape.size() > 1 && !same_weights) return nullptr;
    for (const Node* maker : makers) {
      for (const Slot& other : maker->slots) {
        if (!other.output && pairing.correspond(input, other)) return &other;
      }
    }
    return nullptr;
  };
  for (const auto [index, input] : std::views::enumerate(match.a->slots)) {
    const Slot* const other = input.output ? nullptr : find(input, static_cast<std::size_t>(index));
    if (other != nullptr) match.slots.emplace_back(&input, other);
  }
}

}  // namespace

std::vector<Match> align_values(const Flow& a, const Operators& in_a, const Flow& b,
                                const Operators& in_b) {
  const Pairing pairing(a, in_a, b, in_b);
  std::vector<std::pair<const Slot*, const Pairing::Partner*>> pairs;
  std::unordered_set<const Slot*> ends;  // Where the work of one pair stops, and the next begins.
  for (const Node* node : in_a) {
    for (const Slot& slot : node->slots) {
      const Pairing::Partner* const partner = pairing.partner_of(slot);
      if (partner == nullptr) continue;
      pairs.emplace_back(&slot, partner);
      for (const auto& [flow, each] : {std::pair(&a, &slot), std::pair(&b, partner->slot)}) {
        ends.insert({each, &flow->root(*each), pairing.as_passed_on(*flow, each)});
      }
    }
  }

  const auto quantizes = [](const Node* each) { return is_quantized(*each); };
  std::vector<Match> matches;
  for (const auto& [slot, partner] : pairs) {
    const Slot& ours = *pairing.as_passed_on(a, slot);
    const Slot& theirs = *pairing.as_passed_on(b, partner->slot);
    const Operators of_a = makers_of(ours, *slot, a, pairing, ends);
    const Operators of_b = makers_of(theirs, *partner->slot, b, pairing, ends);
    // Of several that were fused, the last is the one that the value is named after.
    const bool converted = is_conversion(a.node_of(*slot)) || std::ranges::any_of(of_a, quantizes);
    const Node* node = converted ? chief_of(of_a, b.node_of(*partner->slot)) : &a.node_of(*slot);
    const Node* const other = chief_of(of_b, *node);
    const auto origin = std::ranges::find_if(
        of_a, [&](const Node* each) { return other->name == each->name + "_quant"; });
    if (origin != of_a.end()) node = *origin;
    if (matches.empty() || matches.back().a != node || matches.back().b != other) {
      Match& match = matches.emplace_back(node, other, partner->by);
      pair_inputs(match, of_b, a, b, pairing);
      if (std::ranges::any_of(of_b, quantizes) || is_real(theirs) != is_real(ours)) {
        match.quantized = of_b;
      }
      if (std::ranges::any_of(of_a, quantizes)) match.quantized.append_range(of_a);
    }
    matches.back().slots.emplace_back(&ours, &theirs);
  }
  // Graphs with nothing else in common share a name by chance.
  const bool related = std::ranges::any_of(matches, [&](const Match& match) {
    return match.a->type == match.b->type || !match.quantized.empty() ||
           std::ranges::contains(a.execution().outputs, match.slots.back().first->name);
  });
  return related ? matches : std::vector<Match>();
}

}  // namespace weir::compare
