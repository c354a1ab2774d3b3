#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/hub/listing.h"

namespace weir::hub {

// The part of a repository that serving one model takes.
struct Choice {
  File model;
  Listing weights;   // Those in other files. An ONNX model names its own; see external_weights().
  Listing settings;  // The tokenizer, the pooling and so on.

  // The model comes last, so that whoever finds it in a snapshot finds the rest too.
  [[nodiscard]] Listing files() const;
};

// The safetensors checkpoint, if there is one and `model_file` names no other.
std::optional<Choice> choose_checkpoint(const Listing& listing,
                                        const std::optional<std::string>& model_file);

// An ONNX file.
Result<Choice> choose(const Listing& listing, std::string_view repository,
                      const std::optional<std::string>& model_file);

}  // namespace weir::hub
