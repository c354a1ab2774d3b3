#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"

// What a commit holds, from the JSON that says so. Paths and hashes are checked on the way in.
namespace weir::hub {

struct File {
  std::string path;
  std::int64_t size = 0;
  std::string git_sha1;
  std::string lfs_sha256;  // Empty for a small file, which git holds itself.
  std::string xet_hash;    // Only kept, for huggingface_hub's own downloads.

  // The hash of the content, which also names it in the cache.
  [[nodiscard]] const std::string& hash() const {
    return lfs_sha256.empty() ? git_sha1 : lfs_sha256;
  }
  bool operator==(const File&) const = default;
};

using Listing = std::vector<File>;

inline constexpr std::size_t kMaxListingBytes = std::size_t{64} << 20;

// The hub's replies. A tree whose hashes are withheld, as a gated model's are, is `not_found`.
Result<std::string> parse_commit(std::string_view reply);
Result<Listing> parse_tree(std::string_view reply);

// huggingface_hub's trees/COMMIT.json. One that is damaged, or of a later version, is as none.
std::optional<Listing> parse_stored(std::string_view json);
std::string format_stored(const Listing& listing);

}  // namespace weir::hub
