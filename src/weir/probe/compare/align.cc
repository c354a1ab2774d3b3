#include "weir/probe/compare/align.h"

#include <algorithm>
#include <deque>
#include <map>

namespace weir::compare {
namespace {

Match match_slots(const Node& a, const Node& b, MatchedBy by) {
  Match match{&a, &b, by};
  for (const Slot& slot : a.slots) {
    const auto other = std::ranges::find_if(b.slots, [&](const Slot& each) {
      return each.output == slot.output && each.index == slot.index;
    });
    if (other != b.slots.end()) match.slots.emplace_back(&slot, &*other);
  }
  return match;
}

class Aligner {
 public:
  Aligner(const std::vector<Node>& a, const std::vector<Node>& b)
      : a_(a), b_(b), taken_(b.size()) {}

  // A key that recurs, as a name does in a loop, pairs its first use with the first, and so on.
  void pair_by(std::string Node::* key, MatchedBy by) {
    std::map<std::pair<bool, std::string_view>, std::deque<std::size_t>> waiting;
    for (std::size_t j = 0; j < b_.size(); ++j) {
      if (!taken_[j] && !(b_[j].*key).empty()) waiting[{b_[j].kernel, b_[j].*key}].push_back(j);
    }
    for (std::size_t i = 0; i < a_.size(); ++i) {
      auto& candidates = waiting[{a_[i].kernel, a_[i].*key}];
      if (partners_.contains(i) || candidates.empty()) continue;
      pair(i, candidates.front(), by);
      candidates.pop_front();
    }
  }

  // Walks both sides from each pair to the next, as a diff does, pairing operators of one type.
  void pair_by_type() {
    for (std::size_t i = 0, j = 0; i < a_.size(); ++i) {
      if (!partners_.contains(i)) pair_nearest(i, j);
      if (const auto partner = partners_.find(i); partner != partners_.end()) {
        j = partner->second.index + 1;
      }
    }
  }

  [[nodiscard]] bool empty() const { return partners_.empty(); }

  [[nodiscard]] std::vector<Match> matches() const {
    std::vector<Match> found;
    found.reserve(partners_.size());
    for (const auto& [i, partner] : partners_) {
      found.push_back(match_slots(a_[i], b_[partner.index], partner.by));
    }
    return found;
  }

 private:
  struct Partner {
    std::size_t index;
    MatchedBy by;
  };

  void pair(std::size_t i, std::size_t j, MatchedBy by) {
    partners_[i] = {j, by};
    taken_[j] = true;
  }

  // Makes the pair that skips the fewest operators from i and j on, and passes no other pair.
  void pair_nearest(std::size_t i, std::size_t j) {
    constexpr std::size_t kReach = 32;
    std::size_t free_a = 0;
    std::size_t free_b = 0;
    while (free_a < kReach && i + free_a < a_.size() && !partners_.contains(i + free_a)) ++free_a;
    while (free_b < kReach && j + free_b < b_.size() && !taken_[j + free_b]) ++free_b;
    for (std::size_t skipped = 0; skipped < free_a + free_b; ++skipped) {
      for (std::size_t di = 0; di <= skipped && di < free_a; ++di) {
        if (skipped - di >= free_b) continue;
        const Node& x = a_[i + di];
        const Node& y = b_[j + skipped - di];
        if (x.type.empty() || x.type != y.type || x.kernel != y.kernel) continue;
        pair(i + di, j + skipped - di, MatchedBy::position);
        return;
      }
    }
  }

  const std::vector<Node>& a_;
  const std::vector<Node>& b_;
  std::map<std::size_t, Partner> partners_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<Match> align(const Execution& a, const Execution& b) {
  Aligner aligner(a.nodes, b.nodes);
  aligner.pair_by(&Node::name, MatchedBy::name);
  aligner.pair_by_type();
  // An operator that took another's place. With nothing else in common, the place means nothing.
  if (!aligner.empty()) aligner.pair_by(&Node::id, MatchedBy::position);
  return aligner.matches();
}

}  // namespace weir::compare
