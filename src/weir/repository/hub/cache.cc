#include "weir/repository/hub/cache.h"

#include <random>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/repository/hub/disk.h"
#include "weir/repository/hub/reference.h"

namespace weir::hub {
namespace {

namespace fs = std::filesystem;

// A name to make something under before it moves into place. Whatever is left there is deleted or,
// after a crash, is what huggingface_hub knows for litter.
struct Draft {
  fs::path path;

  explicit Draft(const fs::path& folder)
      : path(folder / "blobs" / std::format("{:08x}.incomplete", std::random_device()())) {}
  ~Draft() { discard(path); }
};

}  // namespace

Cache::Cache(const fs::path& root, std::string_view repository) {
  const std::size_t slash = repository.find('/');
  folder_ = root / std::format("models--{}--{}", repository.substr(0, slash),
                               repository.substr(slash + 1));
}

fs::path Cache::snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }

fs::path Cache::blob(const File& file) const { return folder_ / "blobs" / file.hash(); }

fs::path Cache::lock(const File& file) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (file.hash() + ".lock");
}

fs::path Cache::tree(std::string_view commit) const {
  return folder_ / "trees" / std::format("{}.json", commit);
}

std::optional<std::string> Cache::commit_of(std::string_view revision) const {
  if (is_sha1(revision)) return std::string(revision);
  std::string commit(trim(read_file(folder_ / "refs" / revision, 64).value_or("")));
  if (!is_sha1(commit)) return std::nullopt;
  return commit;
}

std::optional<Listing> Cache::listing(std::string_view commit) const {
  return parse_stored(read_file(tree(commit), kMaxListingBytes).value_or(""));
}

bool Cache::holds(std::string_view commit, const File& file) const {
  return size_of(snapshot(commit) / file.path) == file.size;
}

Listing Cache::scan(std::string_view commit) const {
  const fs::path top = snapshot(commit);
  Listing found;
  std::error_code error;
  for (fs::recursive_directory_iterator at(top, error), end; !error && at != end;
       at.increment(error)) {
    if (const auto size = size_of(*at)) {
      found.push_back({at->path().lexically_relative(top).string(), *size});
    }
  }
  return found;
}

Status Cache::set_commit(std::string_view revision, std::string_view commit) const {
  if (commit_of(revision) == commit) return {};
  return write(folder_ / "refs" / revision, commit);
}

Status Cache::set_listing(std::string_view commit, const Listing& listing) const {
  // huggingface_hub takes a repository with no snapshots/ for a damaged one.
  WEIR_TRY(make_folder(folder_ / "snapshots"));
  return write(tree(commit), format_stored(listing));
}

Status Cache::link(std::string_view commit, const File& file) const {
  const fs::path path = snapshot(commit) / file.path;
  const Draft draft(folder_);
  std::error_code error;
  fs::create_symlink(blob(file).lexically_relative(path.parent_path()), draft.path, error);
  WEIR_TRY(wrote(path, error));
  return move_into_place(draft.path, path);
}

Status Cache::unshare(const File& file) const {
  std::error_code error;
  if (!fs::is_symlink(blob(file), error)) return {};
  const fs::path shared = fs::canonical(blob(file), error);
  const Draft draft(folder_);
  fs::create_hard_link(shared, draft.path, error);
  if (error) fs::copy_file(shared, draft.path, error);
  WEIR_TRY(wrote(blob(file), error));
  return move_into_place(draft.path, blob(file));
}

Status Cache::write(const fs::path& path, std::string_view content) const {
  const Draft draft(folder_);
  WEIR_LET(const OpenFile file, OpenFile::open(draft.path));
  WEIR_TRY(file.write(0, content));
  WEIR_TRY(file.sync());
  return move_into_place(draft.path, path);
}

}  // namespace weir::hub
