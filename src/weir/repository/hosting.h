#pragma once

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>

#include "weir/base/memory/keeper.h"

namespace weir {

// The wheel's command sets the variable to the interpreter that Weir was installed into.
inline std::string default_python() {
  const char* const given = std::getenv("WEIR_PYTHON");
  return given != nullptr && *given != '\0' ? given : "python3";
}

// How a process holds all of its models. The defaults suit a model inside someone else's program.
struct Hosting {
  bool isolation = false;  // Runtimes other than the encoder engine run in runner processes.
  bool copy_files = true;  // They load a private copy, which the user can't overwrite.
  bool on_demand = false;  // A model loads at its first request, and may be evicted.
  std::optional<std::size_t> max_memory;
  memory::Keeper::Scope scope = memory::Keeper::Scope::runtimes;
  std::string python = default_python();  // For scripts.
};

}  // namespace weir
