#include "weir/tables/spec.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "weir/base/json.h"
#include "weir/base/text.h"

namespace weir::tables {
namespace {

constexpr auto kKinds = std::to_array<std::string_view>({"sparse", "dense"});
constexpr auto kRules = std::to_array<std::string_view>({"sum", "sgd", "adagrad", "adam", "ctr"});
constexpr auto kAccumulators = std::to_array<std::string_view>({"element", "row"});

constexpr double kLargest = std::numeric_limits<float>::max();
constexpr double kTiny = 1e-30;
constexpr std::size_t kMaxNameLength = 128;

struct Number {
  std::string_view name;
  double* value;
  double least = 0;
  double most = kLargest;
};

// The numbers that the spec's rule uses.
std::vector<Number> numbers_of(Spec& spec) {
  std::vector<Number> numbers{{"init_range", &spec.init_range}};
  if (spec.rule != Rule::sum) numbers.push_back({"learning_rate", &spec.learning_rate});
  if (spec.rule == Rule::adagrad || spec.rule == Rule::adam) {
    numbers.push_back({"epsilon", &spec.epsilon, kTiny});
  }
  if (spec.rule == Rule::adam) {
    numbers.push_back({"beta1", &spec.beta1, 0, 0.999999});
    numbers.push_back({"beta2", &spec.beta2, 0, 0.999999});
  }
  if (Ctr& ctr = spec.ctr; spec.rule == Rule::ctr) {
    numbers.insert(numbers.end(), {{"show_weight", &ctr.show_weight},
                                   {"click_weight", &ctr.click_weight},
                                   {"vector_score", &ctr.vector_score},
                                   {"decay", &ctr.decay, 0, 1},
                                   {"delete_score", &ctr.delete_score},
                                   {"delete_days", &ctr.delete_days},
                                   {"base_score", &ctr.base_score},
                                   {"delta_score", &ctr.delta_score},
                                   {"save_days", &ctr.save_days},
                                   {"g0", &ctr.g0, kTiny}});
  }
  return numbers;
}

// Takes fields out of an object, so that what is left at the end is unknown.
class SpecFields {
 public:
  explicit SpecFields(Json object) : rest_(std::move(object)) {}

  template <typename Enum, std::size_t N>
  Status choice(std::string_view name, const std::array<std::string_view, N>& names, Enum& out) {
    const Json given = take(name);
    if (given.is_null()) return {};
    const auto found =
        std::ranges::find(names, given.is_string() ? lower(given.get<std::string>()) : "");
    if (found == names.end()) {
      return invalid("'{}' must be one of {}, got {}", name, comma_list(names, std::identity()),
                     shown(given));
    }
    out = static_cast<Enum>(found - names.begin());
    return {};
  }

  template <typename Out>
  Status number(std::string_view name, double least, double most, Out& out) {
    const Json given = take(name);
    if (given.is_null()) return {};
    if (!given.is_number() || given.get<double>() < least || given.get<double>() > most) {
      return invalid("'{}' must be a number from {:g} to {:g}, got {}", name, least, most,
                     shown(given));
    }
    out = given.get<double>();
    return {};
  }

  template <typename Out>
  Status whole(std::string_view name, Out least, Out most, Out& out) {
    const Json given = take(name);
    if (given.is_null() && out >= least) return {};
    if (!given.is_number_unsigned() || given.get<Out>() < least || given.get<Out>() > most) {
      return invalid("'{}' must be a whole number from {} to {}, got {}", name, least, most,
                     shown(given));
    }
    out = given.get<Out>();
    return {};
  }

  [[nodiscard]] Status finish(Rule rule) const {
    if (rest_.empty()) return {};
    return invalid("the rule {} has no setting {}; it has {}", to_string(rule),
                   quote(rest_.begin().key()), comma_list(known_, std::identity()));
  }

 private:
  static std::string shown(const Json& value) {
    if (value.is_null()) return "nothing";
    return value.is_string() ? "the string " + quote(value.get<std::string>()) : quote(dump(value));
  }

  Json take(std::string_view name) {
    known_.push_back(name);
    Json value = std::move(rest_[std::string(name)]);
    rest_.erase(std::string(name));
    return value;
  }

  Json rest_;
  std::vector<std::string_view> known_;
};

}  // namespace

std::string_view to_string(Kind kind) { return kKinds.at(std::to_underlying(kind)); }
std::string_view to_string(Rule rule) { return kRules.at(std::to_underlying(rule)); }

Result<Spec> parse_spec(std::string_view json) {
  constexpr std::size_t kMaxBytes = 1U << 14U;
  if (json.size() > kMaxBytes) {
    return invalid("a table's spec may have {} bytes, got {}", kMaxBytes, json.size());
  }
  WEIR_LET(Json object, parse_json(json, 4));
  if (!object.is_object()) return invalid("a table's spec must be an object, got {}", quote(json));
  SpecFields fields(std::move(object));
  Spec spec{.dim = 0};
  WEIR_TRY(fields.choice("kind", kKinds, spec.kind));
  const bool dense = spec.kind == Kind::dense;
  WEIR_TRY(fields.whole<std::size_t>("dim", 1, dense ? kMaxDenseDim : kMaxSparseDim, spec.dim));
  WEIR_TRY(fields.choice("rule", kRules, spec.rule));
  if (spec.rule == Rule::adagrad) {
    WEIR_TRY(fields.choice("accumulator", kAccumulators, spec.accumulator));
  }
  for (const auto& [name, value, least, most] : numbers_of(spec)) {
    WEIR_TRY(fields.number(name, least, most, *value));
  }
  WEIR_TRY(fields.number("min", -kLargest, kLargest, spec.min));
  WEIR_TRY(fields.number("max", spec.min.value_or(-kLargest), kLargest, spec.max));
  WEIR_TRY(fields.whole<std::uint64_t>("seed", 0, UINT64_MAX, spec.seed));
  WEIR_TRY(fields.finish(spec.rule));
  if (dense && spec.rule == Rule::ctr) return invalid("the rule ctr needs a sparse table");
  return spec;
}

std::string to_json(const Spec& spec) {
  Json json{{"kind", to_string(spec.kind)}, {"dim", spec.dim}, {"rule", to_string(spec.rule)}};
  if (spec.rule == Rule::adagrad) {
    json["accumulator"] = kAccumulators.at(std::to_underlying(spec.accumulator));
  }
  Spec copy = spec;
  for (const Number& number : numbers_of(copy)) json[std::string(number.name)] = *number.value;
  if (spec.min) json["min"] = *spec.min;
  if (spec.max) json["max"] = *spec.max;
  json["seed"] = spec.seed;
  return dump(json);
}

Status check_name(std::string_view what, std::string_view name) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  if (name.empty() || name.size() > kMaxNameLength || name.front() == '.' ||
      name.find_first_not_of(kAllowed) != std::string_view::npos) {
    return invalid(
        "a {}'s name must be 1 to {} letters, digits, '_', '-' or '.', and not start "
        "with '.'; got {}",
        what, kMaxNameLength, quote(name));
  }
  return {};
}

}  // namespace weir::tables
