#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "weir/model/request.h"
#include "weir/server/access.h"
#include "weir/server/service.h"
#include "weir/server/shared_memory.h"

namespace weir {

// An input whose elements are still in shared memory.
struct SharedInput {
  std::size_t position;  // Among the request's inputs.
  DType dtype;
  Shape shape;
  Place place;
};

// How a client wants an output, if not as it is and in the reply.
struct OutputForm {
  std::uint64_t classes = 0;  // As the protocol has it, 0 asks for no classification.
  std::optional<Place> place;
};

// What an Open Inference Protocol request asks of Triton's classification and shared-memory
// extensions. A transport fills it in as it decodes, and then takes these steps in order.
class Extensions {
 public:
  std::vector<SharedInput> inputs;
  std::vector<OutputForm> outputs;  // For each of the outputs that the request names.

  // If not, the steps do nothing. If so, fetch() and deliver() may copy much, and belong on a pool.
  [[nodiscard]] bool used() const;

  [[nodiscard]] Role role() const;

  // Finds the regions and the labels. Gives the bytes of memory that fetch() will take.
  Result<std::size_t> bind(Service& service, const ModelName& model, const Request& request);

  Status fetch(Request& request) const;

  // Classifies outputs, and copies them to their places. They also stay in the reply.
  Status deliver(Reply& reply) const;

  // Whether an output goes to shared memory. The reply then gives its shape, and no elements.
  [[nodiscard]] bool is_placed(std::size_t output) const {
    return output < outputs.size() && outputs[output].place;
  }

 private:
  Status deliver(std::size_t position, NamedValue& output) const;
  [[nodiscard]] Error about(std::string_view side, std::string_view name, const Error& error) const;

  SharedView model_;
  std::vector<Window> sources_;
  std::vector<std::optional<Window>> destinations_;
};

}  // namespace weir
