#include "weir/tasks/ensemble/pipeline.h"

#include <algorithm>
#include <list>
#include <map>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/model/ports.h"

namespace weir {
namespace {

class Joiner {
 public:
  explicit Joiner(const ModelView& ensemble) : inputs_(ensemble.inputs.size()) {
    for (const Port& input : ensemble.inputs) made_.emplace(input.name, Made{made_.size(), &input});
  }

  // The first tensor that `step` reads and nothing has yet made.
  [[nodiscard]] const std::string* lacks(const EnsembleStep& step) const {
    for (const std::string& tensor : step.inputs | std::views::values) {
      if (!made_.contains(tensor)) return &tensor;
    }
    return nullptr;
  }

  Status add(const EnsembleStep& step, const ServableHandle& model) {
    const ModelView& view = model->view();
    Pipeline::Stage stage{model};
    for (const auto& [name, tensor] : step.inputs) {
      WEIR_LET(const Port* port, find_port(view.inputs, "input", name));
      WEIR_LET(const std::size_t number, read(tensor, *port, view.batched));
      stage.inputs.push_back({port, number});
    }
    for (const Port& port : view.inputs) {
      if (!port.optional && !step.inputs.contains(port.name)) {
        return invalid("input_map lacks the input {}", quote(port.name));
      }
    }
    for (const auto& [name, tensor] : step.outputs) {
      WEIR_LET(const Port* port, find_port(view.outputs, "output", name));
      stage.outputs.push_back({port, made_.size()});
      if (!made_.emplace(tensor, Made{made_.size(), port}).second) {
        return invalid("the tensor {} has another source", quote(tensor));
      }
    }
    pipeline_.stages.push_back(std::move(stage));
    return {};
  }

  Status add_output(const Port& port, bool batched) {
    if (!made_.contains(port.name) || made_.at(port.name).number < inputs_) {
      return invalid("no step makes the output {}", quote(port.name));
    }
    WEIR_LET(const std::size_t number, read(port.name, port, batched));
    pipeline_.outputs.push_back(number);
    return {};
  }

  Pipeline finish() && {
    pipeline_.tensors = made_.size();
    return std::move(pipeline_);
  }

 private:
  struct Made {
    std::size_t number;
    const Port* by;
  };

  [[nodiscard]] Result<std::size_t> read(const std::string& tensor, const Port& port,
                                         bool batched) const {
    const auto [number, source] = made_.at(tensor);
    const bool fits = !source->ranked || !port.ranked ||
                      compatible(fitted(source->shape, port, batched), port.shape);
    if (fits && source->dtype == port.dtype) return number;
    return invalid("the tensor {} is {} {}, but {} must be {} {}", quote(tensor),
                   to_string(source->dtype), to_string(source->shape), quote(port.name),
                   to_string(port.dtype), to_string(port.shape));
  }

  std::size_t inputs_;
  std::map<std::string, Made> made_;
  Pipeline pipeline_;
};

Error in_step(const EnsembleStep& step, const Error& error) {
  return error.within(std::format("{}: step {}", step.where, quote(step.model)));
}

// Why none of the steps `left` can run.
Error deadlock(std::span<const EnsembleStep> steps, const std::list<std::size_t>& left,
               const Joiner& joiner) {
  for (const std::size_t i : left) {
    const std::string& tensor = *joiner.lacks(steps[i]);
    const auto makes_it = [&](const EnsembleStep& other) {
      return std::ranges::contains(other.outputs | std::views::values, tensor);
    };
    if (std::ranges::none_of(steps, makes_it)) {
      return in_step(steps[i], invalid("nothing makes the tensor {}", quote(tensor)).error());
    }
  }
  const EnsembleStep& first = steps[left.front()];
  return in_step(
      first,
      invalid("the tensor {} comes from a cycle of steps", quote(*joiner.lacks(first))).error());
}

}  // namespace

Pipeline::Needs Pipeline::needs(std::span<const std::size_t> wanted) const {
  Needs found{.tensors = std::vector<bool>(tensors)};
  for (const std::size_t tensor : wanted) found.tensors[tensor] = true;
  for (const Stage& stage : stages | std::views::reverse) {
    const auto is_needed = [&](const Link& link) -> bool { return found.tensors[link.tensor]; };
    if (std::ranges::none_of(stage.outputs, is_needed)) continue;
    for (const Link& input : stage.inputs) found.tensors[input.tensor] = true;
    found.stages.push_back(&stage);
  }
  return found;
}

Result<Pipeline> make_pipeline(const Settings& settings, const ModelView& view,
                               std::span<const ServableHandle> models) {
  const auto& steps = settings.steps;
  Joiner joiner(view);
  auto left = std::views::iota(0UZ, steps.size()) | std::ranges::to<std::list>();
  while (!left.empty()) {
    const auto next =
        std::ranges::find(left, nullptr, [&](std::size_t i) { return joiner.lacks(steps[i]); });
    if (next == left.end()) return std::unexpected(deadlock(steps, left, joiner));
    if (const Status added = joiner.add(steps[*next], models[*next]); !added) {
      return std::unexpected(in_step(steps[*next], added.error()));
    }
    left.erase(next);
  }
  for (const auto [port, declared] : std::views::zip(view.outputs, settings.interface.outputs)) {
    WEIR_TRY_IN(declared.where, joiner.add_output(port, view.batched));
  }
  return std::move(joiner).finish();
}

Shape fitted(Shape shape, const Port& port, bool port_is_batched) {
  if (!port.ranked) return shape;
  if (port_is_batched && shape.size() + 1 == port.shape.size()) {
    shape.insert(shape.begin(), 1);
  } else if (!port_is_batched && shape.size() == port.shape.size() + 1 &&
             (shape.front() == 1 || shape.front() == kVariable)) {
    shape.erase(shape.begin());
  }
  return shape;
}

}  // namespace weir
