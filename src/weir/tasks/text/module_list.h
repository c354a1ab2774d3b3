#pragma once

#include <string>
#include <vector>

#include "weir/tasks/text/config_file.h"
#include "weir/tasks/text/text_config.h"

// sentence-transformers' modules.json, and the pooling that it leads to.
namespace weir {

struct ListedModule {
  std::string type;  // The class alone if it is sentence-transformers' own, and else its full name.
  std::string folder;
};

using ModuleList = std::vector<ListedModule>;

// The modules after the Transformer, whose folder is added to the config's.
Result<ModuleList> read_module_list(Folders folders, TextConfig& text_config);

// Needs the config's `described` and `pooled_output`.
Status read_modules(Folders folders, const ModuleList& modules, TextConfig& text_config);

}  // namespace weir
