#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "weir/base/private_folder.h"
#include "weir/repository/discover.h"

namespace weir {

// What a backend reads of a model: its file, and then those of its weights.
std::vector<std::filesystem::path> runtime_files(const Source& source);

// A file that can't be read counts as empty in both. They block.
std::size_t total_size(const std::vector<std::filesystem::path>& files);
std::uint64_t content_hash(const std::vector<std::filesystem::path>& files);

// Those files as they were at one moment. Runtimes map them, twins read them later, and so does
// each new runner.
class ModelCopy {
 public:
  // Blocks. A file system that can share the blocks of two files does.
  static Result<ModelCopy> make(const std::vector<std::filesystem::path>& files);

  [[nodiscard]] std::filesystem::path copy_of(const std::filesystem::path& file) const;

  // The same error, with the user's paths in place of the copies'.
  [[nodiscard]] Error with_original_paths(Error error) const;

 private:
  explicit ModelCopy(PrivateFolder folder) : folder_(std::move(folder)) {}

  PrivateFolder folder_;
};

}  // namespace weir
