#pragma once

#include <memory>
#include <span>
#include <vector>

#include "weir/model/servable.h"
#include "weir/tasks/sequence/settings.h"

namespace weir {

// The inputs that the server adds to a step, and the outputs that it keeps from one.
class StepTensors {
 public:
  // Fails if the settings don't fit the model.
  static Result<StepTensors> make(SequenceSettings settings, const Servable& model);

  // The model's view, without those tensors.
  [[nodiscard]] const ModelView& view() const { return view_; }
  [[nodiscard]] const SequenceSettings& settings() const { return settings_; }
  [[nodiscard]] const std::vector<Tensor>& initial_state() const { return initial_; }
  [[nodiscard]] const std::shared_ptr<const std::vector<NamedValue>>& idle_controls() const {
    return idle_controls_;
  }

  // Checks a client's request, and adds its control inputs.
  Status admit(const SequenceStep& step, Request& request) const;

  [[nodiscard]] std::string text() const;  // Of the states, for people.

  // For a run outside any sequence, as of `weir probe`.
  void add_missing_state(Request& request) const;

  // Also asks for the outputs that are the next state.
  void add_state(std::span<const Tensor> state, Request& request) const;

  // Leaves the outputs that the client `asked` for. The state shares no memory with a batch.
  Result<std::vector<Tensor>> take_state(std::span<const std::string> asked, Reply& reply) const;

 private:
  StepTensors(SequenceSettings settings, ModelView view)
      : settings_(std::move(settings)), view_(std::move(view)) {}

  Status add(const SequenceState& state, const Servable& model);
  [[nodiscard]] Result<Tensor> control_for(const SequenceControl& control,
                                           const SequenceStep* step) const;

  SequenceSettings settings_;
  ModelView view_;
  std::vector<Port> state_inputs_;
  std::vector<Tensor> initial_;
  std::shared_ptr<const std::vector<NamedValue>> idle_controls_;
};

}  // namespace weir
