#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"

namespace weir::tables {

using Key = std::uint64_t;

// A dense table is stored as one row, under kDenseKey.
enum class Kind : std::uint8_t { sparse, dense };
enum class Rule : std::uint8_t { sum, sgd, adagrad, adam, ctr };
enum class Accumulator : std::uint8_t { element, row };

constexpr Key kDenseKey = 0;
constexpr std::size_t kMaxSparseDim = 1U << 16U;
constexpr std::size_t kMaxDenseDim = 1U << 24U;

// The thresholds of the rule ctr, with Paddle's defaults.
struct Ctr {
  double show_weight = 0.1;  // Of a show that was not clicked.
  double click_weight = 1;
  double vector_score = 10;
  double decay = 0.98;
  double delete_score = 0.8;
  double delete_days = 30;
  double base_score = 1.5;
  double delta_score = 0.25;
  double save_days = 16;
  double g0 = 3;

  bool operator==(const Ctr&) const = default;
};

// What a table is. It is fixed when the table is made. docs/reference/tables.md has the formulas.
struct Spec {
  Kind kind = Kind::sparse;
  std::size_t dim = 1;
  Rule rule = Rule::sum;

  double learning_rate = 0.05;
  double epsilon = 1e-8;
  double beta1 = 0.9;
  double beta2 = 0.999;
  Accumulator accumulator = Accumulator::element;
  Ctr ctr;

  // Values are clamped to these after each update.
  std::optional<double> min;
  std::optional<double> max;

  // A new row is uniform within this much of zero, and depends only on the seed and its key.
  double init_range = 0;
  std::uint64_t seed = 0;

  bool operator==(const Spec&) const = default;
};

std::string_view to_string(Kind kind);
std::string_view to_string(Rule rule);

// From a JSON object such as {"kind": "sparse", "dim": 4, "rule": "sum"}. It refuses a field that
// is unknown or that the rule doesn't use.
Result<Spec> parse_spec(std::string_view json);

// A JSON object with every field that the rule uses, which parses back exactly.
std::string to_json(const Spec& spec);

// Names of tables and snapshots: up to 128 of A-Z a-z 0-9 _ - and '.', which may not come first.
Status check_name(std::string_view what, std::string_view name);

}  // namespace weir::tables
