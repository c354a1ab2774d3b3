#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "weir/model/report.h"
#include "weir/model/view.h"
#include "weir/repository/index.h"

// What Weir tells of itself and its models, as JSON documents.
namespace weir {

inline constexpr std::array<std::string_view, 7> kExtensions = {
    "binary_tensor_data", "classification", "model_configuration", "model_repository",
    "schedule_policy",    "statistics",     "system_shared_memory"};

// As the Open Inference Protocol and Triton's extensions lay them out.
std::string server_metadata_json();
std::string model_metadata_json(const ModelView& model);
std::string statistics_json(std::span<const ModelReport> models);
std::string index_json(std::span<const IndexEntry> entries);

// As text-embeddings-inference's /info, for a model that takes text.
Result<std::string> task_info_json(const ModelReport& model, std::size_t max_texts);

// As OpenAI's /v1/models: those that take text.
std::string task_models_json(std::span<const std::string> names);

// How a model is batched and why, as `weir check --json` prints it.
std::string check_json(const ModelReport& model);

// What it prints for a model that can't be served.
std::string refusal_json(std::string_view model, const Error& error);

// As check_json(), with the model's limits and what its traffic has shown.
std::string status_json(const ModelReport& report);

}  // namespace weir
