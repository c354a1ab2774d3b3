#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "weir/tasks/text/text_processor.h"

namespace weir {

// How a model takes text, or why it takes none, as words that follow its name.
std::string describe_text(const Result<std::shared_ptr<const TextProcessor>>& loaded);

// Logs how a model that has just loaded takes text and what was assumed, or why it takes none.
void log_text(std::string_view model, const Result<std::shared_ptr<const TextProcessor>>& loaded);

}  // namespace weir
