#include "weir/tasks/script/instance.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "weir/base/cpu.h"
#include "weir/base/sleep.h"
#include "weir/base/text.h"

namespace weir::script {
namespace {

using std::chrono::seconds;

// As Triton fills a row whose sequence has no step: zeros in the shapes of `like`.
Request idle_row(const Request& like, const SequenceSlot& slot) {
  Request row{.inputs = *slot.idle_controls};
  for (const auto& [name, value] : like.inputs) {
    if (std::ranges::contains(row.inputs, name, &NamedValue::name)) continue;
    TensorBuilder zeros(value.tensor.dtype(), value.tensor.shape());
    zeros.fill(0);
    row.inputs.emplace_back(name, Value{std::move(zeros).finish()});
  }
  return row;
}

std::string frame_of(const Jobs& batch) {
  std::vector<const Request*> rows;
  for (const auto& job : batch) {
    const std::size_t row =
        job->slot() != nullptr ? job->slot()->row.value_or(rows.size()) : rows.size();
    rows.resize(std::max(rows.size(), row + 1));
    rows[row] = &job->request;
  }
  if (rows.size() == batch.size()) return execute_frame(rows);
  const Request idle = idle_row(batch.front()->request, *batch.front()->slot());
  std::ranges::replace(rows, nullptr, &idle);
  return execute_frame(rows);
}

}  // namespace

Instance::Instance(const ScriptSettings& settings, std::size_t index, Device device, Queue& queue,
                   Deliver deliver)
    : settings_(&settings),
      index_(index),
      device_(device),
      queue_(&queue),
      bell_(queue.bell(index)),
      deliver_(std::move(deliver)),
      thread_(std::bind_front(&Instance::run, this)) {}

Status Instance::wait_until_started(const std::stop_token& stop) {
  const std::stop_callback give_up(stop, [this] { this->stop(); });
  return start_.get();
}

void Instance::run(const std::stop_token& stop) {
  name_this_thread("weir-script");
  wait_turn_on_wake();
  const std::stop_callback wake(stop, [this] { bell_->ring(); });
  started_.set_value(catch_bad_alloc([&] { return launch(stop); }));
  if (!interpreter_) return;
  while (!stop.stop_requested()) {
    std::ignore = catch_bad_alloc([&] {
      if (!interpreter_) return relaunch(stop), Status();
      const Status went = catch_bad_alloc([this] { return take_turn(); });
      if (went) return went;
      if (held_.empty() && !running_) ++strikes_;
      bury(went.error());
      log::warning("model {}: {}; starting another", quote(settings_->name), went.error().message);
      return went;
    });
  }
  std::ignore = catch_bad_alloc([this] {
    const auto idle = running_ ? nullptr : std::move(interpreter_);
    bury({Code::unavailable, "it is being unloaded"});
    if (idle) idle->finalize();
    return Status();
  });
}

Status Instance::launch(const std::stop_token& stop) {
  const Time start = Clock::now();
  calls_ = std::make_unique<Calls>(*settings_, bell_);
  WEIR_LET(interpreter_,
           Interpreter::start(*settings_, initialize_frame(*settings_, index_, device_), stop));
  load_time_ = Clock::now() - start;
  ++processes_;
  return {};
}

void Instance::relaunch(const std::stop_token& stop) {
  constexpr int kMostDoublings = 3;
  if (strikes_ > 1 &&
      !sleep_unless_stopped(seconds(1 << std::min(strikes_ - 2, kMostDoublings)), stop)) {
    return;
  }
  const Status launched = launch(stop);
  if (launched) {
    queue_->count_restart();
    return queue_->set_trouble(index_, std::nullopt);
  }
  if (stop.stop_requested()) return;
  ++strikes_;
  const Error trouble{Code::unavailable,
                      "its script can't be started again: " + launched.error().message};
  log::error("model {}: {}", quote(settings_->name), trouble.message);
  queue_->set_trouble(index_, trouble);
}

Status Instance::take_turn() {
  for (const RequestId request : queue_->take_withdrawn(index_)) note_withdrawn(request);
  for (std::string& answer : calls_->take_answers()) interpreter_->send_notice(std::move(answer));
  Time until = Time::max();
  // A script that answers from threads of its own would otherwise take on any number.
  if (!running_ && std::ssize(held_) < queue_->limits().max_waiting) {
    execute(queue_->take(index_, until));
  }
  if (running_ && Clock::now() >= running_->give_up) {
    return fail(Code::internal,
                "its script went on long after a caller had left, so its process was killed");
  }
  WEIR_LET(auto messages, interpreter_->wait(bell_.get(), until));
  for (Message& message : messages) {
    if (auto* responses = std::get_if<Responses>(&message)) receive(std::move(*responses));
    if (auto* call = std::get_if<Call>(&message)) calls_->start(std::move(*call));
    if (const auto* call = std::get_if<CancelCall>(&message)) calls_->cancel(call->number);
  }
  return {};
}

// Killing a script that nobody waits for is worth it only if that is quicker than letting it end.
// While others wait, it must look like a hang.
void Instance::note_withdrawn(RequestId request) {
  if (held_.erase(request) == 0) return;
  interpreter_->send_notice(cancel_frame(request));
  const auto is_it = [&](const auto& job) { return job->request.number == request; };
  if (!running_ || std::ranges::none_of(running_->batch, is_it)) return;
  const bool wanted = std::ranges::any_of(
      running_->batch, [&](auto& job) { return held_.contains(job->request.number); });
  const Duration grace = wanted ? std::max<Duration>(seconds(30), 10 * longest_run_)
                                : std::max<Duration>({seconds(2), load_time_, 2 * longest_run_});
  running_->give_up = std::min(running_->give_up, Clock::now() + grace);
}

bool Instance::has_lost_state(const Job& job) const {
  SequenceSlot* const slot = job.slot();
  if (slot == nullptr || slot->outlives_process) return false;
  if (job.request.sequence.value_or(SequenceStep()).start) slot->process = processes_;
  return slot->process != processes_;
}

void Instance::execute(Jobs batch) {
  for (const auto& job : batch) held_.emplace(job->request.number, job);
  const auto lost = std::erase_if(batch, [this](const auto& job) {
    if (!has_lost_state(*job)) return false;
    held_.erase(job->request.number);
    job->complete(invalid(
        "the script's process has ended, and this sequence's state with it; send sequence_start"));
    return true;
  });
  if (batch.empty()) return lost > 0 ? bell_->ring() : void();
  const Time began = Clock::now();
  interpreter_->send_work(frame_of(batch));
  running_ = {std::move(batch), began, Clock::now()};
}

void Instance::receive(Responses responses) {
  if (responses.executed && running_) {
    const Time now = Clock::now();
    const auto& [batch, began, sent, give_up] = *running_;
    queue_->count_execution(batch, began, {sent - began, now - sent});
    for (const auto& job : batch) {
      if (const Trace& trace = job->request.trace) {
        trace->child("queue", job->arrival)->end(began);
        trace->child("execute", began)->end(now);
      }
    }
    longest_run_ = std::max(longest_run_, now - began);
    strikes_ = 0;
    running_.reset();
  }
  for (auto& [request, last, reply] : responses.all) {
    const auto found = held_.find(request);
    if (found == held_.end()) continue;
    deliver_(*found->second, last, std::move(reply));
    if (last) held_.erase(found);
  }
}

void Instance::bury(const Error& why) {
  interpreter_.reset();
  calls_.reset();
  running_.reset();
  while (!held_.empty()) {
    deliver_(*held_.begin()->second, true, std::unexpected(why));
    held_.erase(held_.begin());
  }
}

}  // namespace weir::script
