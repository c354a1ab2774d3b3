#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "weir/base/error.h"

namespace weir::tables {

// So that a name's coming or going survives power loss.
Status sync_folder_of(const std::filesystem::path& path);

// Makes a folder and any above it, for their owner alone.
Status make_private_folder(const std::filesystem::path& folder);

enum class IfPresent : std::uint8_t { refuse, replace };

// A file, for its owner alone, that appears under its name only once it is whole and on the disk.
class NewFile {
 public:
  static Result<NewFile> start(const std::filesystem::path& path, IfPresent if_present);

  NewFile(NewFile&&) = default;
  ~NewFile();

  Status write(std::span<const std::byte> bytes);
  Status publish();

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  NewFile() = default;

  std::filesystem::path path_;
  std::string temporary_;
  IfPresent if_present_ = IfPresent::refuse;
  std::unique_ptr<std::FILE, Close> stream_;
};

}  // namespace weir::tables
