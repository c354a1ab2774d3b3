#include "weir/base/file.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include "weir/base/descriptor.h"
#include "weir/base/shim/owned.h"
#include "weir/base/text.h"

namespace weir {

namespace fs = std::filesystem;

Result<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) return fail(Code::not_found, "can't read {}: {}", path.string(), error.message());
  if (size > max_bytes) {
    return invalid("{} has {} bytes; the limit is {}", path.string(), size, max_bytes);
  }
  std::string content(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(content.data(), static_cast<std::streamsize>(size))) {
    return invalid("can't read {}: {}", path.string(), system_reason());
  }
  return content;
}

Result<std::string> read_text(const fs::path& path, std::size_t max_bytes) {
  WEIR_LET(const std::string bytes, read_file(path, max_bytes));
  const std::shared_ptr<WeirString> text(weir_decode_text(wrap(bytes)), weir_string_free);
  return std::string(unwrap(weir_string_text(text.get())));
}

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder.empty() ? "." : folder, error), end; !error && at != end;
       at.increment(error)) {
    if (!at->path().filename().string().starts_with('.')) entries.push_back(*at);
  }
  std::ranges::sort(entries);
  return entries;
}

std::optional<fs::path> find_file(std::span<const fs::path> folders, const fs::path& name) {
  for (const fs::path& folder : folders) {
    const fs::path wanted = (folder.empty() ? "." : folder) / name;
    std::error_code error;
    if (fs::exists(wanted, error)) return folder / name;
    for (fs::directory_iterator at(wanted.parent_path(), error), end; !error && at != end;
         at.increment(error)) {
      if (equal_ignoring_case(at->path().string(), wanted.string())) return at->path();
    }
  }
  return std::nullopt;
}

bool lies_under(const fs::path& path, const fs::path& folder) {
  const fs::path way = path.lexically_relative(folder);
  return !way.empty() && *way.begin() != "..";
}

std::size_t stamp_file(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return 0;
  return std::hash<std::string>()(std::format("{} {} {} {}.{}", file.filename().string(),
                                              status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                              status.st_ctim.tv_nsec));
}

}  // namespace weir
