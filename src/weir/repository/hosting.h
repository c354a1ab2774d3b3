#pragma once

#include <cstddef>
#include <optional>

#include "weir/base/memory/keeper.h"

namespace weir {

// How a process holds all of its models. The defaults suit a model inside someone else's program.
struct Hosting {
  bool isolation = false;  // Runtimes other than the encoder engine run in runner processes.
  bool copy_files = true;  // They load a private copy, which the user can't overwrite.
  bool on_demand = false;  // A model loads at its first request, and may be evicted.
  std::optional<std::size_t> max_memory;
  memory::Keeper::Scope scope = memory::Keeper::Scope::runtimes;
};

}  // namespace weir
