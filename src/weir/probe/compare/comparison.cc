#include "weir/probe/compare/comparison.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "weir/probe/compare/losses.h"

namespace weir::compare {
namespace {

std::string label_of(const Slot& slot) {
  if (slot.output) return "output " + slot.index;
  return (slot.constant ? "weight " : "input ") + slot.index;
}

Place place_of(const Side& side, const Slot& slot) {
  return {side.flow.node_of(slot).id, slot.key()};
}

Lowering lowering_of(const Match& match, const Slot& a, const Slot& b) {
  if (!match.quantized.empty()) return Lowering::quantized;
  const bool half = is_real(a) && is_real(b) && a.dtype != b.dtype &&
                    std::min(element_bits(a.dtype.value_or(DType::fp32)),
                             element_bits(b.dtype.value_or(DType::fp32))) == 16;
  if (half) return Lowering::half;
  return a.output && differ_in_arithmetic(match) ? Lowering::engine : Lowering::none;
}

class Comparer {
 public:
  explicit Comparer(const Options& options) : options_(options) {}

  void add(const std::string& execution, const Execution& in_a, const Execution& in_b) {
    execution_ = execution;
    covered_.clear();
    const Side a(in_a);
    const Side b(in_b);
    const bool across = in_a.pytorch != in_b.pytorch;
    const bool swapped = across && in_b.pytorch;
    const auto matches = across ? align_modules(swapped ? in_b : in_a, swapped ? in_a : in_b)
                                : align(a.flow, b.flow);
    std::vector<Compared> pairs;
    for (const Match& match : matches) {
      cover(match);
      for (const auto& [x, y] : match.slots) {
        const Compared pair{result_.rows.size(), &match, swapped ? y : x, swapped ? x : y};
        if (add_row(pair, a, b)) pairs.push_back(pair);
      }
    }
    const Layers layers{a, b, pairs, result_.rows};
    std::vector<Loss> losses = rank_losses(layers);
    explain(losses, layers);
    result_.losses.append_range(std::move(losses));

    for (std::size_t side = 0; const Execution* each : {&in_a, &in_b}) {
      for (const std::string& problem : each->problems) report(problem);
      if (!result_.failures.at(side)) result_.failures.at(side) = each->failure;
      auto& unmatched = result_.unmatched.at(side++);
      // A module is many nodes, so across the two kinds most operators have no partner.
      lopsided_ = (add_unmatched(*each, across, unmatched) && !across) || lopsided_;
    }
  }

  Comparison finish() && {
    const bool agree = std::ranges::none_of(result_.rows, &Row::differs);
    result_.equal = !result_.rows.empty() && agree && result_.problems.empty() &&
                    !result_.failures[0] && !result_.failures[1] &&
                    (options_.partial || !lopsided_);
    // A layer that ran several times is ranked once, at its worst.
    std::ranges::stable_sort(result_.losses, std::greater(), &Loss::added);
    std::unordered_set<std::string_view> ranked;
    std::erase_if(result_.losses, [&](const Loss& loss) {
      return !ranked.insert(result_.rows[loss.row].node).second;
    });
    return std::move(result_);
  }

 private:
  void report(const std::string& problem) {
    if (reported_.insert(problem).second) result_.problems.push_back(problem);
  }

  // The scales and steps that a quantizer adds are part of the pair.
  void cover(const Match& match) {
    covered_.insert({match.a, match.b});
    for (const Node* node : match.quantized) {
      covered_.insert(node);
      for (const Slot& slot : node->slots) covered_.insert(&slot);
    }
  }

