#pragma once

#include <set>
#include <string>
#include <string_view>

#include "weir/probe/compare/execution.h"

// A scope is a module's place in its model, each part ended by a dot: "encoder.layer.3.". The
// model's own is empty.
namespace weir::compare {

std::string scope_of_module(const Node& module);

// From a name such as /encoder/layer.3/MatMul, which the TorchScript exporter gives.
std::string scope_from_name(std::string_view node);

// From a weight such as encoder.layer.3.bias, whose name the dynamo exporter keeps.
std::string scope_from_weights(const Node& node);

// "relu_2." is how the third call of "relu." is exported.
std::string without_call_number(std::string scope);

// What wrappers, on either side, put before the scopes that the two have in common.
struct Prefixes {
  std::string modules;
  std::string graph;

  auto operator<=>(const Prefixes&) const = default;
};
Prefixes find_prefixes(const std::set<std::string>& modules, const std::set<std::string>& graph);

}  // namespace weir::compare
