#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "weir/model/servable.h"
#include "weir/model/settings.h"
#include "weir/tasks/script/settings.h"

// Triton's Python models. A script is not pure, so it runs once for each request, and for nothing
// else.
namespace weir {

// The device of each of its instances.
Devices script_instances(const ModelSettings& settings);

// Blocks until every instance has been initialized.
Result<std::unique_ptr<Servable>> load_script(ModelId id, const ModelSettings& settings,
                                              ScriptSettings script, const std::stop_token& stop);

// The config as JSON, after the script's auto_complete_config. Blocks.
Result<std::string> complete_config(const ScriptSettings& script, const std::stop_token& stop);

}  // namespace weir
