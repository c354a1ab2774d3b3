#include "weir/model/servable.h"

#include <algorithm>
#include <future>
#include <system_error>
#include <tuple>
#include <utility>

#include "weir/base/text.h"

namespace weir {
namespace {

Trace begin_span(Span& parent, const ModelView& view, Time arrival) {
  Trace span = parent.child("model " + view.name, arrival);
  span->set("weir.model.name", view.name);
  span->set("weir.model.version", view.version);
  return span;
}

}  // namespace

Servable::Servable(ModelView view, RequestDefaults defaults, const Servable* before)
    : view_(std::make_shared<const ModelView>(std::move(view))),
      defaults_(defaults),
      requests_(before != nullptr ? before->requests_ : std::make_shared<RequestCounter>()) {}

Result<RequestHandle> Servable::submit(Request request, Completion done) {
  const Time arrival = Clock::now();
  request.number = ++last_number_;
  if (!request.priority) request.priority = defaults_.priority;
  std::optional<Timeouts::Key> timeout;
  Trace trace;
  Result<Reply> refusal = std::unexpected(out_of_memory());
  try {
    timeout = set_deadline(request, arrival);
    if (request.trace) request.trace = trace = begin_span(*request.trace, view(), arrival);
    auto finish = [self = shared_from_this(), arrival, timeout, trace,
                   done = std::move(done)](Result<Reply> outcome) mutable {
      self->settle(arrival, timeout, trace, outcome);
      // A caller that finds no memory for its reply must not take a worker down.
      std::ignore = catch_bad_alloc([&] { return done(std::move(outcome)), Status(); });
    };
    auto started = start(std::move(request), std::move(finish));
    if (started) {
      RequestHandle handle(weak_from_this(), *started);
      if (timeout) timeouts_.arm(*timeout, handle);
      return handle;
    }
    refusal = std::unexpected(std::move(started).error());
  } catch (const std::bad_alloc&) {     // NOLINT(bugprone-empty-catch): `refusal` says so.
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): no memory for a thread.
  }
  settle(arrival, timeout, trace, refusal);
  return std::unexpected(std::move(refusal).error());
}

Result<Reply> Servable::call(Request request, const std::stop_token& stop) {
  std::promise<Result<Reply>> reply;
  auto replied = reply.get_future();
  WEIR_LET(const RequestHandle handle,
           submit(std::move(request), [reply = std::move(reply)](Result<Reply> outcome) mutable {
             reply.set_value(std::move(outcome));
           }));
  const std::stop_callback give_up(stop, [&] { handle.cancel(); });
  return replied.get();
}

// Gives a key unless there is no deadline, or an ensemble watches over an earlier one.
std::optional<Timeouts::Key> Servable::set_deadline(Request& request, Time arrival) {
  const Duration timeout = std::min(request.timeout.value_or(Duration::max()),
                                    defaults_.timeout.value_or(Duration::max()));
  request.timeout.reset();
  if (timeout == Duration::max() || (request.deadline && *request.deadline <= arrival + timeout)) {
    return std::nullopt;
  }
  request.deadline = arrival + timeout;
  const Timeouts::Key key(arrival + timeout, request.number);
  timeouts_.add(key, timeout);
  return key;
}

// The one place where a request ends, whether answered, refused, failed, timed out or cancelled.
void Servable::settle(Time arrival, std::optional<Timeouts::Key> timeout, const Trace& trace,
                      Result<Reply>& outcome) {
  if (timeout) timeouts_.remove(*timeout);
  if (outcome) {
    outcome->model_version = outcome->earlier_version.value_or(view().version);
    requests_->count_success(Clock::now() - arrival, outcome->samples);
  } else {
    outcome.error() = catch_bad_alloc([&] { return named(outcome.error()); });
    requests_->count_failure(Clock::now() - arrival);
    if (trace) trace->fail(outcome.error().message);
  }
  if (trace) trace->end(Clock::now());
}

Status Servable::check_room(Preview preview) const {
  if (!preview.priority) preview.priority = defaults_.priority;
  return room_for(preview).transform_error(std::bind_front(&Servable::named, this));
}

void Servable::unload(Time deadline) {
  drain(deadline);
  timeouts_.stop();
}

ModelReport Servable::report() const {
  ModelReport made{
      .view = view_, .requests = requests_->read(), .text = text(), .images = images()};
  describe(made);
  return made;
}

Result<std::shared_ptr<const TextProcessor>> Servable::text() const {
  return fail(Code::not_found, "it has no tokenizer.json");
}

Result<std::shared_ptr<const ImageProcessor>> Servable::images() const {
  return fail(Code::not_found, "it has no preprocessor_config.json, and no `image` in a weir.yaml");
}

Error Servable::named(const Error& error) const {
  return error.within("model " + quote(view().name));
}

std::unexpected<Error> Servable::no_graph() const {
  return fail(Code::unsupported,
              "model {} has no graph of its own; look into the models of its steps",
              quote(view().name));
}

}  // namespace weir
