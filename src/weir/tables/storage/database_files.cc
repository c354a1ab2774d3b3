#include "weir/tables/storage/database_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/tables/new_file.h"
#include "weir/tables/storage/disk_layout.h"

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

bool is_options_file(const std::filesystem::path& file) {
  return file.filename().string().starts_with("OPTIONS-");
}

Status replace_file(const std::filesystem::path& path, std::string_view bytes) {
  WEIR_LET(auto file, tables::NewFile::start(path, tables::IfPresent::replace));
  WEIR_TRY(file.write(std::as_bytes(std::span(bytes))));
  return file.publish();
}

Status remove_file(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::remove(path, error)) return tables::sync_folder_of(path);
  if (!error) return {};
  return fail(Code::internal, "can't remove {}: {}", path.string(), error.message());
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
