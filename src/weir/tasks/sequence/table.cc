#include "weir/tasks/sequence/table.h"

#include <algorithm>
#include <ranges>

namespace weir::sequence {

std::unexpected<Error> Table::not_open(const SequenceId& id) const {
  return invalid(
      "sequence {} is not open: its first request needs sequence_start, and it is dropped once "
      "idle for {:g} s",
      to_string(id), to_seconds(limits_.max_idle));
}

bool Table::is_idle(const Sequence& sequence, Time now) const {
  return !sequence.running && sequence.waiting.empty() && now - sequence.used > limits_.max_idle;
}

Status Table::admit(const std::shared_ptr<Step>& step, Time now) {
  const SequenceId& id = step->place.id;
  auto found = sequences_.find(id);
  const bool known = found != sequences_.end();
  if (!step->place.start && (!known || found->second.superseded || is_idle(found->second, now))) {
    return not_open(id);
  }
  // Steps that wait for a slot must not keep out those that would free one.
  const bool at_once =
      known && found->second.open && !found->second.running && found->second.waiting.empty();
  if (full() && !at_once) {
    return fail(Code::unavailable, "its queue is full, with {} steps of sequences", waiting_);
  }
  if (!known && sequences_.size() >= limits_.max_open) {
    return fail(Code::unavailable, "it has {} sequences open, which is the limit (max_sequences)",
                limits_.max_open);
  }
  std::list node = {step};
  if (!known) found = sequences_.emplace(id, Sequence{.id = id, .began = now}).first;
  Sequence& sequence = found->second;
  sequence.waiting.splice(sequence.waiting.end(), node);
  sequence.used = now;
  if (step->place.start) sequence.superseded = false;
  step->sequence = &sequence;
  ++waiting_;
  reconsider(sequence);
  return {};
}

void Table::free_slot(Sequence& sequence) {
  if (sequence.slot) free_slots_.insert(*sequence.slot);
  sequence.slot.reset();
}

// After any change to a sequence, which it may erase.
void Table::reconsider(Sequence& sequence) {
  if (sequence.running) return;
  if (!sequence.open && !sequence.lined_up) {
    free_slot(sequence);
    sequence.state.clear();
    sequence.memory.set(0);
  }
  if (sequence.waiting.empty()) {
    if (std::exchange(sequence.lined_up, false)) {
      std::erase(ready_, &sequence);
      std::erase(backlog_, &sequence);
    }
    if (sequence.open && !sequence.superseded) return;
    free_slot(sequence);
    sequences_.erase(SequenceId(sequence.id));
  } else if (!sequence.lined_up) {
    (limits_.slots && !sequence.slot && sequence.waiting.front()->place.start ? backlog_ : ready_)
        .push_back(&sequence);
    sequence.lined_up = true;
  }
}

std::shared_ptr<Step> Table::next() {
  while (true) {
    const bool slot_free = !free_slots_.empty() || unused_slot_ < limits_.slots;
    std::deque<Sequence*>& line = slot_free && !backlog_.empty() ? backlog_ : ready_;
    if (line.empty()) return nullptr;
    Sequence& sequence = *line.front();
    line.pop_front();
    sequence.lined_up = false;
    if (&line == &backlog_) {
      sequence.slot =
          free_slots_.empty() ? unused_slot_++ : free_slots_.extract(free_slots_.begin()).value();
    } else if (limits_.slots && !sequence.slot && sequence.waiting.front()->place.start) {
      reconsider(sequence);  // The step that it was lined up for has been withdrawn.
      continue;
    }
    sequence.running = std::move(sequence.waiting.front());
    sequence.waiting.pop_front();
    --waiting_;
    if (sequence.running->orphaned) sequence.open = false;
    return sequence.running;
  }
}

void Table::finish(Step& step, bool succeeded, Time now) {
  Sequence& sequence = *std::exchange(step.sequence, nullptr);
  if (step.place.start) sequence.open = succeeded;
  if (step.place.end && succeeded) sequence.open = false;
  sequence.used = now;
  sequence.running.reset();
  reconsider(sequence);
}

bool Table::withdraw(Step& step, Time now) {
  if (step.sequence == nullptr || step.sequence->running.get() == &step) return false;
  Sequence& sequence = *std::exchange(step.sequence, nullptr);
  auto after = sequence.waiting.erase(
      std::ranges::find(sequence.waiting, &step, &std::shared_ptr<Step>::get));
  // The steps that follow a start must not go on with the sequence before it.
  if (step.place.start || step.orphaned) {
    (after == sequence.waiting.end() ? sequence.superseded : (*after)->orphaned) = true;
  }
  sequence.used = now;
  --waiting_;
  reconsider(sequence);
  return true;
}

void Table::drop_idle(Time now) {
  for (auto at = sequences_.begin(); at != sequences_.end();) {
    if (!is_idle(at->second, now)) {
      ++at;
      continue;
    }
    free_slot(at->second);
    at = sequences_.erase(at);
  }
}

void Table::supersede(const SequenceId& id) {
  const auto found = sequences_.find(id);
  if (found == sequences_.end()) return;
  found->second.superseded = true;
  reconsider(found->second);
}

bool Table::has(const SequenceId& id, Time began_by) const {
  const auto found = sequences_.find(id);
  return found != sequences_.end() && !found->second.superseded && found->second.began <= began_by;
}

bool Table::has_any(Time began_by) const {
  return std::ranges::any_of(sequences_ | std::views::values,
                             [&](auto& each) { return each.began <= began_by; });
}

std::vector<std::shared_ptr<Step>> Table::waiting() const {
  std::vector<std::shared_ptr<Step>> all;
  for (const Sequence& sequence : sequences_ | std::views::values) {
    all.append_range(sequence.waiting);
  }
  return all;
}

SequenceReport Table::report() const {
  return {.open = sequences_.size(), .limit = limits_.max_open, .waiting = waiting_};
}

}  // namespace weir::sequence
