#include "weir/probe/compare/pairing.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <ranges>

#include "weir/probe/compare/dequantize.h"

namespace weir::compare {
namespace {

constexpr double kUnrelated = std::numeric_limits<double>::infinity();
constexpr double kSameValues = 1e-3;  // As a gap(). Rounding to FP16 stays within it.

std::string_view stem_of(const Slot& slot) {
  std::string_view name = slot.name;
  if (!is_real(slot) && name.ends_with(kQuantizedSuffix)) {
    name.remove_suffix(kQuantizedSuffix.size());
  }
  return name;
}

// How far apart the statistics of two tensors are, as a share of their size.
double gap(const Slot& a, const Slot& b) {
  if (a.shape != b.shape || !a.figures.norm || !b.figures.norm) return kUnrelated;
  double sum = 0;
  double size = 0;
  const double count = std::max(1.0, static_cast<double>(element_count(a.shape)));
  for (const auto figure : {&Figures::min, &Figures::max, &Figures::mean, &Figures::norm}) {
    const double weight = figure == &Figures::norm ? 4 / std::sqrt(count) : 1;
    const double x = (a.figures.*figure).value_or(0);
    const double y = (b.figures.*figure).value_or(0);
    sum += weight * std::abs(x - y);
    size += weight * std::max(std::abs(x), std::abs(y));
  }
  return sum == 0 ? 0 : sum / size;
}

// One too large to be alike by chance.
bool is_weight(const Slot& root) { return root.constant && element_count(root.shape) > 8; }

const Slot* output_like(const Node& node, const Slot& like) {
  const auto found = std::ranges::find_if(
      node.slots, [&](const Slot& slot) { return slot.output && slot.index == like.index; });
  return found == node.slots.end() ? nullptr : &*found;
}

const Slot* converted_by(std::string_view type, const Flow& flow, const Slot& value) {
  for (const Node* reader : flow.readers(value)) {
    if (reader->type != type || &flow.value(reader->slots.front()) != &value) continue;
    if (reader->slots.back().output) return &reader->slots.back();
  }
  return nullptr;
}

}  // namespace

Pairing::Pairing(const Flow& a, const Operators& in_a, const Flow& b, const Operators& in_b)
    : a_(&a), b_(&b) {
  find_namesakes(in_a, in_b, false);
  find_namesakes(in_a, in_b, true);
  for (const Node* node : in_a) {
    if (node->type == "Relu" || node->type == "Clip") follow_folded_clip(*node);
  }
  for (const Node* node : in_b) free_[node->type].insert(node);

  // For each value of A, the last operator of B that is known to come before its partner.
  std::unordered_map<const Slot*, const Node*> after;
  for (const Node* node : in_a) {
    const Node* from = nullptr;
    for (const Slot& slot : node->slots) {
      if (!slot.output) {
        from = std::ranges::max(from, after[&a.value(slot)]);
        continue;
      }
      pair(*node, slot, from);
      const Partner* const partner = partner_of(slot);
      after[&slot] = partner != nullptr ? &b.node_of(*partner->slot) : from;
    }
  }
}

const Pairing::Partner* Pairing::partner_of(const Slot& in_a) const {
  const auto found = partners_.find(&in_a);
  return found == partners_.end() ? nullptr : &found->second;
}

bool Pairing::correspond(const Slot& in_a, const Slot& in_b) const {
  const Slot& x = a_->root(in_a);
  const Slot& y = b_->root(in_b);
  if (x.output || y.output) return roots_.contains(&x) && roots_.at(&x) == &y;
  if (x.shape != y.shape || x.constant != y.constant) return false;
  return stem_of(x) == stem_of(y) || gap(in_a, in_b) < kSameValues;
}

const Slot* Pairing::as_passed_on(const Flow& flow, const Slot* output) const {
  const auto is_free = [&](const Slot* slot) {
    return slot != nullptr && !paired(*slot) && namesake_of(*slot) == nullptr;
  };
  const Slot* const codes = converted_by("QuantizeLinear", flow, *output);
  if (!is_free(codes) || flow.readers(*output).size() > 1) return output;
  const Slot* const real = converted_by("DequantizeLinear", flow, *codes);
  if (real == nullptr) return codes;
  return is_free(real) ? real : output;
}

// A name that recurs, as in a loop, pairs its first use with the first, and so on.
void Pairing::find_namesakes(const Operators& in_a, const Operators& in_b, bool by_stem) {
  const auto for_each_free = [&](const Operators& nodes, auto visit) {
    for (const Node* node : nodes) {
      for (const Slot& slot : node->slots) {
        if (!slot.output || slot.name.empty() || namesakes_.contains(&slot)) continue;
        visit(*node, slot, by_stem ? stem_of(slot) : std::string_view(slot.name));
      }
    }
  };
  std::unordered_map<std::string_view, std::deque<const Slot*>> waiting;
  for_each_free(in_b, [&](const Node&, const Slot& slot, std::string_view name) {
    waiting[name].push_back(&slot);
  });
  for_each_free(in_a, [&](const Node& node, const Slot& slot, std::string_view name) {
    const auto found = waiting.find(name);
    if (found == waiting.end() || found->second.empty()) return;
    const Slot* const other = found->second.front();
    found->second.pop_front();
    const Node& maker = b_->node_of(*other);
    const bool result = std::ranges::contains(a_->execution().outputs, slot.name);
    if (slot.shape != other->shape && node.name != maker.name && !result) return;
    link(slot, *other);
  });
}

// A quantizer drops a Relu, and lets the range of the codes do its work. Then the name of either
// its input or its output stands for something else.
void Pairing::follow_folded_clip(const Node& clip) {
  if (clip.slots.size() < 2 || !clip.slots.back().output) return;
  const Slot& before = a_->value(clip.slots.front());
  const Slot& after = clip.slots.back();
  const Slot* const of_before = namesake_of(before);
  const Slot* const of_after = namesake_of(after);
  if (of_after != nullptr && b_->node_of(b_->root(*of_after)).type == clip.type) return;
  if (of_before != nullptr && !is_real(*of_before) && is_real(before)) {
    unlink(before);
    if (of_after == nullptr) link(after, *of_before);
  } else if (of_after != nullptr) {
    unlink(after);
    link(after, *as_passed_on(*b_, of_after));
  }
}

void Pairing::link(const Slot& in_a, const Slot& in_b) {
  namesakes_[&in_a] = &in_b;
  namesakes_[&in_b] = &in_a;
}

void Pairing::unlink(const Slot& in_a) {
  namesakes_.erase(namesake_of(in_a));
  namesakes_.erase(&in_a);
}

const Slot* Pairing::namesake_of(const Slot& slot) const {
  const auto found = namesakes_.find(&slot);
  return found == namesakes_.end() ? nullptr : found->second;
}

// Of two operators of one type: whether they read the same tensors, or end with the same weight.
bool Pairing::built_alike(const Node& x, const Node& y) const {
  if (x.slots.size() != y.slots.size()) return false;
  bool all = true;
  bool last_weight = false;
  for (const auto [p, q] : std::views::zip(x.slots, y.slots)) {
    if (p.output != q.output) return false;
    if (p.output) continue;
    // Exporters spell shapes and indices in many ways, and the result's shape vouches for them.
    const bool layout = x.type == "Reshape" && &p != x.slots.data();
    all = all && (layout || correspond(p, q));
    if (is_weight(a_->root(p))) {
      last_weight = stem_of(a_->root(p)) == stem_of(b_->root(q)) && correspond(p, q);
    }
  }
  return (all || last_weight) && (x.type != "Transpose" || parameters_of(x) == parameters_of(y));
}

// The likeliest of B's next few free operators of this type.
const Slot* Pairing::find_built_alike(const Node& node, const Slot& output,
                                      const Node* from) const {
  constexpr int kReach = 32;
  const auto of_type = free_.find(node.type);
  if (of_type == free_.end() || output.uncut) return nullptr;
  const std::ranges::subrange later(of_type->second.upper_bound(from), of_type->second.end());
  // Statistics find the way again after a stretch that differs, but can't see the order of values.
  const bool by_statistics = is_real(output) && node.type != "Transpose" && node.type != "Reshape";
  const Slot* best = nullptr;
  for (const Node* candidate : later | std::views::take(kReach)) {
    const Slot* const other = output_like(*candidate, output);
    if (other == nullptr || other->shape != output.shape || paired(*other)) continue;
    if (best != nullptr && gap(output, *other) >= gap(output, *best)) continue;
    const bool same_values = by_statistics && gap(output, *other) < kSameValues / 100;
    if (same_values || built_alike(node, *candidate)) best = other;
  }
  return best;
}

void Pairing::pair(const Node& node, const Slot& output, const Node* from) {
  const Slot* named = namesake_of(output);
  if (named != nullptr && paired(*named)) named = nullptr;
  Partner partner{named, MatchedBy::name};
  if (const Slot* built = find_built_alike(node, output, from);
      built != nullptr && built != named) {
    const Slot* const rival = namesake_of(*built);
    double by_name = named != nullptr ? gap(output, *named) : kUnrelated;
    if (rival != nullptr) by_name = std::min(by_name, gap(*rival, *built));
    const bool contested = named != nullptr || rival != nullptr;
    // Codes have no statistics to set against those of real numbers.
    const bool comparable = named == nullptr || is_real(*named) == is_real(output);
    const bool nearer = by_name > kSameValues && 10 * gap(output, *built) < by_name;
    if (!contested || (comparable && nearer)) partner = {built, MatchedBy::structure};
  }
  if (partner.slot == nullptr || a_->blocked(output) != b_->blocked(*partner.slot)) return;
  const Node& maker = b_->node_of(*partner.slot);
  if (partner.slot == &maker.slots.back()) free_[maker.type].erase(&maker);
  partners_.emplace(&output, partner);
  paired_.insert({&output, partner.slot});
  roots_.try_emplace(&a_->root(output), &b_->root(*partner.slot));
}

}  // namespace weir::compare
