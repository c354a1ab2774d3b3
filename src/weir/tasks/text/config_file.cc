#include "weir/tasks/text/config_file.h"

#include <algorithm>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tasks/text/settings.h"

namespace weir {

Result<ConfigFile> ConfigFile::find(Folders folders, const std::filesystem::path& name) {
  constexpr std::size_t kMaxFileBytes = 16 << 20;
  constexpr int kMaxDepth = 64;
  const auto file = find_file(folders, name);
  if (!file) return ConfigFile();
  WEIR_LET(const std::string text, read_text(*file, kMaxFileBytes));
  WEIR_LET_IN(file->string(), auto root, parse_json(text, kMaxDepth));
  return ConfigFile{*file, std::move(root)};
}

Status ConfigFile::read_length(const char* key, std::optional<std::int64_t>& target) const {
  double length = kMaxLengthLimit + 1;
  WEIR_TRY(read(key, length));
  if (length >= 1 && length <= kMaxLengthLimit) target = static_cast<std::int64_t>(length);
  return {};
}

Status ConfigFile::expect(const char* key, const Json& usual) const {
  if (!has(key) || root[key] == usual) return {};
  return invalid("{}: Weir can't follow \"{}\": {}", file.string(), key, quote(dump(root[key])));
}

Status ConfigFile::only(std::initializer_list<std::string_view> known) const {
  if (root.is_null()) return {};
  if (!root.is_object()) {
    return invalid("{}: expected an object, got {}", file.string(), quote(dump(root)));
  }
  for (const auto& [key, value] : root.items()) {
    if (value.is_null() || std::ranges::contains(known, key)) continue;
    return invalid("{}: Weir can't follow the key {}", file.string(), quote(key));
  }
  return {};
}

std::unexpected<Error> ConfigFile::wrong(const char* key) const {
  return invalid("{}: \"{}\" can't be {}", file.string(), key, quote(dump(part(key).root)));
}

}  // namespace weir
