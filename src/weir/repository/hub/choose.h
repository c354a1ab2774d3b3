#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/repository/hub/listing.h"

namespace weir::hub {

// The part of a repository that serving one model takes.
struct Choice {
  File model;
  Listing weights;   // Those in other files. The model names them; see external_weights().
  Listing settings;  // The tokenizer, the pooling and so on.

  // The model comes last, so that whoever finds it in a snapshot finds the rest too.
  [[nodiscard]] Listing files() const;
  [[nodiscard]] bool has_tokenizer() const;
};

// Whether an ONNX file may be served from a cache that lacks this one of its settings. Earlier
// releases fetched none of these: tokenizer.json repeats them, or text is refused without them.
bool export_can_do_without(const File& setting);

// The safetensors checkpoint, if there is one and `model_file` names no other.
std::optional<Choice> choose_checkpoint(const Listing& listing,
                                        const std::optional<std::string>& model_file);

// An ONNX file.
Result<Choice> choose(const Listing& listing, std::string_view repository,
                      const std::optional<std::string>& model_file);

}  // namespace weir::hub
