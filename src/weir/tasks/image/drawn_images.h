#pragma once

#include <cstdint>

#include "weir/backend/precision.h"
#include "weir/tasks/image/preprocessing.h"

namespace weir {

// Images to measure a lower precision on, as the encoder engine takes them. Weir draws them: one
// for each number from `first` on, the same on every machine. `steps` must have a size.
Result<EncoderInputs> drawn_images(const Preprocessing& steps, std::uint32_t first,
                                   std::uint32_t count);

}  // namespace weir
