#pragma once

#include <filesystem>
#include <istream>
#include <set>
#include <string>

#include "weir/base/error.h"
#include "weir/repository/hub/listing.h"

namespace weir::hub {

// The files in which an ONNX model says that its tensors lie. It seeks past the weights inside.
// Reading stops where the bytes aren't a model's, which the runtime is better placed to explain.
std::set<std::string> external_locations(std::istream& model);

inline bool is_shard_index(const File& file) {
  return file.path.ends_with(".safetensors.index.json");
}

// The files of `listing` that hold the weights of `model`, whose content is at `content`: an ONNX
// model's, which must all be there, or the shards of an index, whose faults the engine explains.
Result<Listing> external_weights(const File& model, const std::filesystem::path& content,
                                 const Listing& listing);

}  // namespace weir::hub
