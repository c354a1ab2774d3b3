#include "weir/tables/storage/folder_lock.h"
#include "weir/base/descriptor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace weir::storage {

Result<FolderLock> FolderLock::take(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "weir.lock";
  FolderLock lock(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (lock.descriptor_ >= 0 && flock(lock.descriptor_, LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno == EWOULDBLOCK) {
    return fail(Code::unavailable,
                "another process is using the tables in {}; reach them through that server "
                "(`weir table --url`), or use another --data-dir",
                folder.string());
  }
  return fail(errno == ENOSPC ? Code::exhausted : Code::internal, "can't lock {}: {}",
              file.string(), system_reason());
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace weir::storage
