#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "weir/probe/compare/align.h"
#include "weir/probe/compare/scope.h"

namespace weir::compare {
namespace {

struct Placed {
  const Node* node;
  std::string scope;
};

// A tensor of the graph that may be what a module returned.
struct Candidate {
  const Node* node;
  const Slot* slot;
};

// The nodes that lie under any wrapper, with their scopes as the modules spell them.
struct Export {
  bool named = false;  // Names give every node's scope. Otherwise weights give that of a few.
  Prefixes prefixes;
  std::map<std::string, Operators> members;      // Of each scope, at any depth.
  std::map<std::string_view, std::size_t> uses;  // Of each tensor.
};

Export place(const Execution& graph, const std::set<std::string>& modules) {
  const auto has_scope = [](const Node& node) { return node.name.starts_with('/'); };
  const auto is_module = [](const Node& node) {
    return scope_from_weights(node) == node.name + ".";
  };
  const bool paths = std::ranges::any_of(graph.nodes, has_scope);
  // The encoder engine names its steps as the checkpoint names its modules.
  const bool own = std::ranges::any_of(graph.nodes, is_module);
  const auto scope_of = [&](const Node& node) {
    if (paths) return scope_from_name(node.name);
    return own ? node.name + "." : scope_from_weights(node);
  };
  std::vector<Placed> nodes;
  std::set<std::string> scopes;
  for (const Node& node : graph.nodes) {
    if (node.kernel) continue;
    nodes.push_back({&node, scope_of(node)});
    scopes.insert(nodes.back().scope);
  }
  const Prefixes prefixes = find_prefixes(modules, scopes);
  std::erase_if(nodes, [&](const Placed& each) { return !each.scope.starts_with(prefixes.graph); });
  Export exported{paths || own, prefixes};
  for (auto& [node, scope] : nodes) {
    scope.replace(0, prefixes.graph.size(), prefixes.modules);
    if (!modules.contains(scope)) scope = without_call_number(scope);
    exported.members[""].push_back(node);
    for (auto dot = scope.find('.'); dot != std::string::npos; dot = scope.find('.', dot + 1)) {
      exported.members[scope.substr(0, dot + 1)].push_back(node);
    }
    for (const Slot& slot : node->slots) exported.uses[slot.name] += slot.output ? 0 : 1;
  }
  return exported;
}

// What the nodes in `scope` made. With `final_only`, less what they went on to use themselves.
std::vector<Candidate> made_in(const std::string& scope, const Export& graph, bool final_only) {
  const auto members = graph.members.find(scope);
  if (members == graph.members.end()) return {};
  std::vector<Candidate> made;
  std::map<std::string_view, std::size_t> uses_inside;
  for (const Node* node : members->second) {
    for (const Slot& slot : node->slots) {
      if (slot.output) made.push_back({node, &slot});
      if (!slot.output) ++uses_inside[slot.name];
    }
  }
  std::erase_if(made, [&](const Candidate& each) {
    const auto inside = uses_inside.find(each.slot->name);
    return final_only && inside != uses_inside.end() &&
           inside->second == graph.uses.at(inside->first);
  });
  return made;
}

double remoteness(const Figures& a, const Figures& b) {
  double sum = 0;
  for (const auto figure : {&Figures::min, &Figures::max, &Figures::mean, &Figures::norm}) {
    sum += std::abs((a.*figure).value_or(0) - (b.*figure).value_or(0));
  }
  return sum;
}

// Pairs by shape, the nearest statistics first, as nothing says which result is which.
void pair_outputs(const Node& module, const std::vector<Candidate>& candidates,
                  std::vector<Match>& matches) {
  std::multimap<double, std::pair<const Slot*, Candidate>> ranked;
  for (const Slot& slot : module.slots) {
    for (auto each = candidates.rbegin(); slot.output && each != candidates.rend(); ++each) {
      if (each->slot->shape != slot.shape) continue;
      ranked.insert({remoteness(slot.figures, each->slot->figures), {&slot, *each}});
    }
  }
  std::set<const Slot*> paired;
  for (const auto& [distance, pair] : ranked) {
    const auto& [slot, made] = pair;
    if (paired.contains(slot) || paired.contains(made.slot)) continue;
    paired.insert({slot, made.slot});
    matches.push_back({&module, made.node, MatchedBy::module, {{slot, made.slot}}});
  }
}

// If a module's nodes give one result, and of another size, the export computes something else.
void pair_misfit(const Node& module, const std::vector<Candidate>& candidates,
                 std::vector<Match>& matches) {
  const auto output = std::ranges::find_if(module.slots, &Slot::output);
  if (output == module.slots.end() || candidates.size() != 1) return;
  const auto& [node, slot] = candidates.front();
  if (element_count(output->shape) == element_count(slot->shape)) return;
  matches.push_back({&module, node, MatchedBy::module, {{&*output, slot}}});
}

// An export returns what the model did, in the same order, unless it was told to leave some out.
bool pair_results(const Node& model, const Execution& graph, std::vector<Match>& matches) {
  std::vector<Match> paired;
  auto results = model.slots | std::views::filter(&Slot::output);
  if (std::ranges::distance(results) != std::ssize(graph.outputs)) return false;
  for (const auto [result, name] : std::views::zip(results, graph.outputs)) {
    for (const Node& node : graph.nodes) {
      const auto made = std::ranges::find_if(
          node.slots, [&](const Slot& slot) { return slot.output && slot.name == name; });
      if (node.kernel || made == node.slots.end()) continue;
      paired.push_back({&model, &node, MatchedBy::module, {{&result, &*made}}});
    }
  }
  matches.append_range(paired);
  return !paired.empty();
}

// Whether the node that reads its weights also makes its result.
bool is_simple_layer(std::string_view type) {
  return type == "Linear" || type == "Embedding" || type == "LayerNorm" ||
         type.starts_with("BatchNorm") || (type.starts_with("Conv") && type.ends_with('d'));
}

// Whether the node that finishes a module can be told.
bool can_find(const Node& module, const Export& graph) {
  const std::string scope = scope_of_module(module);
  if (!scope.starts_with(graph.prefixes.modules)) return false;
  const bool whole = scope == graph.prefixes.modules && graph.prefixes.graph.empty();
  return graph.named || whole || is_simple_layer(module.type);
}

// Exporters fold a batch norm into the layer before, whose node then gives the norm's result.
void unfold(const Node& norm, const Node& before, std::vector<Match>& matches) {
  if (matches.empty() || matches.back().a != &before || !is_simple_layer(before.type)) return;
  const Candidate made{matches.back().b, matches.back().slots[0].second};
  matches.pop_back();
  pair_outputs(norm, {made}, matches);
}

}  // namespace

std::vector<Match> align_modules(const Execution& modules, const Execution& graph) {
  std::set<std::string> scopes;
  std::set<std::string> called_again;
  for (const Node& module : modules.nodes) {
    const std::string scope = scope_of_module(module);
    if (!scopes.insert(scope).second) called_again.insert(scope);
  }
  const Export exported = place(graph, scopes);

  std::vector<Match> matches;
  for (std::size_t i = 0; i < modules.nodes.size(); ++i) {
    const Node& module = modules.nodes[i];
    if (!can_find(module, exported)) continue;
    const std::string scope = scope_of_module(module);
    const bool whole = i + 1 == modules.nodes.size() && scope == exported.prefixes.modules &&
                       exported.prefixes.graph.empty();
    if (whole && pair_results(module, graph, matches)) continue;
    const auto made = made_in(scope, exported, !called_again.contains(scope));
    const std::size_t known = matches.size();
    pair_outputs(module, made, matches);
    if (exported.named && matches.size() == known) pair_misfit(module, made, matches);
    if (made.empty() && i > 0 && module.type.starts_with("BatchNorm")) {
      unfold(module, modules.nodes[i - 1], matches);
    }
  }
  return matches;
}

}  // namespace weir::compare
