#include "weir/tables/barrier.h"

#include <algorithm>
#include <ranges>

#include "weir/base/cpu.h"
#include "weir/base/text.h"
#include "weir/tables/kernels.h"

namespace weir::tables {
namespace {

// Retries of a waiting push wait too, up to this many a trainer.
constexpr std::size_t kMaxWaitersEach = 16;

Status check_seat(Table& table, const SyncPush& push) {
  if (!table.rows().atomic()) {
    return fail(Code::unsupported, "sync mode needs the embedded store");
  }
  if (push.trainers < 1 || push.trainers > kMaxTrainers || push.rank >= push.trainers) {
    return invalid("sync mode takes 1 to {} trainers, ranked from 0; got rank {} of {}",
                   kMaxTrainers, push.rank, push.trainers);
  }
  if (push.timeout <= Duration::zero() || push.timeout > kMaxBarrierWait) {
    return invalid("the timeout must be above 0 and at most {} s, got {}",
                   to_seconds(kMaxBarrierWait), to_seconds(push.timeout));
  }
  return {};
}

std::unexpected<Error> about(const Table& table, const Error& error) {
  return std::unexpected(error.within("table '" + table.name() + "'"));
}

}  // namespace

// In order of rank, so that the result doesn't depend on who came first.
Result<Outcome> Barrier::Step::apply(Table& table) const {
  const bool dense = table.spec().kind == Kind::dense;
  std::vector<PushId> ids;
  std::vector<Key> keys;
  std::vector<float> values(dense ? table.layout().pushed : 0);
  for (const SyncPush& push : std::views::values(pushes)) {
    if (push.id) ids.push_back(*push.id);
    keys.insert(keys.end(), push.keys.begin(), push.keys.end());
    if (!dense) values.resize(values.size() + push.values.size());
    add_scaled(std::span(values).last(push.values.size()), 1 / static_cast<float>(trainers),
               push.values);
  }
  return table.push_for(ids, keys, values);
}

void Barrier::Step::finish(const Result<Outcome>& result) {
  for (Done& done : waiting) done(result);
}

void Barrier::arrive(const std::shared_ptr<Table>& table, SyncPush push, Done done) {
  if (const Status seated = check_seat(*table, push); !seated) {
    return done(about(*table, seated.error()));
  }
  const auto ids = push.id ? std::span(&*push.id, 1) : std::span<PushId>();
  if (const Status sound = table->check_push(ids, push.keys, push.values); !sound) {
    return done(std::unexpected(sound.error()));
  }

  std::unique_lock arrival(arriving_);
  Step ended;
  Result<Outcome> result = Outcome::duplicate;
  if (push.id && table->rows().applied(*push.id)) {
    ended.waiting.push_back(std::move(done));
  } else if (std::unique_lock lock(mutex_); const Status joined = join(table, push)) {
    Step& step = steps_[table];
    step.waiting.push_back(std::move(done));
    if (step.pushes.size() < step.trainers) return;
    ended = std::move(steps_.extract(table).mapped());
    lock.unlock();
    result = ended.apply(*table);
  } else {
    ended.waiting.push_back(std::move(done));
    result = about(*table, joined.error());
  }
  arrival.unlock();
  ended.finish(result);
}

Status Barrier::join(const std::shared_ptr<Table>& table, SyncPush& push) {
  if (closed_) return fail(Code::unavailable, "the server is stopping");
  Step& step = steps_.try_emplace(table, push.trainers).first->second;
  if (step.trainers != push.trainers) {
    return invalid("the step under way has {} trainers, but this push says {}", step.trainers,
                   push.trainers);
  }
  if (const auto earlier = step.pushes.find(push.rank); earlier != step.pushes.end()) {
    if (push.id && push.id == earlier->second.id &&
        step.waiting.size() < kMaxWaitersEach * step.trainers) {
      return {};
    }
    return invalid("rank {} already has a push waiting in this step", push.rank);
  }
  step.deadline = std::min(step.deadline, Clock::now() + push.timeout);
  const std::size_t rank = push.rank;
  step.pushes.emplace(rank, std::move(push));
  if (!timer_.joinable()) timer_ = std::jthread([this] { keep_time(); });
  changed_.notify_one();
  return {};
}

void Barrier::keep_time() {
  name_this_thread("weir-barrier");
  std::unique_lock lock(mutex_);
  while (!closed_ || !steps_.empty()) {
    const auto next = std::ranges::min_element(
        steps_, {}, [](const auto& entry) { return entry.second.deadline; });
    if (next == steps_.end()) {
      changed_.wait(lock);
    } else if (const Time deadline = next->second.deadline; !closed_ && Clock::now() < deadline) {
      changed_.wait_until(lock, deadline);
    } else {
      const auto ended = steps_.extract(next);
      const Error why =
          closed_ ? Error{Code::unavailable, "the server is stopping"} : ended.mapped().lateness();
      lock.unlock();
      ended.mapped().finish(about(*ended.key(), why));
      lock.lock();
    }
  }
}

Error Barrier::Step::lateness() const {
  std::vector<std::size_t> missing;
  for (std::size_t rank = 0; rank < trainers; ++rank) {
    if (!pushes.contains(rank)) missing.push_back(rank);
  }
  return {Code::timed_out,
          std::format("the request's timeout passed at the barrier with {} of {} trainers, so "
                      "nothing was applied; missing: {}",
                      pushes.size(), trainers, comma_list(missing, [](std::size_t rank) {
                        return std::format("rank {}", rank);
                      }))};
}

void Barrier::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  changed_.notify_one();
  const std::jthread joined_on_return = std::move(timer_);
  lock.unlock();
}

}  // namespace weir::tables
