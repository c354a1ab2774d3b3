#pragma once

#include <memory>

#include "weir/tasks/text/text_processor.h"

// The ways that a request of texts is prepared. The model and the request must outlive the result,
// and the model must suit the request.
namespace weir {

// Each text is one sequence, which gives an embedding or scores.
Result<std::unique_ptr<Preparation>> prepare_sequences(const TextProcessor& model,
                                                       const TaskRequest& request);

// Each text is read in windows that overlap, and gives entities or answers.
Result<std::unique_ptr<Preparation>> prepare_windows(const TextProcessor& model,
                                                     const TaskRequest& request);

// Only the tokenizer runs.
Result<std::unique_ptr<Preparation>> prepare_tokens(const TextProcessor& model,
                                                    const TaskRequest& request);

}  // namespace weir
