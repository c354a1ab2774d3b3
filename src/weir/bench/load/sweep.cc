#include "weir/bench/load/sweep.h"

#include <algorithm>
#include <format>
#include <utility>
#include <vector>

#include "weir/base/cpu.h"
#include "weir/bench/load/trial_server.h"

namespace weir::loadgen {
namespace {

struct Score {
  double value;
  Tuning tuning;
};

struct Attempt {
  Verdict verdict;
  results::Run record;
};

Result<Attempt> try_tuning(const Sweep& sweep, const Tuning& tuning,
                           const std::filesystem::path& scratch, const Observer& observer) {
  WEIR_LET(const std::string settings, with_tuning(sweep.settings, tuning));
  TrialServer server(scratch);
  WEIR_LET(Target target, server.start(sweep.program, sweep.model, settings, observer));
  target.json = sweep.json;
  WEIR_LET(const auto session,
           Session::open(target, sweep.workload, sweep.study.plan.timeout, observer));
  results::Run record;
  WEIR_LET(const Verdict verdict, conduct(sweep.study, *session, record));
  return Attempt{verdict, std::move(record)};
}

// One figure, and the curve of p99 latency.
void merge(const results::Run& part, const std::string& name, results::Run& whole) {
  for (const std::string& note : part.notes) {
    whole.notes.push_back(std::format("{}: {}", name, note));
  }
  if (!part.figures.empty()) whole.figures.emplace_back(part.figures.front()).name += ", " + name;
  if (!part.series.empty()) {
    results::Series& curve = whole.series.emplace_back(part.series.back());
    curve.y.name = std::exchange(curve.name, name);
  }
}

}  // namespace

Result<std::optional<Tuning>> run_sweep(const Sweep& sweep, const std::filesystem::path& scratch,
                                        const Observer& observer, results::Run& record) {
  const std::vector<Tuning> tunings = combinations(sweep.grid, usable_cores());
  std::vector<Score> scores;
  for (std::size_t i = 0; i < tunings.size(); ++i) {
    const std::string name = describe(tunings[i]);
    const Observer within = [&](std::string_view stage, const Progress& progress) {
      return observer(std::format("{}/{} {}: {}", i + 1, tunings.size(), name, stage), progress);
    };
    const auto part = try_tuning(sweep, tunings[i], scratch, within);
    // What stops the model as it is would stop them all.
    if (!part && (i == 0 || part.error().code == Code::cancelled)) {
      return std::unexpected(part.error());
    }
    if (!part) {
      record.notes.push_back(part.error().within(name).message);
      record.outcome = results::Outcome::failed;
      continue;
    }
    merge(part->record, name, record);
    if (part->verdict == Verdict::faulty) record.outcome = results::Outcome::failed;
    if (part->verdict == Verdict::fine) {
      scores.emplace_back(part->record.figures.front().value, tunings[i]);
    }
  }
  if (scores.empty()) {
    record.outcome = results::Outcome::failed;
    return std::nullopt;
  }
  std::ranges::stable_sort(scores, std::greater(), &Score::value);
  record.notes.push_back("best: " + describe(scores[0].tuning));
  if (scores.size() > 1 && scores[0].value <= scores[1].value * (1 + kStableWithin)) {
    record.notes.push_back(std::format(
        "warning: the next best ({}) is within {:.0f}%, so a rerun may choose otherwise",
        describe(scores[1].tuning), 100 * kStableWithin));
  }
  return scores[0].tuning;
}

}  // namespace weir::loadgen
