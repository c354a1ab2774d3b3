#include "weir/bench/results/comparison.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "weir/base/text.h"

namespace weir::results {
namespace {

Change change_of(const Figure& before, const Run& later, double tolerance) {
  Change change{.before = before, .verdict = Verdict::unjudged};
  const auto after = std::ranges::find_if(later.figures, [&](const Figure& figure) {
    return figure.name == before.name && figure.unit == before.unit;
  });
  if (after != later.figures.end()) change.after = *after;
  if (before.better == Better::neither) return change;
  change.verdict = Verdict::missing;
  if (!change.after) return change;

  const double noise = std::hypot(noise_of(before).value_or(0), noise_of(*after).value_or(0));
  const double halving = std::max(std::abs(before.value), std::abs(after->value)) / 2;
  change.margin = std::max(std::min(2 * noise, halving), tolerance * std::abs(before.value));
  const double gain = (after->value - before.value) * (before.better == Better::higher ? 1 : -1);
  change.verdict = gain > 0 ? Verdict::better : Verdict::worse;
  if (std::abs(gain) <= change.margin) change.verdict = Verdict::same;
  return change;
}

void note_differences(const Facts& before, const Facts& after, std::vector<std::string>& caveats) {
  struct Sides {
    std::string before = "not set";
    std::string after = "not set";
  };
  std::map<std::string, Sides> facts;
  for (const Fact& fact : before) facts[fact.name].before = quote(fact.value);
  for (const Fact& fact : after) facts[fact.name].after = quote(fact.value);
  for (const auto& [name, sides] : facts) {
    if (sides.before == sides.after) continue;
    caveats.push_back(std::format("{} was {} and is {}", name, sides.before, sides.after));
  }
}

}  // namespace

Comparison compare(const Run& before, const Run& after, double tolerance) {
  Comparison comparison{.regressed = after.outcome != Outcome::passed};
  for (const Figure& figure : before.figures) {
    const Verdict verdict =
        comparison.changes.emplace_back(change_of(figure, after, tolerance)).verdict;
    if (verdict == Verdict::worse || verdict == Verdict::missing) comparison.regressed = true;
  }
  if (before.outcome != Outcome::passed || after.outcome != Outcome::passed) {
    comparison.caveats.push_back(std::format("the outcome was '{}' and is '{}'",
                                             name_of(before.outcome), name_of(after.outcome)));
  }
  for (const auto facts : {&Run::settings, &Run::machine, &Run::versions}) {
    note_differences(before.*facts, after.*facts, comparison.caveats);
  }
  return comparison;
}

}  // namespace weir::results
