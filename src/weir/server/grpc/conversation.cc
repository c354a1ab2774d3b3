#include "weir/server/grpc/conversation.h"

#include <utility>

namespace weir::rpc {
namespace {

constexpr std::size_t kOverhead = 256;            // Of holding a reply.
constexpr std::size_t kMostRemembered = 1 << 16;  // Turns, behind one that never ends.

}  // namespace

std::shared_ptr<Conversation> Conversation::open(Flow flow, std::size_t max_bytes,
                                                 Listener listener) {
  auto conversation = std::make_shared<Conversation>(flow, max_bytes, std::move(listener));
  conversation->self_ = conversation;
  conversation->advance(std::unique_lock(conversation->mutex_));
  return conversation;
}

void Conversation::settle(Turn turn, Outcome outcome) {
  std::unique_lock lock(mutex_);
  if (abandoned_) return;
  Pending& pending = pending_[turn - first_pending_];
  if (outcome && !outcome->Valid()) {
    ++silent_;
    pending_bytes_ -= std::exchange(pending.bytes, 0);
  }
  pending.outcome = std::move(outcome);
  advance(std::move(lock));
}

Status Conversation::interject(grpc::ByteBuffer& reply) {
  std::unique_lock lock(mutex_);
  if (abandoned_ || finished_) return {};
  if (interjected_bytes_ > max_bytes_) {
    return fail(Code::unavailable, "the client has left over {} bytes of replies unread",
                max_bytes_);
  }
  interjected_bytes_ += reply.Length() + kOverhead;
  interjected_.emplace_back().Swap(&reply);
  advance(std::move(lock));
  return {};
}

void Conversation::update(grpc::ByteBuffer reply) {
  std::unique_lock lock(mutex_);
  update_.emplace().Swap(&reply);
  advance(std::move(lock));
}

void Conversation::on_cancel(Turn turn, std::move_only_function<void()> action) {
  std::unique_lock lock(mutex_);
  if (turn < first_pending_) return;
  if (abandoned_) {
    lock.unlock();
    return action();
  }
  pending_[turn - first_pending_].cancel = std::move(action);
}

void Conversation::wind_down(grpc::Status status) {
  std::unique_lock lock(mutex_);
  if (!ending_) ending_ = std::move(status);
  advance(std::move(lock));
}

void Conversation::OnReadDone(bool ok) {
  if (!ok) {
    if (flow_ == Flow::stream) return wind_down(grpc::Status::OK);
    return wind_down({grpc::INVALID_ARGUMENT, "the call holds no request that can be read"});
  }
  std::unique_lock lock(mutex_);
  if (ending_ || abandoned_ || finished_) return;
  const Turn turn = first_pending_ + pending_.size();
  pending_bytes_ += pending_.emplace_back(incoming_.Length()).bytes;
  holds_ = 2;
  lock.unlock();

  listener_(self_, turn, incoming_);
  if (flow_ == Flow::stream) read_on();
}

void Conversation::read_on() {
  std::unique_lock lock(mutex_);
  if (--holds_ > 0) return;
  reading_ = false;
  advance(std::move(lock));
}

void Conversation::OnWriteDone(bool ok) {
  if (!ok) abandon();
  outgoing_.Clear();
  std::unique_lock lock(mutex_);
  writing_ = false;
  advance(std::move(lock));
}

void Conversation::OnDone() {
  const auto last = std::move(self_);
  abandon();
}

void Conversation::abandon() {
  std::unique_lock lock(mutex_);
  if (std::exchange(abandoned_, true)) return;
  advance(std::move(lock));
  // Nothing else touches these from now on.
  for (Pending& each : pending_) {
    if (!each.outcome && each.cancel) each.cancel();
  }
  pending_.clear();
}

// gRPC is called with no lock held, yet nothing may follow Finish. So whichever thread comes first
// takes every step that there is to take, and the others leave theirs to it.
void Conversation::advance(std::unique_lock<std::mutex> lock) {
  if (std::exchange(advancing_, true)) return;
  for (Step step = next_step(); step != Step::wait; step = next_step()) {
    lock.unlock();
    if (step == Step::read) StartRead(&incoming_);
    if (step == Step::write) StartWrite(&outgoing_);
    if (step == Step::write_and_finish) StartWriteAndFinish(&outgoing_, {}, status_);
    if (step == Step::finish) Finish(status_);
    lock.lock();
  }
  advancing_ = false;
}

Conversation::Step Conversation::next_step() {
  if (finished_) return Step::wait;
  if (const Step step = writing_ ? Step::wait : next_write(); step != Step::wait) {
    writing_ = true;
    finished_ = step != Step::write;
    return step;
  }
  if (reading_ || ending_ || abandoned_) return Step::wait;
  reading_ = pending_.size() - silent_ < kMaxTurns && pending_.size() < kMostRemembered &&
             pending_bytes_ < max_bytes_;
  return reading_ ? Step::read : Step::wait;
}

Conversation::Step Conversation::next_write() {
  const auto finish = [this](grpc::Status status) {
    status_ = std::move(status);
    return Step::finish;
  };
  if (abandoned_) return finish(grpc::Status::CANCELLED);
  if (update_) {
    outgoing_.Swap(&*update_);
    update_.reset();
    return Step::write;
  }
  if (!interjected_.empty()) {
    outgoing_.Swap(&interjected_.front());
    interjected_.pop_front();
    interjected_bytes_ -= outgoing_.Length() + kOverhead;
    return Step::write;
  }
  while (!pending_.empty() && pending_.front().outcome) {
    Pending next = std::move(pending_.front());
    pending_.pop_front();
    ++first_pending_;
    pending_bytes_ -= next.bytes;
    Outcome& outcome = *next.outcome;  // NOLINT(bugprone-unchecked-optional-access): checked above
    if (!outcome) return finish(outcome.error());
    if (!outcome->Valid()) {
      --silent_;
      continue;
    }
    outgoing_.Swap(&*outcome);
    return flow_ == Flow::stream ? Step::write : Step::write_and_finish;
  }
  if (ending_ && (pending_.empty() || flow_ == Flow::updates)) return finish(*ending_);
  return Step::wait;
}

}  // namespace weir::rpc
