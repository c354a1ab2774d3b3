// Aligns dumps whose tensors have no names to follow.

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>

#include "weir/probe/compare/align.h"

namespace weir::compare {
namespace {

bool look_alike(const Node& a, const Node& b) {
  return a.type == b.type && a.type != kArrayType &&
         std::ranges::equal(a.slots, b.slots, {}, &Slot::shape, &Slot::shape);
}

class OperatorAligner {
 public:
  OperatorAligner(const Operators& a, const Operators& b) : a_(a), b_(b), taken_(b.size()) {}

  // A name that recurs, as in a loop, pairs its first use with the first, and so on.
  void pair_by_name() {
    std::map<std::string_view, std::deque<std::size_t>> waiting;
    for (std::size_t j = 0; j < b_.size(); ++j) {
      if (!b_[j]->name.empty()) waiting[b_[j]->name].push_back(j);
    }
    for (std::size_t i = 0; i < a_.size(); ++i) {
      auto& candidates = waiting[a_[i]->name];
      if (candidates.empty()) continue;
      pair(i, candidates.front(), MatchedBy::name);
      candidates.pop_front();
    }
  }

  // Two lists of the same types. Of tensor files, that says something only if each has one array.
  void pair_by_position() {
    const auto same = [&](const Node* x, const Node* y) {
      return x->type == y->type && (x->type != kArrayType || a_.size() == 1);
    };
    const auto in_place = [](const auto& pair) { return pair.first == pair.second.index; };
    if (!std::ranges::equal(a_, b_, same) || !std::ranges::all_of(partners_, in_place)) return;
    for (std::size_t i = 0; i < a_.size(); ++i) {
      if (!taken_[i]) pair(i, i, MatchedBy::position);
    }
  }

  // Walks both sides from each pair to the next, as a diff does.
  void pair_by_structure() {
    for (std::size_t i = 0, j = 0; i < a_.size(); ++i) {
      if (!partners_.contains(i)) pair_nearest(i, j);
      if (const auto partner = partners_.find(i); partner != partners_.end()) {
        j = partner->second.index + 1;
      }
    }
  }

  [[nodiscard]] std::vector<Match> matches() const {
    std::vector<Match> found;
    found.reserve(partners_.size());
    for (const auto& [i, partner] : partners_) {
      found.push_back(match_slots(*a_[i], *b_[partner.index], partner.by));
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
        if (skipped - di >= free_b || !look_alike(*a_[i + di], *b_[j + skipped - di])) continue;
        pair(i + di, j + skipped - di, MatchedBy::structure);
        return;
      }
    }
  }

  const Operators& a_;
  const Operators& b_;
  std::map<std::size_t, Partner> partners_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<Match> align_operators(const Operators& a, const Operators& b) {
  OperatorAligner aligner(a, b);
  aligner.pair_by_name();
  aligner.pair_by_position();
  aligner.pair_by_structure();
  return aligner.matches();
}

}  // namespace weir::compare
