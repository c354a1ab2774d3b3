#include "weir/probe/compare/losses.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "weir/probe/compare/relative_error.h"

namespace weir::compare {
namespace {

// An operator that is the same in both runs makes little error of its own, but may magnify what
// comes in, as a softmax does. Only what goes beyond this factor is held against it.
constexpr double kUsualGain = 4;

// Error that is gone one step later did no harm, as in a mean that is near zero. A layer that was
// changed may have this much more than the next, which often dilutes it with a residual.
constexpr double kUsualDilution = 3;

// Independent errors add as squares. Past 100% there is nothing left to lose, and the figure only
// wanders, unless it leaps.
double own_error(double in, double out) {
  constexpr double kLeap = 10;
  if (std::isinf(in)) return 0;
  const double lost = out > kLeap * in ? out : std::min(out, 1.0);
  return lost > in ? std::sqrt(lost - in) * std::sqrt(lost + in) : 0;
}

// It is quantized statically, and not with scales that each run works out.
bool has_fixed_scales(const Match& match) {
  return !match.quantized.empty() &&
         (!is_quantized(*match.b) || is_conversion(*match.b) || works_on_codes(*match.b));
}

class LossRanker {
 public:
  explicit LossRanker(const Layers& layers)
      : layers_(layers),
        // Modules have no wiring, so their export's is followed.
        by_b_(!layers.a.flow.named() && layers.b.flow.named() && layers.a.flow.execution().pytorch),
        flow_(by_b_ ? layers.b.flow : layers.a.flow) {
    for (const Compared& pair : layers.pairs) {
      const Row& row = layers.rows[pair.row];
      if (row.difference.metrics) measured_.try_emplace(by_b_ ? pair.b : pair.a, &pair);
      const Match& match = *pair.match;
      if (!pair.a->output) inputs_[&match].push_back(&pair);
      const bool replaced = !match.quantized.empty() || match.a->type != match.b->type;
      const bool reweighted = row.differs() && layers.a.flow.root(*pair.a).constant;
      if (replaced || reweighted || (row.output() && differ_in_arithmetic(match))) {
        changed_.insert(&match);
      }
    }
  }

  std::vector<Loss> rank() && {
    const std::vector<Node>& nodes = flow_.execution().nodes;
    for (const Node& node : nodes | std::views::reverse) look_ahead(node);
    // Kernels repeat the graph's work.
    const bool kernels = std::ranges::all_of(nodes, &Node::kernel);
    for (const Node& node : nodes) {
      if (node.kernel == kernels) charge(node);
    }
    std::ranges::stable_sort(losses_, std::greater(), &Loss::added);
    return std::move(losses_);
  }

 private:
  [[nodiscard]] const Compared* pair_of(const Slot& slot) const {
    const auto found = measured_.find(&slot);
    return found == measured_.end() ? nullptr : found->second;
  }

  [[nodiscard]] double error_of(const Compared& pair) const {
    return layers_.rows[pair.row].difference.metrics.value_or(Metrics()).error;
  }

  [[nodiscard]] bool holds_reals(const Compared& pair) const {
    const auto integers = [](const Slot& slot) { return slot.dtype && !is_real(slot); };
    return layers_.rows[pair.row].dequantized || !integers(*pair.a) || !integers(*pair.b);
  }

  // Notes, for the node's inputs, the error in the nearest tensors that are made from them.
  void look_ahead(const Node& node) {
    std::optional<double> next;
    for (const Slot& slot : node.slots | std::views::reverse) {
      const Compared* const pair = pair_of(slot);
      if (!slot.output) {
        std::optional<double>& known = next_[&flow_.value(slot)];
        known = std::max(known, next);
      } else if (pair == nullptr) {
        next = std::max(next, next_[&slot]);
      } else if (holds_reals(*pair)) {
        next = std::max(next, std::optional(error_of(*pair)));
      }
    }
  }

