#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weir/backend/operator.h"
#include "weir/probe/dump/folder.h"

namespace weir {

// The graph that the operators of an execution make, with each loop's first iteration for all.
class Outline {
 public:
  struct Node {
    std::string name;
    std::string type;
    std::string parameters = "{}";
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::map<std::int64_t, Node> children;
  };

  void add(const Operator& ran);

  // ATB's files under info/: one for the model, and one for each of its top-level operators.
  Status write(DumpFolder& folder, std::string_view model) const;

 private:
  Node root_;
};

}  // namespace weir
