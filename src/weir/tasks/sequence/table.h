#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "weir/base/memory/budget.h"
#include "weir/model/report.h"
#include "weir/model/request.h"

namespace weir::sequence {

struct Sequence;

// A request of a sequence, from when it is admitted until it is answered.
struct Step : Abortable {
  Request request;
  SequenceStep place;
  std::vector<std::string> asked;  // The outputs that the client named.
  bool orphaned = false;           // The start before it was withdrawn.
  Sequence* sequence = nullptr;    // Null once it has ended.
};

struct Sequence {
  SequenceId id;
  Time began;
  Time used;
  bool open = false;        // As the steps that have run left it.
  bool superseded = false;  // By a start that did not run here. It ends with the steps that it has.
  std::list<std::shared_ptr<Step>> waiting;
  std::shared_ptr<Step> running;
  std::optional<std::size_t> slot;
  bool lined_up = false;  // For its next step, or for a slot.

  // Only the running step touches these.
  std::vector<Tensor> state;
  memory::Charge memory{memory::Use::sequences};
  std::shared_ptr<SequenceSlot> placed;
};

// Which sequences there are, and whose step may run next: one at a time for each, in order, and
// only if it has a slot. It knows no tensors, clock or threads.
class Table {
 public:
  struct Limits {
    std::size_t max_open;
    std::int64_t max_waiting;
    Duration max_idle;
    std::optional<std::size_t> slots;  // Unset if any number may run.
  };

  explicit Table(Limits limits) : limits_(limits) {}

  Status admit(const std::shared_ptr<Step>& step, Time now);

  // It counts as running until finish(). Null if none may run.
  std::shared_ptr<Step> next();

  // A step that fails leaves its sequence as it was, but that a start ends the old one.
  void finish(Step& step, bool succeeded, Time now);

  // False, and nothing changes, if the step is running or has ended.
  bool withdraw(Step& step, Time now);

  void drop_idle(Time now);
  void supersede(const SequenceId& id);

  // Of the sequences that began by then.
  [[nodiscard]] bool has(const SequenceId& id, Time began_by) const;
  [[nodiscard]] bool has_any(Time began_by) const;

  [[nodiscard]] std::vector<std::shared_ptr<Step>> waiting() const;
  [[nodiscard]] bool full() const { return waiting_ >= limits_.max_waiting; }
  [[nodiscard]] std::unexpected<Error> not_open(const SequenceId& id) const;
  [[nodiscard]] SequenceReport report() const;

 private:
  [[nodiscard]] bool is_idle(const Sequence& sequence, Time now) const;
  void reconsider(Sequence& sequence);
  void free_slot(Sequence& sequence);

  Limits limits_;
  std::map<SequenceId, Sequence> sequences_;
  std::deque<Sequence*> ready_;
  std::deque<Sequence*> backlog_;  // They wait for a slot.
  std::set<std::size_t> free_slots_;
  std::size_t unused_slot_ = 0;  // The first that has never been given out.
  std::int64_t waiting_ = 0;
};

}  // namespace weir::sequence
