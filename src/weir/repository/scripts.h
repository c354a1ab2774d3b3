#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>

#include "weir/repository/discover.h"
#include "weir/repository/triton/config.h"
#include "weir/tasks/script/settings.h"

namespace weir {

// What all of a server's scripts share.
struct ScriptHost {
  std::filesystem::path home;
  std::filesystem::path python;
  CallModel call;
};

// Finds a script's interpreter, and has the script complete `config`, which may be null. Blocks.
Result<ScriptSettings> prepare_script(const Source& source,
                                      std::shared_ptr<const triton::Config>& config,
                                      const ScriptHost& host, Duration timeout,
                                      const std::stop_token& stop);

}  // namespace weir
