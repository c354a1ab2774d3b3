#pragma once

#include <filesystem>
#include <memory>

#include "weir/backend/runner/protocol.h"
#include "weir/base/clock.h"

namespace weir::runner {

// As Plugin::load(), but in a child process that runs `program`, so that nothing the runtime does
// can end this one. A run outlives its runner's death by being made again in another, so the model
// must be pure, and its files must not change. A run that kills its runner twice fails with
// Code::internal. One that goes on after it is stopped gets its runner killed.
Result<std::unique_ptr<Engine>> load_in_runner(const std::filesystem::path& program, Load load,
                                               Duration timeout);

}  // namespace weir::runner
