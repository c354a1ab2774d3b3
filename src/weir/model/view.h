#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "weir/backend/signature.h"

namespace weir {

struct ModelId {
  std::string name;
  std::int64_t version = 1;
  std::string repository;  // OWNER/NAME, for a model from the hub.
  std::string commit;
};

// An input or an output as clients see it, which need not be as the model declares it.
struct Port {
  std::string name;
  DType dtype = DType::fp32;
  Shape shape;            // With the batch axis, and kVariable where it varies.
  bool ranked = true;     // If not, `shape` is [-1] and says nothing.
  bool ragged = false;    // It travels with lod offsets.
  bool optional = false;  // An input that a request may leave out.
  std::string alias;      // What Paddle's clients call it: its name, unless one was given.
  std::vector<std::string> labels;  // Of an output's classes, by index.
};

// What clients see of one served version of a model or an ensemble. It never changes, and keeps no
// model loaded.
struct ModelView : ModelId {
  std::vector<std::int64_t> versions;  // All that are served, rising.
  std::string platform;
  std::filesystem::path file;  // Empty for an ensemble. Not for clients.
  std::size_t file_stamp = 0;  // When it was loaded.
  std::chrono::system_clock::time_point loaded = std::chrono::system_clock::now();
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  bool batched = false;          // The first axis of every tensor counts samples.
  bool takes_sequences = false;  // A request may have a sequence_id.
  bool stateful = false;         // It or one of its steps keeps state for each.
  bool decoupled = false;        // It may answer a request any number of times.
  bool paddle = false;           // It has a serving_server_conf.prototxt.
};

using SharedView = std::shared_ptr<const ModelView>;

}  // namespace weir
