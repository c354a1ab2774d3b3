#pragma once

#include <span>
#include <string_view>

#include "weir/batching/check/step.h"

// What each operator does to the followed axis. A rule gives the outputs that it can vouch for, and
// throws a Refusal where it can't.
namespace weir::trace {

using Rule = void (*)(Step&);

struct RuleFor {
  std::string_view op_types;  // With spaces between them.
  Rule rule;
  std::string_view domain;
};

inline constexpr std::string_view kMicrosoft = "com.microsoft";
inline constexpr std::string_view kClassical = "ai.onnx.ml";
inline constexpr std::string_view kWeir = "weir";

// Null for an operator that Weir doesn't know.
Rule rule_for(const Node& node);

// Whether `op_type` is one of the names in `list`.
bool among(std::string_view op_type, std::string_view list);

// One file each.
std::span<const RuleFor> elementwise_rules();
std::span<const RuleFor> layout_rules();
std::span<const RuleFor> indexing_rules();
std::span<const RuleFor> reduction_rules();
std::span<const RuleFor> product_rules();
std::span<const RuleFor> window_rules();
std::span<const RuleFor> sample_rules();
std::span<const RuleFor> extra_rules();

}  // namespace weir::trace
