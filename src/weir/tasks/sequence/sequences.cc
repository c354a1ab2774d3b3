#include "weir/tasks/sequence/sequences.h"

#include <algorithm>
#include <mutex>
#include <thread>

#include "weir/base/cpu.h"
#include "weir/base/sleep.h"
#include "weir/tasks/sequence/step_tensors.h"
#include "weir/tasks/sequence/stepper.h"

namespace weir {
namespace {

using sequence::Table;

// A request may find a version just before another takes its place, and start a sequence just
// after.
constexpr Duration kHandOver = std::chrono::seconds(1);

std::size_t bytes_in(std::span<const Tensor> state) {
  std::size_t bytes = sizeof(sequence::Sequence);
  for (const Tensor& tensor : state) bytes += raw_size(tensor);
  return bytes;
}

class Sequences final : public Servable, public OpenSequences, sequence::Stepper {
 public:
  Sequences(ServableHandle model, StepTensors tensors, RequestDefaults defaults,
            Table::Limits limits, std::size_t instances)
      : Servable(tensors.view(), defaults),
        Stepper(*this, *model, limits),
        model_(std::move(model)),
        tensors_(std::move(tensors)),
        instances_(instances),
        sweeper_(std::bind_front(&Sequences::sweep, this)) {}
  ~Sequences() override { Sequences::drain(Clock::now()); }

  [[nodiscard]] bool crowded() const override { return model_->crowded(); }
  [[nodiscard]] Status ready() const override { return model_->ready(); }
  [[nodiscard]] Result<Prober*> prober() override { return model_->prober(); }
  [[nodiscard]] Result<const Timeline*> timeline() const override { return model_->timeline(); }
  [[nodiscard]] Result<Graph> graph() const override { return model_->graph(); }
  [[nodiscard]] OpenSequences* sequences() override { return this; }
  [[nodiscard]] Status room_for(const Preview& preview) const override {
    return model_->room_for(preview);
  }
  [[nodiscard]] Result<std::shared_ptr<const TextProcessor>> text() const override {
    return fail(Code::not_found, "it takes sequences");
  }

  void describe(ModelReport& report) const override {
    model_->describe(report);
    report.sequences = with_table(std::mem_fn(&Table::report));
    report.sequences->states = tensors_.text();
  }

  Result<std::shared_ptr<Abortable>> start(Request request, Completion done) override {
    request.number = ++steps_;  // A later version's own numbers would clash.
    if (request.native) {
      tensors_.add_missing_state(request);
      return model_->start(std::move(request), std::move(done));
    }
    if (!request.sequence) {
      return invalid("it keeps state, so a request needs the parameter \"sequence_id\"");
    }
    const SequenceStep place = *request.sequence;
    if (const auto version = place.start ? nullptr : version_with(place.id)) {
      return version->start(std::move(request),
                            [version, done = std::move(done)](Result<Reply> reply) mutable {
                              if (reply) reply->earlier_version = version->view().version;
                              done(std::move(reply));
                            });
    }
    const auto supersede = [&](Table& table) { table.supersede(place.id); };
    if (place.start) {
      for (const Earlier& each : earlier()) each.version->with_table(supersede);
    }
    auto step = tensors_.admit(place, request).and_then([&] {
      return admit(place, std::move(request), std::move(done));
    });
    // The steps that follow a refused start must not go on with the sequence before it.
    if (!step && place.start) with_table(supersede);
    return step;
  }

  void drain(Time deadline) override {
    close(deadline);
    sweeper_ = {};
    forget_earlier([](const Earlier&) { return true; });
  }

  void take_over_from(const ServableHandle& before) override {
    // This is the only kind that there is.
    const std::shared_ptr<Sequences> version(before, static_cast<Sequences*>(before->sequences()));
    if (!version || version.get() == this) return;
    version->forget_earlier([this](const Earlier& each) { return each.version.get() == this; });
    std::vector<Earlier> taken = version->earlier();
    taken.emplace_back(version, Clock::now() + kHandOver);
    const std::scoped_lock lock(earlier_mutex_);
    earlier_.append_range(taken);
  }

  [[nodiscard]] bool any() const override { return has_any(Time::max()) || !earlier().empty(); }

