#include "weir/tensor/files/alias.h"

#include <optional>
#include <system_error>

namespace weir {
namespace {

namespace fs = std::filesystem;

// The "12_" of "12_Add", or nothing.
std::string_view leading_id(std::string_view name) {
  const std::size_t end = name.find_first_not_of("0123456789");
  const bool found = end > 0 && end != std::string_view::npos && name[end] == '_';
  return name.substr(0, found ? end + 1 : 0);
}

std::optional<fs::path> search(const fs::path& folder, std::string_view alias) {
  std::error_code error;
  const std::string_view id = leading_id(alias);
  if (id.empty()) {
    for (const char* side : {"before", "after"}) {
      if (fs::is_regular_file(folder / side / alias, error)) return folder / side / alias;
    }
    return std::nullopt;
  }
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (!at->path().filename().string().starts_with(id)) continue;
    if (auto found = search(at->path(), alias.substr(id.size()))) return found;
  }
  return std::nullopt;
}

}  // namespace

bool is_alias(std::string_view data) { return !leading_id(data).empty(); }

Result<fs::path> find_alias(const fs::path& from, std::string_view alias) {
  if (alias.contains('/')) return invalid("it must name a file, not a path");
  std::error_code error;
  fs::path execution = fs::canonical(from, error).parent_path().parent_path();
  while (!leading_id(execution.filename().string()).empty()) execution = execution.parent_path();
  if (auto found = search(execution, alias)) return *std::move(found);
  return fail(Code::not_found, "there is no such tensor under {}", execution.string());
}

}  // namespace weir
