#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weir/model/servable.h"

// Reads a field or two of a body without decoding the rest. Each `json` must be followed by
// kBodySlack readable bytes, and need not be valid.
namespace weir::http {

Preview preview_of(std::string_view json);

// Fails, and counts the failure, if the servable has no room for the request.
Status check_room(Servable& servable, std::string_view json);

std::optional<std::string> model_named_in(std::string_view json);

}  // namespace weir::http
