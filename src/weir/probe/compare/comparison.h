#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/probe/compare/align.h"
#include "weir/probe/compare/cause.h"
#include "weir/probe/compare/difference.h"

namespace weir::compare {

struct Options {
  Limits limits;
  std::array<std::optional<std::int64_t>, 2> executions;  // Of A and of B. By default, all.
  std::optional<std::string> request;                     // Only its part of them.
  bool partial = false;  // What only one side has does not make them differ.
};

// Where a tensor lies in its dump.
struct Place {
  std::string id;   // The operator's.
  std::string key;  // Such as "output0".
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
  std::string other_tensor_name;
  std::array<Place, 2> places;  // In A and in B.
  Shape shape;
  bool by_statistics = false;
  bool dequantized = false;
  bool result = false;  // It is an output of the model.
  Difference difference;

  [[nodiscard]] bool differs() const { return !difference.reason.empty(); }
  [[nodiscard]] bool output() const { return tensor.starts_with("output"); }
};

// The error that one layer adds. Each figure is a relative_error().
struct Loss {
  std::size_t row;  // Of its output.
  double going_in = 0;
  double coming_out = 0;
  double added = 0;
  std::optional<Cause> cause;
  std::vector<std::string> leave_out;  // The nodes to keep in full precision, to be rid of it.
};

// An operator, or one tensor of it, that was compared with nothing.
struct Unmatched {
  std::string execution;
  std::string node;
  std::string tensor;  // Empty for the whole operator.
};

// How the two runs differ in their arithmetic, as far as their dumps show.
enum class Lowering : std::uint8_t { none, engine, half, quantized };

struct Comparison {
  bool equal = false;
  Lowering lowering = Lowering::none;
  std::vector<Row> rows;     // In execution order.
  std::vector<Loss> losses;  // The largest first. Only layers whose outputs differ have one.
  std::array<std::vector<Unmatched>, 2> unmatched;
  std::size_t uncut = 0;  // Tensors left out of the comparison of one request.
  // Each of these rules out `equal`.
  std::vector<std::string> problems;  // Files that could not be read.
  std::array<std::optional<Failure>, 2> failures;

  // The first output that differs, or null.
  [[nodiscard]] const Row* first_divergence() const;

  // The inputs and weights of that row's operator that differ too.
  [[nodiscard]] std::vector<const Row*> causes_of(const Row& output) const;

  // The nodes to keep in full precision, to be rid of the losses that stand out.
  [[nodiscard]] std::vector<std::string> leave_out() const;
};

// Two dumps, or two tensor files. Of a dump it holds one layer's tensors at a time. It fails only
// if either is unusable as a whole.
Result<Comparison> compare_paths(const std::filesystem::path& a, const std::filesystem::path& b,
                                 const Options& options);

// Compares the pairs of executions that `feed` adds. `name` is what the rows give as their
// execution.
using AddPair = std::function<void(const std::string& name, const Execution&, const Execution&)>;
Comparison compare_each(const Options& options, const std::function<void(const AddPair&)>& feed);

// The same for one pair, with the default options.
Comparison compare_executions(const std::string& name, const Execution& a, const Execution& b);

}  // namespace weir::compare
