#include "weir/probe/compare/scope.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

namespace weir::compare {
namespace {

// The lengths that a wrapper's prefix of `scope` could have.
std::vector<std::size_t> cuts_of(std::string_view scope) {
  constexpr std::size_t kMostWrappers = 3;
  std::vector<std::size_t> cuts;
  for (std::size_t at = 0; at < scope.size() && cuts.size() <= kMostWrappers;
       at = scope.find('.', at) + 1) {
    cuts.push_back(at);
  }
  return cuts;
}

}  // namespace

std::string scope_of_module(const Node& module) {
  return module.id.contains('_') ? module.name + "." : "";
}

std::string scope_from_name(std::string_view node) {
  if (!node.starts_with('/')) return "";
  std::string scope;
  std::string last;
  for (const auto each : std::views::split(node.substr(0, node.rfind('/')), '/')) {
    if (each.empty()) continue;
    const std::string part = std::string(std::string_view(each)) + ".";
    // A child of a Sequential repeats its parent's name: /layer1/layer1.0/conv1.
    const bool repeats = part.starts_with(last) && part.size() > last.size();
    scope += repeats ? part.substr(last.size()) : part;
    last = part;
  }
  return scope;
}

std::string scope_from_weights(const Node& node) {
  for (const Slot& slot : node.slots) {
    if (slot.constant && (slot.name.ends_with(".weight") || slot.name.ends_with(".bias"))) {
      return slot.name.substr(0, slot.name.rfind('.') + 1);
    }
  }
  return "";
}

std::string without_call_number(std::string scope) {
  if (scope.size() < 3) return scope;
  const std::size_t mark = scope.find_last_not_of("0123456789", scope.size() - 2);
  if (mark < scope.size() - 2 && scope[mark] == '_') scope.replace(mark, scope.size(), ".");
  return scope;
}

Prefixes find_prefixes(const std::set<std::string>& modules, const std::set<std::string>& graph) {
  std::map<std::string, std::vector<std::string>> before_ending;
  for (const std::string& scope : graph) {
    for (const auto cut : cuts_of(scope)) {
      before_ending[scope.substr(cut)].push_back(scope.substr(0, cut));
    }
  }
  std::map<Prefixes, int> votes{{{}, 0}};
  for (const std::string& scope : modules) {
    for (const auto cut : cuts_of(scope)) {
      for (const std::string& prefix : before_ending[scope.substr(cut)]) {
        ++votes[{scope.substr(0, cut), prefix}];
      }
    }
  }
  // A tie goes to the first, which is the shortest.
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

}  // namespace weir::compare
