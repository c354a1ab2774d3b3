#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/probe/compare/align.h"
#include "weir/probe/compare/difference.h"

namespace weir::compare {

struct Options {
  Limits limits;
  std::array<std::optional<std::int64_t>, 2> executions;  // Of A and of B. By default, all.
  bool partial = false;  // What only one side has does not make them differ.
};

// One pair of tensors.
struct Row {
  std::string execution;  // A's.
  std::string id;
  std::string node;   // A's name for the operator, or the module's if only B is from PyTorch.
  std::string other;  // The other side's name for it.
  std::string type;
  MatchedBy matched_by = MatchedBy::name;
  std::string tensor;  // "output 0", "input 0" or "weight 1".
  std::string tensor_name;
  Shape shape;
  bool by_statistics = false;
  Difference difference;

  [[nodiscard]] bool differs() const { return !difference.reason.empty(); }
};

// An operator, or one tensor of it, that was compared with nothing.
struct Unmatched {
  std::string execution;
  std::string node;
  std::string tensor;  // Empty for the whole operator.
};

struct Comparison {
  bool equal = false;
  std::vector<Row> rows;  // In execution order.
  std::array<std::vector<Unmatched>, 2> unmatched;
  std::vector<std::string> problems;  // Files that could not be read, which rule out `equal`.

  // The first output that differs, or null.
  [[nodiscard]] const Row* first_divergence() const;

  // The inputs and weights of that row's operator that differ too.
  [[nodiscard]] std::vector<const Row*> causes_of(const Row& output) const;
};

// Two dumps, or two tensor files. Of a dump it holds one tensor at a time. It fails only if either
// is unusable as a whole.
Result<Comparison> compare_paths(const std::filesystem::path& a, const std::filesystem::path& b,
                                 const Options& options);

}  // namespace weir::compare
