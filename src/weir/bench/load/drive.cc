#include "weir/bench/load/drive.h"

#include <algorithm>
#include <format>
#include <utility>

#include "weir/bench/load/pacer.h"

namespace weir::loadgen {
namespace {

class Driver {
 public:
  Driver(Transport& transport, std::span<const Message> messages, const Plan& plan,
         const Watchers& watchers)
      : transport_(transport),
        messages_(messages),
        plan_(plan),
        watchers_(watchers),
        start_(transport.now()),
        pacer_(plan, start_),
        heard_(start_),
        next_progress_(start_),
        next_review_(plan.queries ? Time::max() : start_ + plan.duration) {
    trial_.plan = plan;
    trial_.window = plan.duration / kWindows;
  }

  Result<Trial> run() && {
    for (send_due(); !pacer_.finished() && !trial_.hung; send_due()) {
      const Time wake =
          std::min({pacer_.next_due().value_or(Time::max()), next_progress_, next_review_});
      if (const auto answer = transport_.wait(wake)) receive(*answer);
      const Time now = transport_.now();
      if (now >= next_review_) review(now);
      if (now >= next_progress_) WEIR_TRY(take_stock(now));
    }
    if (plan_.queries) {
      trial_.window = trial_.elapsed / kWindows;
      trial_.stable = is_stable(trial_.timings, plan_.scenario, trial_.window, trial_.elapsed);
    }
    return std::move(trial_);
  }

 private:
  // A burst is sent a request at a time between replies, so that those are timed as they come.
  void send_due() {
    const Time now = transport_.now();
    const auto turn = pacer_.take(now);
    if (!turn) return;
    if (pacer_.in_flight() == 1) heard_ = now;
    const auto sample = static_cast<std::size_t>(trial_.sent++) % messages_.size();
    if (turn->possible > turn->due) ++trial_.held;
    trial_.lateness += now - turn->possible;
    transport_.send(messages_[sample], {sample, turn->due});
  }

  void receive(const Answer& answer) {
    heard_ = answer.arrived;
    trial_.elapsed = answer.arrived - start_;
    const bool ends_query = pacer_.complete(answer.arrived);
    const std::size_t sample = answer.tag.sample;
    if (!answer.body) {
      count(trial_.errors, sample, answer.body.error().message);
      return;
    }
    if (ends_query) record(answer.arrived - answer.tag.due);
    send_due();  // First, so that the server works while the reply is checked.
    if (!watchers_.check) return;
    if (const auto wrong = watchers_.check(sample, *answer.body)) {
      count(trial_.mismatches, sample, *wrong);
    }
  }

  void record(Duration latency) {
    trial_.timings.push_back({trial_.elapsed, latency});
    if (plan_.scenario != Scenario::server || plan_.queries) return;
    // An overload is not sat out once even the longest run could no longer meet the bound.
    const double allowed = (1 - plan_.percentile()) * plan_.rate * to_seconds(plan_.max_duration);
    if (plan_.bound && latency > *plan_.bound && static_cast<double>(++over_bound_) > allowed + 1) {
      give_up();
    }
  }

  void count(Faults& faults, std::size_t sample, std::string_view what) {
    if (faults.count++ == 0) faults.first = std::format("request {}: {}", sample, what);
    if (faults.count == kMaxFaults) give_up();
  }

  void give_up() {
    trial_.fell_behind |= pacer_.abandon(transport_.now());
    next_review_ = Time::max();
  }

  // At the end of each window from the third on: whether to go on for another.
  void review(Time now) {
    const Duration end = next_review_ - start_;
    trial_.stable = is_stable(trial_.timings, plan_.scenario, trial_.window, end);
    const bool enough = std::ssize(trial_.timings) >= queries_needed(plan_.percentile());
    if ((enough && (trial_.stable || !plan_.settle)) || end + trial_.window > plan_.max_duration) {
      pacer_.close(now);
      next_review_ = Time::max();
    } else {
      next_review_ += trial_.window;
    }
  }

  Status take_stock(Time now) {
    next_progress_ = now + kProgressPeriod;
    // A backlog of requests that are due may take one more `duration` to send.
    if (!plan_.queries && now - start_ > plan_.max_duration + plan_.duration) give_up();
    if (pacer_.in_flight() > 0 && now - heard_ > plan_.timeout) {
      if (trial_.errors.count == 0) {
        trial_.errors.first =
            std::format("left with no reply for {:g} s", to_seconds(plan_.timeout));
      }
      trial_.errors.count += pacer_.in_flight();
      trial_.hung = true;
    }
    if (!watchers_.progress) return {};
    return watchers_.progress(
        {now - start_, std::ssize(trial_.timings), trial_.errors.count + trial_.mismatches.count});
  }

  Transport& transport_;
  std::span<const Message> messages_;
  const Plan& plan_;
  const Watchers& watchers_;
  const Time start_;
  Pacer pacer_;
  Trial trial_;
  std::int64_t over_bound_ = 0;
  Time heard_;  // When the server last answered, or last had nothing to answer.
  Time next_progress_;
  Time next_review_;
};

}  // namespace

Result<Trial> drive(Transport& transport, std::span<const Message> messages, const Plan& plan,
                    const Watchers& watchers) {
  return Driver(transport, messages, plan, watchers).run();
}

}  // namespace weir::loadgen
