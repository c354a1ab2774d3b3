#pragma once

#include <memory>

#include "weir/model/servable.h"
#include "weir/model/settings.h"
#include "weir/tasks/sequence/settings.h"

namespace weir {

// The sequences that one version of a model has open. Thread-safe.
class OpenSequences {
 public:
  virtual ~OpenSequences() = default;

  // From now on it passes the steps of the sequences that are open in `earlier` on to that, and
  // keeps it loaded until they end.
  virtual void take_over_from(const ServableHandle& earlier) = 0;

  [[nodiscard]] virtual bool any() const = 0;
};

// `model`, with its requests run as steps of sequences. `instances` is how many a script has. It
// does not unload the model.
Result<std::unique_ptr<Servable>> with_sequences(ServableHandle model, SequenceSettings settings,
                                                 const ModelSettings& serving,
                                                 std::optional<std::size_t> instances);

}  // namespace weir
