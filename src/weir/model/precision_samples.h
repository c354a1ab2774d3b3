#pragma once

#include <span>

#include "weir/backend/precision.h"
#include "weir/text/text_model.h"

namespace weir {

// As they would be served, but always cut to length. Errors name the text at fault.
Result<TokenizedTexts> tokenize_all(const TextModel& model, std::span<const Text> texts);

// Weir's own texts, as the model that `settings` describe takes them.
Result<PrecisionSamples> precision_samples(const TextSettings& settings);

// Other texts of Weir's own, which no model has been fitted to. For a reranker they are pairs.
std::vector<Text> unseen_texts(const TextModel& model);

}  // namespace weir
