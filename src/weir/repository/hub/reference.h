#pragma once

#include <string>
#include <string_view>

#include "weir/base/error.h"

// The names that become paths in the cache. None that passes here can lead out of it.
namespace weir::hub {

inline constexpr std::string_view kScheme = "hf:";

struct Reference {
  std::string repository;  // OWNER/NAME.
  std::string revision;    // A branch, a tag, a commit, or the like of refs/pr/1.
};

// From hf:OWNER/NAME[@REVISION].
Result<Reference> parse_reference(std::string_view text);

// In lowercase hexadecimal. A commit is a SHA-1.
bool is_sha1(std::string_view text);
bool is_sha256(std::string_view text);

// Whether `path` is relative, and every step of it goes down.
bool stays_inside(std::string_view path);

}  // namespace weir::hub
