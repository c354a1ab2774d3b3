#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/json.h"

namespace weir {

using Folders = std::span<const std::filesystem::path>;

// An object in one of a model's JSON files. One whose file is absent says nothing. Errors name the
// file and the key.
struct ConfigFile {
  std::filesystem::path file;
  Json root;

  // From the first of `folders` that has it.
  static Result<ConfigFile> find(Folders folders, const std::filesystem::path& name);

  [[nodiscard]] bool has(const char* key) const {
    return root.contains(key) && !root[key].is_null();
  }

  // What the key holds, which is null if it is absent.
  [[nodiscard]] ConfigFile part(const char* key) const {
    return {file, root.contains(key) ? root[key] : Json()};
  }

  // Leaves `target` alone if the key is absent or null.
  template <typename T>
  Status read(const char* key, T& target) const try {
    if (has(key)) root[key].get_to(target);
    return {};
  } catch (const Json::exception&) {
    return wrong(key);
  }

  // A huge number is how these files say that there is no limit.
  Status read_length(const char* key, std::optional<std::int64_t>& target) const;

  // Fails if the key holds anything but `usual`.
  [[nodiscard]] Status expect(const char* key, const Json& usual) const;

  // Fails on any other key that is not null, as it might change an answer.
  [[nodiscard]] Status only(std::initializer_list<std::string_view> known) const;

  [[nodiscard]] std::unexpected<Error> wrong(const char* key) const;
};

// The names of a model's classes by index, from its config.json. Any that it skips are empty.
Result<std::vector<std::string>> read_id2label(const ConfigFile& model);

}  // namespace weir
