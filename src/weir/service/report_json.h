#pragma once

#include <span>
#include <string>

#include "weir/model/model.h"

// What Weir tells of itself and its models, as JSON documents.
namespace weir {

// As the Open Inference Protocol and Triton's statistics extension lay them out.
std::string server_metadata_json();
std::string model_metadata_json(const ModelReport& model);
std::string statistics_json(std::span<const ModelReport> models);

// As text-embeddings-inference's /info, for a model that takes text.
std::string text_info_json(const ModelReport& model, std::size_t max_texts);

// As OpenAI's /v1/models: those that take text.
std::string text_models_json(std::span<const ModelReport> models);

// How a model is batched and why, as `weir check --json` prints it.
std::string check_json(const ModelReport& model);

// The same, with the model's limits and what its traffic has shown.
std::string status_json(const ModelReport& model);

}  // namespace weir