 private:
  struct Earlier {
    std::shared_ptr<Sequences> version;
    Time until;  // Sequences that begin there later are its own callers'.
  };

  [[nodiscard]] std::vector<Earlier> earlier() const {
    const std::scoped_lock lock(earlier_mutex_);
    return earlier_;
  }

  void forget_earlier(const std::function<bool(const Earlier&)>& is_done) {
    const std::scoped_lock lock(earlier_mutex_);
    std::erase_if(earlier_, is_done);
  }

  [[nodiscard]] bool has(const SequenceId& id, Time began_by) const {
    return with_table([&](const Table& table) { return table.has(id, began_by); });
  }

  [[nodiscard]] bool has_any(Time began_by) const {
    return with_table([&](const Table& table) { return table.has_any(began_by); });
  }

  [[nodiscard]] std::shared_ptr<Sequences> version_with(const SequenceId& id) const {
    for (const auto& [version, until] : earlier()) {
      if (version->has(id, until) && !has(id, Time::max())) return version;
    }
    return nullptr;
  }

  Status before_step(sequence::Step& step) override {
    sequence::Sequence& sequence = *step.sequence;
    if (step.place.start) {
      WEIR_TRY(sequence.memory.resize(bytes_in(tensors_.initial_state())));
      sequence.state = tensors_.initial_state();
      sequence.placed =
          sequence.slot.transform(std::bind_front(&Sequences::place_in, this)).value_or(nullptr);
    }
    step.place.slot = sequence.placed;
    step.request.sequence = step.place;
    tensors_.add_state(sequence.state, step.request);
    return {};
  }

  Status after_step(sequence::Step& step, Reply& reply) override {
    if (tensors_.initial_state().empty()) return {};
    WEIR_LET(auto state, tensors_.take_state(step.asked, reply));
    if (!step.place.end) WEIR_TRY(step.sequence->memory.resize(bytes_in(state)));
    step.sequence->state = std::move(state);
    return {};
  }

  // Neighbouring slots are on different instances, so that a few sequences use them all.
  [[nodiscard]] std::shared_ptr<SequenceSlot> place_in(std::size_t slot) const {
    const SequenceSettings& settings = tensors_.settings();
    return std::make_shared<SequenceSlot>(
        slot % instances_, settings.fixed_rows ? std::optional(slot / instances_) : std::nullopt,
        tensors_.idle_controls(), !settings.states.empty());
  }

  void sweep(const std::stop_token& stop) {
    name_this_thread("weir-sequences");
    using std::chrono::milliseconds;
    const Duration period =
        std::clamp<Duration>(tensors_.settings().max_idle / 8, milliseconds(10), milliseconds(500));
    while (sleep_unless_stopped(period, stop)) {
      with_table([](Table& table) { table.drop_idle(Clock::now()); });
      forget_earlier([](const Earlier& each) {
        return Clock::now() >= each.until && !each.version->has_any(each.until);
      });
      run_ready_steps();
    }
  }

  const ServableHandle model_;
  const StepTensors tensors_;
  const std::size_t instances_;
  std::atomic<RequestId> steps_ = 0;
  mutable std::mutex earlier_mutex_;  // Taken before any table's.
  std::vector<Earlier> earlier_;
  std::jthread sweeper_;
};

}  // namespace

Result<std::unique_ptr<Servable>> with_sequences(ServableHandle model, SequenceSettings settings,
                                                 const ModelSettings& serving,
                                                 std::optional<std::size_t> instances) {
  if (model->view().decoupled && !settings.states.empty()) {
    return fail(Code::unsupported, "`state` is not supported in a decoupled model");
  }
  Table::Limits limits{static_cast<std::size_t>(settings.max_open), serving.max_queue,
                       settings.max_idle};
  if (instances && settings.slots) {
    limits.slots = *instances * static_cast<std::size_t>(*settings.slots);
  }
  WEIR_LET(StepTensors tensors, StepTensors::make(std::move(settings), *model));
  return std::make_unique<Sequences>(std::move(model), std::move(tensors), serving.requests, limits,
                                     instances.value_or(1));
}

}  // namespace weir
