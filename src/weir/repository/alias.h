#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/text.h"

namespace weir {

// By a further name, the MODEL or MODEL:VERSION that answers to it.
using Aliases = std::map<std::string, std::string, std::less<>>;

struct VersionedName {
  std::string name;
  std::optional<std::int64_t> version;
};

// NAME:VERSION, or else all of it as the name.
inline VersionedName split_version(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {std::string(text)};
  const auto version = parse_number<std::int64_t>(text.substr(colon + 1));
  return {std::string(version ? text.substr(0, colon) : text), version};
}

}  // namespace weir
