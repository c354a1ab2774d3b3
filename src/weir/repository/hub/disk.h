#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string_view>
#include <system_error>
#include <utility>

#include "weir/base/error.h"

// Writing to a cache that other processes share.
namespace weir::hub {

// Through any links. Nothing if there is no such file.
std::optional<std::int64_t> size_of(const std::filesystem::path& file);

// An error that names `path` and what to do, if `error` is one.
Status wrote(const std::filesystem::path& path, std::error_code error);

Status make_folder(const std::filesystem::path& folder);

// Deletes the file, if it is there.
void discard(const std::filesystem::path& file);

// Replaces `to` in one step, making its folder if need be.
Status move_into_place(const std::filesystem::path& from, const std::filesystem::path& to);

class OpenFile {
 public:
  // Creates the file and its folder if need be, and keeps what it holds.
  static Result<OpenFile> open(const std::filesystem::path& path);

  // Waits for the lock that huggingface_hub takes, which lasts as long as the result.
  static Result<OpenFile> lock(const std::filesystem::path& path, const std::stop_token& stop);

  OpenFile(OpenFile&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~OpenFile();

  Status write(std::int64_t offset, std::string_view bytes) const;
  Status sync() const;

 private:
  OpenFile(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  [[nodiscard]] bool try_lock() const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace weir::hub
