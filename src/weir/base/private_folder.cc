#include "weir/base/private_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>
#include <mutex>

#include "weir/base/descriptor.h"
#include "weir/base/file.h"

namespace weir {
namespace {

constexpr std::string_view kScratchPrefix = "weir-scratch-";

void remove_tree(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

// The lock tells other processes that the folder is in use, and systemd's cleaner too.
Descriptor lock_folder(const std::filesystem::path& folder, int how) {
  Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return opened && flock(opened.get(), how) == 0 ? std::move(opened) : Descriptor();
}

// All of one process's folders lie in one, so that they take one descriptor.
struct ScratchRoot {
  std::filesystem::path path;
  Descriptor lock;
  pid_t owner = getpid();
  std::size_t made = 0;

  ~ScratchRoot() {
    if (owner == getpid()) remove_tree(path);
  }
};

std::filesystem::path scratch_parent() {
  const char* const named = std::getenv("TMPDIR");
  std::error_code no_working_folder;
  return std::filesystem::absolute(named != nullptr && *named != 0 ? named : "/var/tmp",
                                   no_working_folder);
}

Result<std::shared_ptr<ScratchRoot>> make_scratch_root() {
  PrivateFolder::remove_leftovers();
  const std::filesystem::path parent = scratch_parent();
  // Another process may take it for a leftover in the moment before it is locked.
  for (int tries = 0; tries < 3; ++tries) {
    std::string name = parent / (std::string(kScratchPrefix) + "XXXXXX");
    if (mkdtemp(name.data()) == nullptr) break;
    auto root = std::make_shared<ScratchRoot>(name, lock_folder(name, LOCK_EX));
    if (root->lock && access(name.c_str(), F_OK) == 0) return root;
  }
  return fail(Code::exhausted, "can't make a folder in {}: {}", parent.string(), system_reason());
}

}  // namespace

void PrivateFolder::remove_leftovers() {
  for (const auto& entry : entries_of(scratch_parent())) {
    if (!entry.path().filename().native().starts_with(kScratchPrefix)) continue;
    if (const Descriptor unused = lock_folder(entry, LOCK_EX | LOCK_NB)) remove_tree(entry);
  }
}

Result<PrivateFolder> PrivateFolder::make() {
  static std::mutex mutex;
  static auto& shared = *new std::weak_ptr<ScratchRoot>();  // Threads may outlive main().
  const std::scoped_lock lock(mutex);
  auto root = shared.lock();
  if (!root || root->owner != getpid() || access(root->path.c_str(), F_OK) != 0) {
    WEIR_LET(root, make_scratch_root());
    shared = root;
  }
  const std::filesystem::path path = root->path / std::to_string(++root->made);
  if (std::error_code error; !std::filesystem::create_directory(path, error)) {
    return fail(Code::exhausted, "can't make {}: {}", path.string(), error.message());
  }
  return PrivateFolder({new std::filesystem::path(path), [root](std::filesystem::path* own) {
                          if (root->owner == getpid()) remove_tree(*own);
                          delete own;
                        }});
}

}  // namespace weir
