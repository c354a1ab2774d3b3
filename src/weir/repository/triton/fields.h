#pragma once

#include <filesystem>
#include <string>

#include "weir/proto/model_config.pb.h"
#include "weir/repository/triton/config.h"
#include "weir/repository/triton/text_proto.h"

// The parts of read_config(). In each, `file` is the place of the whole of `message`.
namespace weir::triton {

// Fails on all that Weir can't honour and that would change answers. Notes the mere hints.
Status review(const inference::ModelConfig& message, const Place& file, Config& config);

// Inputs and outputs, and what the server works out for the ragged ones.
Status read_tensors(const inference::ModelConfig& message, const Place& file, Config& config);

// Also declares the control inputs and the state, so it comes after read_tensors().
Status read_sequences(const inference::ModelConfig& message, const Place& file, Config& config);

// Configs write huge numbers to mean "never", and a day comes to the same.
Duration from_microseconds(std::uint64_t count);

Result<DType> read_dtype(inference::DataType type, const Place& tensor);

// The path that `field` gives, which must not lead out of the folder that it starts in.
Result<std::filesystem::path> read_path(const std::string& path, const Place& field);

}  // namespace weir::triton
