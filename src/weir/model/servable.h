#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string_view>

#include "weir/backend/graph.h"
#include "weir/model/report.h"
#include "weir/model/request.h"
#include "weir/model/timeouts.h"
#include "weir/model/view.h"

namespace weir {

class ImageProcessor;
class OpenSequences;
class Prober;
class TextProcessor;
class Timeline;

// What can be told of a request without decoding it.
struct Preview {
  std::optional<Priority> priority;
  bool names_outputs = false;
};

// One version of a model, a task or an ensemble, as clients use it. Every request enters by
// submit(), which gives it its priority, deadline and number, and counts how it ends. Each request
// holds its servable, which must therefore be owned by a shared_ptr. Thread-safe.
class Servable : public std::enable_shared_from_this<Servable> {
 public:
  virtual ~Servable() = default;

  // Never blocks. `done` is called exactly once if this succeeds, and never if it fails. Only
  // Code::unavailable is worth a retry.
  Result<RequestHandle> submit(Request request, Completion done);

  // submit(), and wait for the reply. `stop` cancels it.
  Result<Reply> call(Request request, const std::stop_token& stop = {});

  // Whether check_room() could fail just now. Neither takes a lock or reserves anything.
  [[nodiscard]] virtual bool crowded() const = 0;

  // Fails if submit() would find no room for such a request, so that nobody need decode it.
  [[nodiscard]] Status check_room(Preview preview) const;

  // Fails, saying why, while it is loaded but can't run, as when it keeps crashing.
  [[nodiscard]] virtual Status ready() const = 0;

  // For a request that failed before it could be submitted.
  void count_failure() { requests_->count_failure({}); }

  // Refuses new requests, gives the rest until `deadline`, and ends its threads. Blocks, so it is
  // not for a completion, nor for two threads at once.
  void unload(Time deadline);

  [[nodiscard]] const ModelView& view() const { return *view_; }  // `versions` has only this one.
  [[nodiscard]] ModelReport report() const;
  virtual void forget_statistics() { requests_->forget(); }  // Such as those of a warm-up.

  // Whether it is that model, or has it for a step at any depth.
  [[nodiscard]] virtual bool uses(std::string_view model) const { return view().name == model; }

  // What else it can do. Each fails, saying why, if it can't. The pointers last as long as it does.
  [[nodiscard]] virtual Result<std::shared_ptr<const TextProcessor>> text() const;
  [[nodiscard]] virtual Result<std::shared_ptr<const ImageProcessor>> images() const;
  [[nodiscard]] virtual Result<Prober*> prober() { return no_graph(); }
  [[nodiscard]] virtual Result<const Timeline*> timeline() const { return no_graph(); }
  [[nodiscard]] virtual Result<Graph> graph() const { return no_graph(); }  // Blocks.
  [[nodiscard]] virtual Result<Fp32Comparison> compare_with_fp32(
      const EncoderInputs& /*texts*/) const {
    return no_graph();
  }

  // The same error, led by the model's name.
  [[nodiscard]] Error named(const Error& error) const;

  // Null unless it keeps state from one request to the next.
  [[nodiscard]] virtual OpenSequences* sequences() { return nullptr; }

  // The rest is for a servable that owns this one, and whose own submit() its requests pass
  // through.

  // As submit(), for a request that has passed through it. Errors need not name the model. It may
  // throw only while `done` has not been handed on.
  virtual Result<std::shared_ptr<Abortable>> start(Request request, Completion done) = 0;

  [[nodiscard]] virtual Status room_for(const Preview& preview) const = 0;
  virtual void drain(Time deadline) = 0;
  virtual void describe(ModelReport& report) const = 0;

 protected:
  // It goes on with the request counts of `before`, if that is given.
  Servable(ModelView view, RequestDefaults defaults, const Servable* before = nullptr);

 private:
  [[nodiscard]] std::unexpected<Error> no_graph() const;
  std::optional<Timeouts::Key> set_deadline(Request& request, Time arrival);
  void settle(Time arrival, std::optional<Timeouts::Key> timeout, const Trace& trace,
              Result<Reply>& outcome);

  const SharedView view_;
  const RequestDefaults defaults_;
  const std::shared_ptr<RequestCounter> requests_;
  std::atomic<RequestId> last_number_ = 0;
  Timeouts timeouts_;
};

using ServableHandle = std::shared_ptr<Servable>;

}  // namespace weir