  bool add_row(const Compared& pair, const Side& in_a, const Side& in_b) {
    const Match& match = *pair.match;
    const Slot& a = *pair.a;
    const Slot& b = *pair.b;
    result_.lowering = std::max(result_.lowering, lowering_of(match, a, b));
    const bool values_unused = match.a->type == "Shape" && a.dtype != b.dtype;
    if (a.uncut || b.uncut || values_unused) {
      result_.uncut += values_unused ? 0 : 1;
      covered_.insert({&a, &b});
      return false;
    }
    const auto from_a = in_a.numbers.values(a);
    const auto from_b = in_b.numbers.values(b);
    if (!from_a) report(from_a.error().message);
    if (!from_b) report(from_b.error().message);
    if (!from_a || !from_b) {
      covered_.insert({&a, &b});
      return false;
    }
    const std::optional<Tensor>& x = *from_a;
    const std::optional<Tensor>& y = *from_b;
    const bool dequantized = x && y && (in_a.numbers.covers(a) || in_b.numbers.covers(b));
    // Codes say nothing of real numbers until they have been scaled.
    const bool unlike =
        x && y ? is_floating(x->dtype()) != is_floating(y->dtype()) : is_real(a) != is_real(b);
    if (unlike && !match.quantized.empty()) return false;

    Limits limits = options_.limits;
    if (is_real(a) && is_real(b) && in_a.flow.named() && in_b.flow.named()) {
      limits.narrowest = narrower(in_a.flow.narrowest(a), in_b.flow.narrowest(b));
    }
    const auto difference = x && y ? compare_values(*x, *y, limits) : compare_figures(a, b, limits);
    if (!difference) return false;
    if (!difference->reason.empty() && x && y && only_rearranged(match, *x, *y)) return false;
    covered_.insert({&a, &b});
    if (a.output) covered_.insert({&in_a.flow.root(a), &in_b.flow.root(b)});
    const bool swapped = match.by == MatchedBy::module && in_b.flow.execution().pytorch;
    const Slot& own = swapped ? b : a;
    const auto is_result = [](const Side& side, const Slot& slot) {
      return slot.output && std::ranges::contains(side.flow.execution().outputs, slot.name);
    };
    result_.rows.push_back({.execution = execution_,
                            .id = match.a->id,
                            .node = match.a->name,
                            .other = match.b->name,
                            .type = match.a->type,
                            .matched_by = match.by,
                            .tensor = label_of(own),
                            .tensor_name = own.name,
                            .other_tensor_name = (swapped ? a : b).name,
                            .places = {place_of(in_a, a), place_of(in_b, b)},
                            .shape = x ? x->shape() : a.shape,
                            .by_statistics = !x || !y,
                            .dequantized = dequantized,
                            .result = is_result(in_a, a) || is_result(in_b, b),
                            .difference = *difference});
    return true;
  }

  // Exporters cancel one module's transpose against the next one's, and where two axes are of one
  // size, the shape does not show that. If it matters, it shows in what comes after.
  [[nodiscard]] bool only_rearranged(const Match& match, const Tensor& a, const Tensor& b) const {
    const bool inner_module = match.by == MatchedBy::module && match.a->id.contains('_');
    if (!inner_module || std::set(std::from_range, a.shape()).size() == a.shape().size()) {
      return false;
    }
    const auto sorted = [](const Tensor& array) {
      std::vector<double> values(static_cast<std::size_t>(element_count(array.shape())));
      decode(array, 0, values);
      std::ranges::sort(values, [](double p, double q) { return std::strong_order(p, q) < 0; });
      return from_doubles(DType::fp32, array.shape(), values);
    };
    return compare_values(sorted(a), sorted(b), options_.limits).reason.empty();
  }

  bool add_unmatched(const Execution& execution, bool across, std::vector<Unmatched>& list) {
    const std::size_t before = list.size();
    for (const Node& node : execution.nodes) {
      if (is_conversion(node)) continue;  // It makes no value of its own.
      if (!covered_.contains(&node)) {
        list.push_back({execution_, node.name});
        continue;
      }
      for (const Slot& slot : node.slots) {
        if ((across && !(slot.output && execution.pytorch)) || covered_.contains(&slot)) continue;
        if (!slot.uncut) list.push_back({execution_, node.name, label_of(slot)});
      }
    }
    return list.size() > before;
  }

  const Options& options_;
  Comparison result_;
  std::set<std::string> reported_;
  bool lopsided_ = false;
  std::string execution_;
  // The nodes and slots of this execution that had a partner.
  std::unordered_set<const void*> covered_;
};

}  // namespace

const Row* Comparison::first_divergence() const {
  const auto first =
      std::ranges::find_if(rows, [](const Row& row) { return row.differs() && row.output(); });
  return first == rows.end() ? nullptr : &*first;
}

std::vector<const Row*> Comparison::causes_of(const Row& output) const {
  std::vector<const Row*> causes;
  for (const Row& row : rows) {
    const bool same_operator = row.execution == output.execution && row.id == output.id;
    if (same_operator && row.differs() && !row.output()) causes.push_back(&row);
  }
  return causes;
}

std::vector<std::string> Comparison::leave_out() const {
  std::vector<std::string> names;
  for (const Loss& loss : losses) {
    if (2 * loss.added < losses.front().added) break;
    for (const std::string& name : loss.leave_out) {
      if (!std::ranges::contains(names, name)) names.push_back(name);
    }
  }
  return names;
}

Comparison compare_each(const Options& options, const std::function<void(const AddPair&)>& feed) {
  Comparer comparer(options);
  feed(std::bind_front(&Comparer::add, &comparer));
  return std::move(comparer).finish();
}

Comparison compare_executions(const std::string& name, const Execution& a, const Execution& b) {
  return compare_each({}, [&](const AddPair& add) { add(name, a, b); });
}

}  // namespace weir::compare
