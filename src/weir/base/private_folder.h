#pragma once

#include <filesystem>
#include <memory>

#include "weir/base/error.h"

namespace weir {

// A private folder under TMPDIR, or else /var/tmp, since /tmp is often memory. It is removed with
// its last copy.
class PrivateFolder {
 public:
  static Result<PrivateFolder> make();

  // Those of processes that were killed.
  static void remove_leftovers();

  [[nodiscard]] const std::filesystem::path& path() const { return *path_; }

 private:
  explicit PrivateFolder(std::shared_ptr<const std::filesystem::path> path)
      : path_(std::move(path)) {}

  std::shared_ptr<const std::filesystem::path> path_;
};

}  // namespace weir
