#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/repository/hub/listing.h"

namespace weir::hub {

// One repository's part of the Hugging Face cache. Every change to it is one rename.
//
//   models--OWNER--NAME/refs/REVISION           a commit
//                       trees/COMMIT.json       its listing
//                       snapshots/COMMIT/PATH   a relative link to a blob
//                       blobs/HASH
//   .locks/models--OWNER--NAME/HASH.lock
class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string_view repository);

  [[nodiscard]] std::filesystem::path snapshot(std::string_view commit) const;
  [[nodiscard]] std::filesystem::path blob(const File& file) const;
  [[nodiscard]] std::filesystem::path lock(const File& file) const;

  [[nodiscard]] std::optional<std::string> commit_of(std::string_view revision) const;
  [[nodiscard]] std::optional<Listing> listing(std::string_view commit) const;
  [[nodiscard]] bool holds(std::string_view commit, const File& file) const;

  // The files that a snapshot happens to have, with no hashes.
  [[nodiscard]] Listing scan(std::string_view commit) const;

  Status set_commit(std::string_view revision, std::string_view commit) const;
  Status set_listing(std::string_view commit, const Listing& listing) const;
  Status link(std::string_view commit, const File& file) const;

  // huggingface_hub may make a blob a link into a store that all repositories share. This makes it
  // a file in blobs/ again, by a hard link where it can.
  Status unshare(const File& file) const;

 private:
  [[nodiscard]] std::filesystem::path tree(std::string_view commit) const;
  Status write(const std::filesystem::path& path, std::string_view content) const;

  std::filesystem::path folder_;
};

}  // namespace weir::hub
