#include "weir/batching/check/rules.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace weir::trace {

bool among(std::string_view op_type, std::string_view list) {
  return std::ranges::any_of(std::views::split(list, ' '),
                             [&](auto name) { return std::string_view(name) == op_type; });
}

Rule rule_for(const Node& node) {
  static const auto rules = [] {
    std::map<std::pair<std::string_view, std::string_view>, Rule> all;
    for (const auto family :
         {elementwise_rules(), layout_rules(), indexing_rules(), reduction_rules(), product_rules(),
          window_rules(), sample_rules(), extra_rules()}) {
      for (const auto& [op_types, rule, domain] : family) {
        for (const auto name : std::views::split(op_types, ' ')) {
          all[{domain, std::string_view(name)}] = rule;
        }
      }
    }
    return all;
  }();
  const auto found = rules.find({node.domain, node.op_type});
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace weir::trace
