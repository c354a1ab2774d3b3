#include "weir/repository/catalog.h"

#include <algorithm>

namespace weir {

Result<std::vector<Source>> Catalog::add(const std::string& model, const LocateOptions& options) {
  WEIR_LET(std::vector<Source> found, locate(model, options));
  const std::scoped_lock lock(mutex_);
  if (found.size() == 1 && !found.front().id.repository.empty()) {
    downloaded_.emplace(found.front().id.name, found.front());
  } else {
    // Absolute, since a Python process may change its working folder.
    std::error_code unknown;
    roots_.push_back({std::filesystem::absolute(model, unknown), options.model_file});
  }
  return found;
}

std::vector<Catalog::Root> Catalog::roots() const {
  const std::scoped_lock lock(mutex_);
  return roots_;
}

Catalog::Sources Catalog::scan() const {
  std::unique_lock lock(mutex_);
  Sources all = downloaded_;
  lock.unlock();
  for (const Root& root : roots()) {
    for (const Source& source : discover(root.path, root.model_file).value_or({})) {
      all.emplace(source.id.name, source);
    }
  }
  return all;
}

bool Catalog::deleted(const Source& source) const {
  std::error_code error;
  const auto location = std::filesystem::absolute(source.location, error);
  if (std::filesystem::exists(location, error) || error) return false;
  return std::ranges::any_of(roots(), [&](const Root& root) {
    return std::filesystem::equivalent(root.path, location.parent_path(), error);
  });
}

}  // namespace weir
