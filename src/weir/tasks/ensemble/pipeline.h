#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "weir/model/servable.h"
#include "weir/tasks/settings.h"

namespace weir {

// The steps of an ensemble, and the tensors that join them. Tensors are numbered, and the first are
// the ensemble's inputs, in their order.
struct Pipeline {
  struct Link {
    const Port* port;  // Of the step's model.
    std::size_t tensor;
  };

  struct Stage {
    ServableHandle model;
    std::vector<Link> inputs;
    std::vector<Link> outputs;
  };

  // What it takes to make some tensors.
  struct Needs {
    std::vector<const Stage*> stages;  // The last first.
    std::vector<bool> tensors;
  };

  [[nodiscard]] Needs needs(std::span<const std::size_t> wanted) const;

  std::vector<Stage> stages;         // Each comes after all that it reads from.
  std::vector<std::size_t> outputs;  // The tensor of each of the ensemble's.
  std::size_t tensors = 0;
};

// Joins the steps of `settings`, whose models are `models`, into the ensemble that `view` shows.
// Fails, naming the line, on a cycle, a tensor with no source or two, or ends that don't fit.
Result<Pipeline> make_pipeline(const Settings& settings, const ModelView& view,
                               std::span<const ServableHandle> models);

// `shape` as `port` takes it. As in Triton, a tensor that passes between a model with a batch axis
// and one without gains or loses an axis of one sample.
Shape fitted(Shape shape, const Port& port, bool port_is_batched);

}  // namespace weir
