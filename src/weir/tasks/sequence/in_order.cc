#include "weir/tasks/sequence/in_order.h"

#include "weir/tasks/sequence/stepper.h"

namespace weir {
namespace {

class InOrder final : public Servable, sequence::Stepper {
 public:
  InOrder(std::unique_ptr<Servable> ensemble, RequestDefaults defaults, std::int64_t max_waiting,
          const Servable* before)
      : Servable(ensemble->view(), defaults, before),
        Stepper(*this, *ensemble, {.max_open = SIZE_MAX, .max_waiting = max_waiting}),
        ensemble_(std::move(ensemble)) {}

  [[nodiscard]] bool crowded() const override { return ensemble_->crowded(); }
  [[nodiscard]] Status ready() const override { return ensemble_->ready(); }
  [[nodiscard]] bool uses(std::string_view model) const override { return ensemble_->uses(model); }
  [[nodiscard]] Result<std::shared_ptr<const TextProcessor>> text() const override {
    return ensemble_->text();
  }
  [[nodiscard]] Status room_for(const Preview& preview) const override {
    return ensemble_->room_for(preview);
  }
  void describe(ModelReport& report) const override { ensemble_->describe(report); }
  void drain(Time deadline) override {
    close(deadline);
    ensemble_->unload(deadline);
  }

  // To the table, each request is a whole sequence, since the steps' models know which are open.
  Result<std::shared_ptr<Abortable>> start(Request request, Completion done) override {
    if (!request.sequence) return ensemble_->start(std::move(request), std::move(done));
    SequenceStep place{request.sequence->id, true, true};
    return admit(std::move(place), std::move(request), std::move(done));
  }

 private:
  const std::unique_ptr<Servable> ensemble_;
};

}  // namespace

std::unique_ptr<Servable> with_sequences_in_order(std::unique_ptr<Servable> ensemble,
                                                  RequestDefaults defaults,
                                                  std::int64_t max_waiting,
                                                  const Servable* before) {
  return std::make_unique<InOrder>(std::move(ensemble), defaults, max_waiting, before);
}

}  // namespace weir
