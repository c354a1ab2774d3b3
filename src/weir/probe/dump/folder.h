#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "weir/base/error.h"

namespace weir {

struct DiskLimits {
  std::int64_t quota_bytes;     // For all of atb_dump_data, earlier dumps included.
  std::int64_t min_free_bytes;  // Twice what is being written, if that is more.
};

// The part of a disk that one series of executions is written to. Only its owner may read it.
class DumpFolder {
 public:
  // Claims ROOT/atb_dump_data/data/0_PID, or 0_PID.1 and so on if that is taken.
  static Result<DumpFolder> claim(const std::filesystem::path& root, DiskLimits limits);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::filesystem::path data() const { return base_ / "data" / name_; }
  [[nodiscard]] std::filesystem::path info(std::string_view kind) const {
    return base_ / "info" / kind / name_;
  }

  // Adds to a file, making it and its folders if need be. Fails past either limit.
  Status append(const std::filesystem::path& file, std::initializer_list<std::string_view> parts);

  // The same for a new file that others may open at any time: it is whole, or absent.
  Status publish(const std::filesystem::path& file, std::string_view content);

  // Deletes a file or a folder, and gives its room back.
  void remove(const std::filesystem::path& path);

 private:
  DumpFolder(std::filesystem::path base, DiskLimits limits);

  Status make_folder(const std::filesystem::path& folder);
  Status reserve(std::int64_t bytes);

  std::filesystem::path base_;
  std::string name_;
  DiskLimits limits_;
  std::int64_t used_;
};

}  // namespace weir
