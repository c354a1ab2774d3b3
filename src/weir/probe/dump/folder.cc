#include "weir/probe/dump/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace weir {
namespace {

namespace fs = std::filesystem;

// Most files of a dump are tiny, and what fills the disk is their blocks.
constexpr std::int64_t kBlockBytes = 4096;

std::int64_t in_blocks(std::int64_t bytes) {
  return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

std::int64_t room_taken_by(const fs::path& folder) {
  std::int64_t total = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    std::error_code not_a_file;
    const auto size = static_cast<std::int64_t>(at->file_size(not_a_file));
    total += not_a_file ? kBlockBytes : in_blocks(size);
  }
  return total;
}

std::unexpected<Error> unwritable(const fs::path& path, int error) {
  return fail(Code::unavailable, "can't write {}: {}", path.string(),
              std::generic_category().message(error));
}

// Returns 0, or the reason for a failure.
int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  return 0;
}

}  // namespace

DumpFolder::DumpFolder(fs::path base, DiskLimits limits)
    : base_(std::move(base)), limits_(limits), used_(room_taken_by(base_)) {}

Result<DumpFolder> DumpFolder::claim(const fs::path& root, DiskLimits limits) {
  std::error_code error;
  DumpFolder folder((fs::absolute(root, error) / "atb_dump_data").lexically_normal(), limits);
  if (error) return unwritable(root, error.value());
  WEIR_TRY(folder.make_folder(folder.base_ / "data"));
  for (int taken = 0;; ++taken) {
    folder.name_ = std::format("0_{}{}", getpid(), taken == 0 ? "" : std::format(".{}", taken));
    if (mkdir(folder.data().c_str(), S_IRWXU) == 0) return folder;
    if (errno != EEXIST) return unwritable(folder.data(), errno);
  }
}

Status DumpFolder::append(const fs::path& file, std::initializer_list<std::string_view> parts) {
  std::int64_t size = 0;
  for (const std::string_view part : parts) size += std::ssize(part);
  WEIR_TRY(make_folder(file.parent_path()));
  WEIR_TRY(reserve(in_blocks(size)));
  const int descriptor =
      open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return unwritable(file, errno);
  int error = 0;
  for (const std::string_view part : parts) {
    if (error == 0) error = write_all(descriptor, part);
  }
  if (close(descriptor) != 0 && error == 0) error = errno;
  if (error != 0) return unwritable(file, error);
  return {};
}

Status DumpFolder::publish(const fs::path& file, std::string_view content) {
  const fs::path unfinished = file.parent_path() / ".unfinished";
  Status status = append(unfinished, {content});
  if (status && rename(unfinished.c_str(), file.c_str()) != 0) status = unwritable(file, errno);
  if (!status) remove(unfinished);
  return status;
}

void DumpFolder::remove(const fs::path& path) {
  used_ -= room_taken_by(path);
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Status DumpFolder::make_folder(const fs::path& folder) {
  int outcome = mkdir(folder.c_str(), S_IRWXU);
  if (outcome != 0 && errno == ENOENT && folder.has_relative_path()) {
    WEIR_TRY(make_folder(folder.parent_path()));
    outcome = mkdir(folder.c_str(), S_IRWXU);
  }
  if (outcome != 0 && errno != EEXIST) return unwritable(folder, errno);
  used_ += outcome == 0 ? kBlockBytes : 0;
  return {};
}

Status DumpFolder::reserve(std::int64_t bytes) {
  if (used_ + bytes > limits_.quota_bytes) {
    return fail(Code::unavailable, "the dumps in {} would pass their quota of {} MB (quota_mb)",
                base_.string(), limits_.quota_bytes >> 20);
  }
  std::error_code unknown;
  const std::uintmax_t free = fs::space(base_, unknown).available;
  const std::int64_t wanted = std::max(limits_.min_free_bytes, 2 * bytes);
  if (!unknown && std::cmp_less(free, wanted)) {
    return fail(Code::unavailable, "the disk of {} has {} MB free, and must have {} (min_free_mb)",
                base_.string(), free >> 20U, (wanted + (1 << 20) - 1) >> 20);
  }
  used_ += bytes;
  return {};
}

}  // namespace weir
