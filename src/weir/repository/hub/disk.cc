#include "weir/repository/hub/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "weir/base/log.h"
#include "weir/repository/hub/retry.h"

namespace weir::hub {
namespace {

namespace fs = std::filesystem;

std::unexpected<Error> unwritable(const fs::path& path,
                                  std::error_code error = {errno, std::generic_category()}) {
  return fail(Code::internal, "can't write {}: {}. Set HF_HUB_CACHE to keep models somewhere else",
              path.string(), error.message());
}

}  // namespace

std::optional<std::int64_t> size_of(const fs::path& file) {
  std::error_code error;
  const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
  return error ? std::nullopt : std::optional(size);
}

Status wrote(const fs::path& path, std::error_code error) {
  if (error) return unwritable(path, error);
  return {};
}

Status make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return wrote(folder, error);
}

void discard(const fs::path& file) { unlink(file.c_str()); }

Status move_into_place(const fs::path& from, const fs::path& to) {
  WEIR_TRY(make_folder(to.parent_path()));
  std::error_code error;
  fs::rename(from, to, error);
  return wrote(to, error);
}

Result<OpenFile> OpenFile::open(const fs::path& path) {
  WEIR_TRY(make_folder(path.parent_path()));
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) return unwritable(path);
  return OpenFile(path, descriptor);
}

Result<OpenFile> OpenFile::lock(const fs::path& path, const std::stop_token& stop) {
  for (bool first = true;; first = false) {
    WEIR_LET(OpenFile file, open(path));
    if (file.try_lock()) return file;
    if (first) log::info("waiting for another download, which holds {}", path.string());
    WEIR_TRY(pause(std::chrono::milliseconds(50), stop));
  }
}

bool OpenFile::try_lock() const {
  // On a file system with no locks, two downloads write the same bytes to the same places.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK;
  // A holder may delete the file as it lets go, and a lock on that one keeps nobody out.
  struct stat status{};
  return fstat(descriptor_, &status) != 0 || status.st_nlink > 0;
}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

Status OpenFile::write(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return unwritable(path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += count;
  }
  return {};
}

Status OpenFile::sync() const {
  if (fsync(descriptor_) != 0) return unwritable(path_);
  return {};
}

}  // namespace weir::hub
