#pragma once

#include <memory>

#include "weir/tasks/preparing_task.h"
#include "weir/tasks/text/settings.h"

namespace weir {

// `model`, taking texts as well as tensors. A tokenizer that is missing or can't be read is an
// error only if the user has set something for it. Otherwise the task's text() says why it takes
// none.
Result<std::unique_ptr<PreparingTask>> with_text(std::unique_ptr<Model> model,
                                                 const TextSettings& settings,
                                                 RequestDefaults defaults);

}  // namespace weir
