#include "weir/storage/database_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/storage/disk_layout.h"

namespace weir::storage {
namespace {

constexpr const char* kReserveFile = "reserve";
constexpr off_t kReserveBytes = 1 << 20;

}  // namespace

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    if (std::error_code gone; at->is_regular_file(gone)) files.push_back(at->path());
  }
  return files;
}

TableNames dropped_tables(const std::filesystem::path& folder) {
  constexpr std::string_view kPrefix = kDroppedPrefix;
  TableNames tables;
  for (const std::filesystem::path& file : files_in(folder)) {
    const std::string name = file.filename();
    if (name.starts_with(kPrefix)) tables.insert(name.substr(kPrefix.size()));
  }
  return tables;
}

std::unexpected<Error> damaged_database(const std::filesystem::path& folder,
                                        std::string_view cause) {
  return fail(Code::internal,
              "the database in {} is damaged: {}; stop the server and run `weir table repair`",
              folder.string(), cause);
}

void hold_reserve(const std::filesystem::path& folder) {
  const int descriptor =
      open((folder / kReserveFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return;
  if (posix_fallocate(descriptor, 0, kReserveBytes) != 0) release_reserve(folder);
  close(descriptor);
}

void release_reserve(const std::filesystem::path& folder) {
  unlink((folder / kReserveFile).c_str());
}

}  // namespace weir::storage
