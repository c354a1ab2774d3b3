#include "../backends/encoder/network.h"
#include "../backends/support/failure.h"
#include "targets.h"

namespace weir::fuzz {

// The engine refuses by throwing. Anything thrown must be a refusal, and not a fault of its own.
void checkpoint(std::string_view input) {
  const auto [name, text] = split_at(input, "\n");
  try {
    if (name == "config.json") {
      encoder::Files::inspect(scratch_file(name, text).replace_filename("model.safetensors"));
    }
    if (name == "model.safetensors.index.json" || name == "model.safetensors") {
      std::ignore = encoder::Checkpoint(scratch_file(name, text));
    }
  } catch (const backend::Failure& refusal) {
    require(!refusal.message.empty());
  }
}

}  // namespace weir::fuzz