  [[nodiscard]] double going_in(const Node& node) const {
    const auto inside = inside_.find(node.id);
    double error = inside == inside_.end() ? 0 : inside->second;
    for (const Slot& slot : node.slots) {
      if (slot.output || flow_.root(slot).constant) continue;
      const auto made = passed_on_.find(&flow_.value(slot));
      const Compared* const pair = pair_of(slot);
      // A layer that quantizes the model's input answers for what that costs.
      const bool given = pair != nullptr && pair->match->quantized.empty();
      if (made != passed_on_.end()) {
        error = std::max(error, made->second);
      } else if (given) {
        error = std::max(error, error_of(*pair));
      }
    }
    return error;
  }

  [[nodiscard]] double added_by(const Compared& output, double in, double out) const {
    const Match& match = *output.match;
    if (!has_fixed_scales(match)) {
      return own_error(in * (changed_.contains(&match) ? 1 : kUsualGain), out);
    }
    // What the scales do to A's own values owes nothing to the error that comes in.
    std::optional<Grid> grid = layers_.b.numbers.grid_of(*output.b);
    double rounding = 0;
    double gain = kUsualGain;
    if (const auto inputs = inputs_.find(&match); inputs != inputs_.end()) {
      for (const Compared* input : inputs->second) {
        const Slot& root = layers_.a.flow.root(*input->a);
        if (root.output && layers_.b.numbers.grid_of(*input->b) == grid) grid.reset();
        if (root.output || (root.constant && root.shape.size() < 2)) continue;
        rounding = std::hypot(rounding, error_of(*input));
      }
    }
    const auto unseen = [](const Slot& slot) { return slot.constant && !slot.load; };
    if (std::ranges::any_of(match.a->slots, unseen)) gain /= 2;
    const auto values = grid ? output.a->values().value_or(std::nullopt) : std::nullopt;
    if (grid && values && is_floating(values->dtype())) {
      rounding = std::hypot(rounding, relative_error(*values, grid->round(*values)));
    }
    return std::max(std::min({rounding, out, 1.0}), own_error(in * gain, out));
  }

  void charge(const Node& node) {
    const double in = going_in(node);
    std::optional<Loss> worst;
    for (const Slot& slot : node.slots | std::views::filter(&Slot::output)) {
      const Compared* const pair = pair_of(slot);
      double& passed_on = passed_on_[&slot] = pair != nullptr ? error_of(*pair) : in;
      if (pair != nullptr && holds_reals(*pair)) {
        const bool changed = changed_.contains(pair->match);
        const std::optional<double> next = next_[&slot];
        if (next && std::isfinite(passed_on) && !layers_.rows[pair->row].result) {
          passed_on = std::min(passed_on, *next * (changed ? kUsualDilution : 1));
        }
        const bool differs = layers_.rows[pair->row].differs();
        const double added = differs ? added_by(*pair, in, passed_on) : 0;
        if (added > (worst ? worst->added : 0)) worst = {pair->row, in, error_of(*pair), added};
      }
      // A loop or a module answers only for what the operators inside it did not add.
      for (auto at = node.id.find('_'); at != std::string::npos; at = node.id.find('_', at + 1)) {
        double& inside = inside_[node.id.substr(0, at)];
        inside = std::max(inside, passed_on);
      }
    }
    if (worst) losses_.push_back(*worst);
  }

  const Layers& layers_;
  const bool by_b_;
  const Flow& flow_;
  std::unordered_map<const Slot*, const Compared*> measured_;
  std::unordered_map<const Match*, std::vector<const Compared*>> inputs_;
  std::unordered_set<const Match*> changed_;
  std::unordered_map<const Slot*, std::optional<double>> next_;
  std::unordered_map<const Slot*, double> passed_on_;
  std::unordered_map<std::string, double> inside_;
  std::vector<Loss> losses_;
};

}  // namespace

bool differ_in_arithmetic(const Match& match) {
  if (match.a->type != "Linear" || match.b->type != "Linear") return false;
  const std::string ours = parameters_of(*match.a);
  return ours.contains("arithmetic") && ours != parameters_of(*match.b);
}

std::vector<Loss> rank_losses(const Layers& layers) { return LossRanker(layers).rank(); }

}  // namespace weir::compare
