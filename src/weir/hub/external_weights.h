#pragma once

#include <filesystem>
#include <istream>
#include <set>
#include <string>

#include "weir/base/error.h"
#include "weir/hub/listing.h"

namespace weir::hub {

// The files in which an ONNX model says that its tensors lie. It seeks past the weights inside.
// Reading stops where the bytes aren't a model's, which the runtime is better placed to explain.
std::set<std::string> external_locations(std::istream& model);

// Those files of `listing`, for the `model` whose content is at `content`. Fails if one is absent.
Result<Listing> external_weights(const File& model, const std::filesystem::path& content,
                                 const Listing& listing);

}  // namespace weir::hub
