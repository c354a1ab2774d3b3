#pragma once

#include <memory>
#include <string_view>

#include "weir/text/text_model.h"

namespace weir {

// Logs how a model that has just loaded takes text and what was assumed, or why it takes none.
void log_text(std::string_view model, const Result<std::shared_ptr<const TextModel>>& loaded);

}  // namespace weir
