#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/tensor/shape.h"

namespace weir {

// Where a NaN or an infinity first came out of an operator.
struct Sighting {
  std::string node;
  std::string op_type;
  std::string id;
  std::string tensor;
  std::int64_t index;                     // Flat.
  std::optional<std::int64_t> iteration;  // Of the innermost loop around it.
  bool inherited;                         // One of the operator's inputs or weights had one too.
  bool kernel;
};

// How a twin's outputs stood to the replies.
struct TwinVerdict {
  std::string view;
  bool agrees;                            // Within the model's tolerance.
  std::optional<std::string> difference;  // The first, however small.
};

// Which rows of which request a server ran in one place of a batch.
struct RequestPart {
  std::uint64_t request;  // The server's number for it.
  std::int64_t first;     // Among its own rows.
  std::int64_t of;
};

// Why an execution gave no replies.
struct RunFailure {
  std::string message;
  std::optional<std::string> node;  // The first that did not finish.
};

// What is known of one probed execution, beside its operators.
struct Capture {
  struct Rows {
    std::string id;
    std::int64_t begin;  // Its rows in the batch.
    std::int64_t end;
    std::vector<Shape> lengths;  // Of each row, on each of the batch's variable axes.
    std::optional<std::string> folder;
    std::optional<RequestPart> part;
  };

  struct Batch {
    std::int64_t samples;
    Shape lengths;
  };

  std::string model;
  std::optional<std::int64_t> model_version;
  std::optional<std::string> file;  // The name of the model's.
  std::string source;
  std::int64_t execution = 0;
  std::string cause = "chosen";      // Or "asked", by a request, or "watched".
  std::vector<std::string> outputs;  // The model's, in order.
  std::optional<Batch> batch;
  std::vector<Rows> requests;
  std::vector<TwinVerdict> twins;
  std::int64_t operators = 0;  // In the dump.
  std::optional<Sighting> first_nan;
  std::optional<Sighting> first_inf;
  // Where those that reached an output began, which a harmless one may come before.
  std::optional<Sighting> reply_nan;
  std::optional<Sighting> reply_inf;
  std::optional<RunFailure> failure;
  std::filesystem::path folder;  // Empty until it has been written.
};

// capture.json. Once the capture has a folder, that is given too.
std::string to_json(const Capture& capture);

// "Log node 'y' (id 3, iteration 2), in tensor 'y' at index 0"
std::string describe(const Sighting& seen);

}  // namespace weir
