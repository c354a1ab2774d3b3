#pragma once

#include <string>

#include "weir/server/service.h"

// What the console shows of a server, as the JSON that docs/reference/console.md describes.
namespace weir {

Result<std::string> labels_json(const ModelView& model);
Result<std::string> timeline_json(const Service& service, const ModelName& model);

// These read files, and block.
std::string model_list_json(const Service& service);
Result<std::string> graph_json(const Service& service, const ModelName& model);

}  // namespace weir
