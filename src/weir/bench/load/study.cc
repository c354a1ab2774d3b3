#include "weir/bench/load/study.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "weir/bench/load/record.h"
#include "weir/bench/load/search.h"

namespace weir::loadgen {
namespace {

std::string why_slow(const Trial& trial) {
  const Plan& plan = trial.plan;
  if (trial.timings.empty()) return "no query fell due; raise --rate or --duration";
  if (!plan.bound) return "queries fell due faster than they were answered";
  return std::format("the p{:.0f} latency is over the bound of {:g} ms", 100 * plan.percentile(),
                     to_milliseconds(*plan.bound));
}

class Conductor {
 public:
  Conductor(const Study& study, Session& session, results::Run& record)
      : study_(study), session_(session), record_(record) {}

  Status measure(Plan plan, const std::string& label, bool among_others) {
    const bool needs_size = plan.scenario == Scenario::offline && !plan.queries;
    if (study_.warm_up > Duration::zero() || needs_size) {
      WEIR_LET(const double rate, warm_up(plan, needs_size));
      if (faulty()) return {};
      if (needs_size) {
        plan.queries = std::clamp<std::int64_t>(std::llround(rate * to_seconds(plan.duration)), 1,
                                                kMaxQueries);
      }
    }
    WEIR_LET(const Trial trial, run(plan, label));
    add_point(trial, label, record_);
    report(trial, among_others ? " at " + label : "");
    if (!faulty() && !meets_bound(trial)) find(Verdict::slow, label + ": " + why_slow(trial));
    return {};
  }

  Status search(Plan plan) {
    WEIR_LET(const double capacity, warm_up(plan, true));
    plan.settle = false;  // Near its peak, a queue's length never does.
    std::optional<Trial> best;
    RateSearch rates(capacity / 2);
    for (auto rate = rates.next(); rate && !faulty(); rate = rates.next()) {
      plan.rate = *rate;
      const std::string label = std::format("{:.4g} a second", *rate);
      WEIR_LET(Trial trial, run(plan, label));
      add_point(trial, label, record_);
      const bool passed = !faulty() && meets_bound(trial);
      rates.record(passed);
      if (passed) best = std::move(trial);
    }
    if (faulty()) return {};
    if (!best) {
      find(Verdict::slow, std::format("no rate met the bound, down to {:.4g} a second", plan.rate));
      return {};
    }
    const double peak = best->plan.rate;
    record_.figures.emplace_back("peak rate", "queries/s", results::Better::higher, peak);
    report(*best, "");
    return {};
  }

  [[nodiscard]] Verdict verdict() const { return verdict_; }
  [[nodiscard]] bool faulty() const { return verdict_ == Verdict::faulty; }

 private:
  // Returns the throughput. To `saturate`, it keeps the server busy whatever the scenario.
  Result<double> warm_up(Plan plan, bool saturate) {
    constexpr int kSaturating = 64;
    plan.queries = std::nullopt;
    plan.bound = std::nullopt;
    plan.duration = study_.warm_up;
    if (saturate || plan.scenario == Scenario::offline) {
      plan.scenario = Scenario::concurrency;
      plan.concurrency = std::min(kSaturating, plan.max_in_flight);
      plan.duration = std::max(study_.warm_up, study_.plan.duration / 10);
    }
    plan.max_duration = plan.duration;
    WEIR_LET(const Trial trial, run(plan, "warming up"));
    return trial.figures().throughput;
  }

  Result<Trial> run(const Plan& plan, const std::string& label) {
    WEIR_LET(Trial trial, session_.run(plan, label));
    for (const std::string& fault : faults_of(trial)) {
      find(Verdict::faulty, std::format("{}: {}", label, fault));
    }
    return trial;
  }

  void report(const Trial& trial, const std::string& suffix) {
    add_figures(trial, suffix, record_);
    if (faulty()) return;
    for (const std::string& warning : warnings_of(trial)) {
      record_.notes.push_back(std::format("warning{}: {}", suffix, warning));
    }
  }

  void find(Verdict verdict, std::string finding) {
    verdict_ = verdict;
    record_.notes.push_back(std::move(finding));
  }

  const Study& study_;
  Session& session_;
  results::Run& record_;
  Verdict verdict_ = Verdict::fine;
};

}  // namespace

Result<Verdict> conduct(const Study& study, Session& session, results::Run& record) {
  Conductor conductor(study, session, record);
  Plan plan = study.plan;
  if (study.search) {
    WEIR_TRY(conductor.search(plan));
  } else if (plan.scenario != Scenario::concurrency) {
    WEIR_TRY(conductor.measure(plan, std::string(name_of(plan.scenario)), false));
  } else {
    for (const int concurrency : study.concurrencies) {
      plan.concurrency = concurrency;
      WEIR_TRY(conductor.measure(plan, std::format("concurrency {}", concurrency),
                                 study.concurrencies.size() > 1));
      if (conductor.faulty()) break;
    }
  }
  return conductor.verdict();
}

}  // namespace weir::loadgen
