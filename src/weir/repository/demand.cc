#include "weir/repository/demand.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"

namespace weir {
namespace {

// Without it, each request to a broken model would evict others for nothing.
constexpr Duration kFailureStands = std::chrono::seconds(5);

}  // namespace

Pin Demand::add_pin(Entry& entry) {
  // It is counted only once it exists, since making it may throw.
  const auto unpin = std::make_shared<std::unique_ptr<Entry, std::function<void(Entry*)>>>();
  *unpin = {&entry, [this](Entry* pinned) {
              const std::scoped_lock lock(mutex_);
              pinned->used = Clock::now();
              if (--pinned->pins == 0) changed_.notify_all();
            }};
  ++entry.pins;
  entry.used = Clock::now();
  return unpin;
}

Pin Demand::pin(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[name];
  return entry.loaded && !entry.draining ? add_pin(entry) : nullptr;
}

void Demand::wait_for(const std::string& name, PinCompletion done) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[name];
  Result<Pin> answer;
  if (entry.loaded && !entry.draining) {
    answer = add_pin(entry);
  } else if (closed_) {
    answer = fail(Code::unavailable, "the server is stopping");
  } else if (entry.failure && Clock::now() < entry.failed + kFailureStands) {
    answer = std::unexpected(*entry.failure);
  } else if (std::ssize(entry.waiting) >= max_waiting_) {
    answer = fail(Code::unavailable, "model {} is loading, and {} requests are waiting for it",
                  quote(name), max_waiting_);
  } else {
    if (entry.waiting.empty()) wanted_.push_back(name);
    entry.waiting.push_back(std::move(done));
    changed_.notify_all();
    return;
  }
  lock.unlock();
  done(std::move(answer));
}

std::optional<std::string> Demand::next_wanted(Duration timeout, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, stop, timeout, [this] { return !wanted_.empty(); })) {
    return std::nullopt;
  }
  std::string name = std::move(wanted_.front());
  wanted_.pop_front();
  return name;
}

void Demand::set_loaded(const std::map<std::string, Names>& models) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, entry] : entries_) entry.loaded = entry.loaded && models.contains(name);
  for (const auto& [name, uses] : models) {
    Entry& entry = entries_[name];
    if (!std::exchange(entry.loaded, true)) entry.used = Clock::now();
    entry.uses = uses;
    entry.failure.reset();
  }
}

void Demand::settle(const std::string& name, const Status& outcome) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[name];
  if (!outcome) {
    entry.failure = outcome.error();
    entry.failed = Clock::now();
  }
  const Result<Pin> answer = outcome.transform([&] { return add_pin(entry); });
  std::vector<PinCompletion> waiting = std::exchange(entry.waiting, {});
  std::erase(wanted_, name);
  lock.unlock();
  for (PinCompletion& done : waiting) done(answer);
}

std::optional<Demand::Candidate> Demand::best_candidate(const Names& spared) const {
  std::map<std::string, Candidate> candidates;
  const auto join = [&](const std::string& model, const std::string& user, const Entry& entry) {
    Candidate& candidate = candidates[model];
    candidate.names.insert(user);
    candidate.busy = candidate.busy || entry.pins > 0;
    candidate.used = std::max(candidate.used, entry.used);
  };
  for (const auto& [name, entry] : entries_) {
    if (!entry.loaded) continue;
    // An ensemble has no weights of its own to give back.
    if (entry.uses.empty()) join(name, name, entry);
    for (const std::string& model : entry.uses) join(model, name, entry);
  }
  std::erase_if(candidates, [&](const auto& each) {
    return std::ranges::any_of(each.second.names,
                               [&](auto& name) { return spared.contains(name); }) ||
           !each.second.names.contains(each.first) || !entries_.at(each.first).uses.empty();
  });
  if (candidates.empty()) return std::nullopt;
  return std::ranges::min(candidates | std::views::values, {},
                          [](const Candidate& each) { return std::pair(each.busy, each.used); });
}

Demand::Names Demand::choose_eviction(const Names& spared, Time deadline,
                                      const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::optional<Candidate> best = best_candidate(spared);
  const Names drained = best && best->busy && Clock::now() < deadline ? best->names : Names();
  for (const std::string& name : drained) entries_[name].draining = true;
  changed_.wait_until(lock, stop, deadline, [&] {
    best = best_candidate(spared);
    return !best || !best->busy;
  });
  const Names chosen = best && !best->busy ? best->names : Names();
  for (const std::string& name : chosen) entries_[name].loaded = false;
  for (const std::string& name : drained) entries_[name].draining = false;
  lock.unlock();
  for (const std::string& name : drained) {
    if (!chosen.contains(name)) settle(name, {});
  }
  return chosen;
}

void Demand::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto names = entries_ | std::views::keys | std::ranges::to<std::vector>();
  lock.unlock();
  for (const std::string& name : names) {
    settle(name, fail(Code::unavailable, "the server is stopping"));
  }
}

}  // namespace weir
