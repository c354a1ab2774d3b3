#include "weir/params/new_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace weir::params {
namespace {

std::unexpected<Error> unwritable(const std::filesystem::path& path, int cause) {
  const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  return fail(full ? Code::exhausted : Code::invalid, "can't write {}: {}", path.string(),
              std::generic_category().message(cause));
}

// So that its name in the folder survives power loss.
void sync_folder_of(const std::filesystem::path& path) {
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

Status make_private_folder(const std::filesystem::path& folder) {
  std::filesystem::path made;
  for (const std::filesystem::path& part : folder) {
    made /= part;
    if (std::error_code error; std::filesystem::is_directory(made, error)) continue;
    if (mkdir(made.c_str(), S_IRWXU) != 0 && errno != EEXIST) return unwritable(made, errno);
    sync_folder_of(made);
  }
  return {};
}

Result<NewFile> NewFile::start(const std::filesystem::path& path, IfPresent if_present) {
  if (std::error_code error;
      if_present == IfPresent::refuse && std::filesystem::exists(path, error)) {
    return unwritable(path, EEXIST);
  }
  WEIR_TRY(make_private_folder(path.parent_path()));
  NewFile file;
  file.path_ = path;
  file.if_present_ = if_present;
  file.temporary_ = path.parent_path() / ".unfinished-XXXXXX";
  const int descriptor = mkostemp(file.temporary_.data(), O_CLOEXEC);
  if (descriptor < 0) return unwritable(path, errno);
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
  sync_folder_of(path_);
  return {};
}

}  // namespace weir::params
