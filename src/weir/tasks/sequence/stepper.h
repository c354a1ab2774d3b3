#pragma once

#include <memory>
#include <mutex>

#include "weir/base/wait_group.h"
#include "weir/model/servable.h"
#include "weir/tasks/sequence/table.h"

namespace weir::sequence {

// Hands steps to a model as the table lets them run, and ends each once. Thread-safe.
class Stepper {
 public:
  virtual ~Stepper() = default;

 protected:
  // `owner` is the servable that this is a part of.
  Stepper(Servable& owner, Servable& model, Table::Limits limits)
      : owner_(&owner), model_(&model), table_(limits) {}

  // As Servable::start().
  Result<std::shared_ptr<Abortable>> admit(SequenceStep place, Request request, Completion done);

  // Gives what `use` makes of the table, under the lock. Call run_ready_steps() if it may free a
  // slot.
  auto with_table(const auto& use) {
    const std::scoped_lock lock(mutex_);
    return use(table_);
  }
  auto with_table(const auto& use) const {
    const std::scoped_lock lock(mutex_);
    return use(table_);
  }
  void run_ready_steps();

  // Refuses new steps, gives the rest until `deadline`, and fails those that still wait. Blocks.
  void close(Time deadline);

  // On either side of a step's run, when nothing else touches its sequence.
  virtual Status before_step(Step& /*step*/) { return {}; }
  virtual Status after_step(Step& /*step*/, Reply& /*reply*/) { return {}; }

 private:
  struct Admitted;

  Status send(const std::shared_ptr<Admitted>& step);
  void finish(Admitted& step, Result<Reply> outcome);
  void abort(Admitted& step, Error why);

  Servable* owner_;
  Servable* model_;
  WaitGroup in_flight_;
  mutable std::mutex mutex_;
  Table table_;
  bool closed_ = false;
};

}  // namespace weir::sequence
