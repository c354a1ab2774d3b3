#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "weir/server/http/router.h"

// Weir's routes, in groups. Each group has a source file of its own.
namespace weir::http {

// Inference by the Open Inference Protocol.
Routes infer_routes(Service& service);

// The routes for text and images: OpenAI's, text-embeddings-inference's, Hugging Face's and
// Cohere's.
Routes task_routes(Service& service);

// Parameter tables.
Routes table_routes(Service& service);

// Paddle Serving's route.
Routes paddle_routes(Service& service);

// What tells of the server as a whole.
Routes server_routes(Service& service);

// What tells of the models, and loads and unloads them.
Routes model_routes(Service& service);

// A probe's settings, and what it has found.
Routes probe_routes(Service& service);

// Triton's system shared-memory extension.
Routes shared_memory_routes(Service& service);

struct ConsoleOptions {
  std::filesystem::path home;            // Where Weir is installed.
  std::filesystem::path dumps;           // The probe's root.
  std::function<std::string()> results;  // The JSON of the latest benchmark runs. It may block.
};

// The console, and the routes that only it needs.
Routes console_routes(Service& service, const ConsoleOptions& options);

// The console with no model. Each of `dumps` is a dump at any level, or a tensor file.
Routes view_routes(const std::filesystem::path& home, std::vector<std::filesystem::path> dumps);

// For the dumps under `roots`, as viewer::Dumps takes them, and for tensors that clients send.
Routes dump_routes(std::vector<std::filesystem::path> roots);

// The console's page at /, and its files at /console/NAME, from lib/weir/console under `home`.
Routes console_file_routes(const std::filesystem::path& home);

// All of the above.
Handler make_routes(Service& service, const Access& access, const ConsoleOptions& console,
                    std::size_t max_body_bytes);

}  // namespace weir::http
