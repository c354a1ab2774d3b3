// The C entry points of the OpenVINO backend.

#include <weir/backend.h>

#include <sstream>

#include "../support/entries.h"
#include "model.h"

struct WeirModel : weir::openvino::Model {
  using Model::Model;
};

struct WeirWorker : weir::openvino::Worker {
  using Worker::Worker;
};

// Each layer that an exception passes adds a line that names its source file.
weir::backend::Failure weir::backend::translate(const std::exception& thrown) {
  std::istringstream lines(thrown.what());
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with("Exception from ") || line.starts_with("Check '")) {
      continue;
    }
    text += (text.empty() ? "" : " ") + line;
  }
  const bool exhausted = text.find("Failed to allocate") != std::string::npos;
  return {exhausted ? WEIR_OUT_OF_MEMORY : WEIR_FAILED, text.empty() ? thrown.what() : text};
}

const WeirBackend* weir_backend(const WeirHost* host) {
  static const WeirBackend backend = weir::backend::entries(host, "openvino");
  return &backend;
}
