#include "weir/tasks/sequence/stepper.h"

namespace weir::sequence {

struct Stepper::Admitted final : Step {
  Admitted(Stepper& its_stepper, Completion completion)
      : stepper(&its_stepper),
        done(std::move(completion)),
        counted(its_stepper.in_flight_.enter()) {}

  void abort(Error why) override { stepper->abort(*this, std::move(why)); }
  void complete(Result<Reply> outcome) {
    std::exchange(done, nullptr)(std::move(outcome));
    counted.reset();
  }

  Stepper* stepper;
  Completion done;
  WaitGroup::Member counted;
  memory::Charge memory{memory::Use::requests};
  std::weak_ptr<Abortable> in_model;  // These two are under the lock.
  std::optional<Error> aborted;
};

Result<std::shared_ptr<Abortable>> Stepper::admit(SequenceStep place, Request request,
                                                  Completion done) {
  auto step = std::make_shared<Admitted>(*this, std::move(done));
  for (const NamedValue& input : request.inputs) {
    WEIR_TRY(step->memory.grow(raw_size(input.value.tensor)));
  }
  step->asked = request.outputs;
  step->request = std::move(request);
  step->place = std::move(place);
  std::unique_lock lock(mutex_);
  if (closed_) return fail(Code::unavailable, "it is being unloaded");
  WEIR_TRY(table_.admit(step, Clock::now()));
  lock.unlock();
  run_ready_steps();
  return step;
}

void Stepper::run_ready_steps() {
  while (const auto step =
             std::static_pointer_cast<Admitted>(with_table(std::mem_fn(&Table::next)))) {
    if (Status sent = catch_bad_alloc([&] { return send(step); }); !sent) {
      finish(*step, std::unexpected(std::move(sent).error()));
    }
  }
}

Status Stepper::send(const std::shared_ptr<Admitted>& step) {
  if (!step->place.start && !step->sequence->open) return table_.not_open(step->place.id);
  WEIR_TRY(before_step(*step));
  step->memory.set(0);  // The model counts it from here on.
  auto receive = [this, step](Result<Reply> reply) {
    const auto alive = owner_->weak_from_this().lock();  // The step may be the last to hold it.
    if (reply) {
      if (Status kept = catch_bad_alloc([&] { return after_step(*step, *reply); }); !kept) {
        reply = std::unexpected(std::move(kept).error());
      }
    }
    finish(*step, std::move(reply));
    run_ready_steps();
  };
  WEIR_LET(const auto started, model_->start(std::move(step->request), std::move(receive)));
  std::unique_lock lock(mutex_);
  step->in_model = started;
  auto aborted = std::move(step->aborted);
  lock.unlock();
  if (aborted) started->abort(*std::move(aborted));
  return {};
}

void Stepper::finish(Admitted& step, Result<Reply> outcome) {
  with_table([&](Table& table) { table.finish(step, outcome.has_value(), Clock::now()); });
  step.complete(std::move(outcome));
}

void Stepper::abort(Admitted& step, Error why) {
  const auto alive = owner_->weak_from_this().lock();
  std::unique_lock lock(mutex_);
  if (table_.withdraw(step, Clock::now())) {
    lock.unlock();
    step.complete(std::unexpected(std::move(why)));
    return run_ready_steps();
  }
  const auto started = step.in_model.lock();
  if (!started) step.aborted = why;
  lock.unlock();
  if (started) started->abort(std::move(why));
}

void Stepper::close(Time deadline) {
  if (with_table([this](Table&) { return std::exchange(closed_, true); })) return;
  in_flight_.wait(deadline);
  for (const auto& step : with_table(std::mem_fn(&Table::waiting))) {
    step->abort({Code::unavailable, "it is being unloaded"});
  }
}

}  // namespace weir::sequence
