#include "weir/tables/new_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <string_view>
#include <system_error>

namespace weir::tables {
namespace {

constexpr std::string_view kUnfinished = ".weir-unfinished-";

std::unexpected<Error> unwritable(const std::filesystem::path& path, int cause) {
  const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  return fail(full ? Code::exhausted : Code::invalid, "can't write {}: {}", path.string(),
              std::generic_category().message(cause));
}

// Removes what killed writers left. A live one holds a lock, except in its first instant.
void remove_abandoned(const std::filesystem::path& folder) {
  constexpr std::time_t kGraceSeconds = 60;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(kUnfinished)) continue;
    const int descriptor =
        open(entry->path().c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) continue;
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && status.st_mtime + kGraceSeconds < std::time(nullptr) &&
        flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
      unlink(entry->path().c_str());
    }
    close(descriptor);
  }
}

}  // namespace

Status sync_folder_of(const std::filesystem::path& path) {
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int cause = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  // Nobody can sync a folder that may only be written, or one on some file systems.
  if (cause == 0 || cause == EACCES || cause == EINVAL) return {};
  return unwritable(folder, cause);
}

Status make_private_folder(const std::filesystem::path& folder) {
  std::filesystem::path made;
  for (const std::filesystem::path& part : folder) {
    made /= part;
    if (std::error_code error; std::filesystem::is_directory(made, error)) continue;
    if (mkdir(made.c_str(), S_IRWXU) != 0 && errno != EEXIST) return unwritable(made, errno);
    WEIR_TRY(sync_folder_of(made));
  }
  return {};
}

Result<NewFile> NewFile::start(const std::filesystem::path& path, IfPresent if_present) {
  if (std::error_code error;
      if_present == IfPresent::refuse && std::filesystem::exists(path, error)) {
    return unwritable(path, EEXIST);
  }
  WEIR_TRY(make_private_folder(path.parent_path()));
  remove_abandoned(path.has_parent_path() ? path.parent_path() : ".");
  NewFile file;
  file.path_ = path;
  file.if_present_ = if_present;
  file.temporary_ = path.parent_path() / (std::string(kUnfinished) + "XXXXXX");
  const int descriptor = mkostemp(file.temporary_.data(), O_CLOEXEC);
  if (descriptor < 0) return unwritable(path, errno);
  flock(descriptor, LOCK_EX);
  file.stream_.reset(fdopen(descriptor, "wb"));
  if (!file.stream_) return unwritable(path, errno);
  return file;
}

NewFile::~NewFile() {
  if (stream_) unlink(temporary_.c_str());
}

Status NewFile::write(std::span<const std::byte> bytes) {
  if (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) == 1) return {};
  return unwritable(path_, errno);
}

Status NewFile::publish() {
  if (std::fflush(stream_.get()) != 0 || fsync(fileno(stream_.get())) != 0) {
    return unwritable(path_, errno);
  }
  const unsigned flags = if_present_ == IfPresent::refuse ? RENAME_NOREPLACE : 0;
  if (renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), flags) != 0) {
    // Some file systems lack the flag, and then the check in start() must do.
    if (errno != EINVAL || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
      return unwritable(path_, errno);
    }
  }
  stream_.reset();
  return sync_folder_of(path_);
}

}  // namespace weir::tables
