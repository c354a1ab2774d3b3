#include "weir/repository/repository.h"

#include <malloc.h>

#include <mutex>
#include <ranges>
#include <utility>

#include "weir/backend/plugin.h"
#include "weir/base/text.h"
#include "weir/repository/settings_file.h"

namespace weir {
namespace {

// Of one thread's time.
constexpr double kAuditShare = 0.01;

}  // namespace

Repository::Repository(Settings defaults, const std::filesystem::path& home)
    : defaults_(std::move(defaults)), plugin_folders_(plugin_folders(home)), audits_(kAuditShare) {}

Status Repository::announce(const Source& source) {
  const std::string& name = source.id.name;
  const std::scoped_lock lock(mutex_);
  if (models_.emplace(name, fail(Code::unavailable, "model {} is still loading", quote(name)))
          .second) {
    return {};
  }
  return invalid("two models are named {}; rename {}, or give its folder instead", quote(name),
                 source.file.string());
}

Result<Repository::Handle> Repository::open(const Source& source, const std::stop_token& stop) {
  Settings settings = defaults_;
  if (source.settings_file) {
    WEIR_LET(settings, read_settings(*source.settings_file, defaults_));
  }
  settings.text.folders = source.folders;
  WEIR_LET(const Plugin plugin, Plugin::open(source.backend, plugin_folders_));
  auto load_engine = [plugin, file = source.file](Parallelism parallelism) {
    return plugin.load(file, parallelism);
  };
  return Model::load(source.id, std::move(load_engine), settings, audits_, stop);
}

Result<Repository::Handle> Repository::load(const Source& source, const std::stop_token& stop) {
  auto model = open(source, stop).transform_error([&](const Error& error) {
    return Error{Code::unavailable,
                 std::format("model {} failed to load from {}: {}", quote(source.id.name),
                             source.file.string(), error.message)};
  });
  // Reading a model takes several times its size, which the allocator would otherwise keep.
  malloc_trim(0);
  const std::scoped_lock lock(mutex_);
  models_.insert_or_assign(source.id.name, model);
  return model;
}

Result<Repository::Handle> Repository::find(std::string_view name,
                                            std::optional<std::int64_t> version) const {
  const std::shared_lock lock(mutex_);
  const auto found = models_.find(name);
  if (found == models_.end()) {
    constexpr int kListed = 20;
    return fail(Code::not_found, "there is no model {}; the models {}: {}", quote(name),
                std::ssize(models_) > kListed ? "include" : "are",
                comma_list(models_ | std::views::keys | std::views::take(kListed), quote));
  }
  const Result<Handle>& model = found->second;
  if (model && version && *version != (*model)->facts().id.version) {
    return fail(Code::not_found, "model {} is served at version {}, not {}", quote(name),
                (*model)->facts().id.version, *version);
  }
  return model;
}

std::vector<Repository::Handle> Repository::loaded() const {
  const std::shared_lock lock(mutex_);
  std::vector<Handle> handles;
  for (const Result<Handle>& model : models_ | std::views::values) {
    if (model) handles.push_back(*model);
  }
  return handles;
}

void Repository::unload_all(Time deadline) {
  for (const Handle& model : loaded()) model->unload(deadline);
}

}  // namespace weir
