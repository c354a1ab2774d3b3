#include "weir/repository/swapper.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/tasks/sequence/sequences.h"

namespace weir {
namespace {

// A client that names a version finds its sequence under that number, and one that names none under
// the newest.
void hand_over_sequences(std::span<const Served> before, std::span<const Served> after) {
  for (const Served& later : after) {
    OpenSequences* const sequences = later.handle->sequences();
    for (const Served& earlier : before) {
      const bool newest = &later == &after.back() && &earlier == &before.back();
      const bool same = earlier.view->version == later.handle->view().version;
      if (sequences != nullptr && (newest || same)) sequences->take_over_from(earlier.handle);
    }
  }
}

}  // namespace

Status Swapper::serve(const Source& source, const Result<Survey>& found,
                      const std::stop_token& stop) {
  const std::string& name = source.id.name;
  registry_->expect(name);
  if (!found) return complain(name, source.location, found.error());
  ensembles_.erase(name);
  if (found->ensemble()) ensembles_.emplace(name, *found);
  return replace(*found, stop);
}

Status Swapper::replace(const Survey& found, const std::stop_token& stop) {
  const Source& newest = found.versions.back().source;
  const std::string& name = newest.id.name;
  const std::vector<Served> before = registry_->versions(name);
  std::vector<Served> after;
  for (const Survey::Version& version : found.versions) {
    auto served = open(found, version, stop);
    if (!served) return complain(name, version.source.file, served.error());
    after.push_back(*std::move(served));
  }
  const bool changed = !std::ranges::equal(before, after, {}, &Served::handle, &Served::handle);
  // A file that was still being written may load, and yet be wrong.
  const bool has_served = !before.empty() || evicted_.contains(name);
  if (changed && has_served && !found.ensemble() && !is_current(found)) {
    return complain(name, newest.file, invalid("its files changed while it loaded").error());
  }
  if (changed && found.config) {
    for (const std::string& note : found.config->notes) log::info("{}", note);
  }
  if (const auto old = evicted_.extract(name); old && old.mapped() != after.back().stamp) {
    log::warning("model {} now serves its new files, since it was evicted", quote(name));
  }
  hand_over_sequences(before, after);
  publish(name, std::move(after));
  if (!changed) return {};
  registry_->count(name, &LoadCounts::loads);
  relink_users_of(name);
  return {};
}

Result<Served> Swapper::open(const Survey& found, const Survey::Version& version,
                             const std::stop_token& stop) {
  const Source& source = version.source;
  Served before = registry_->find(source.id.name, source.id.version).value_or({});
  if (!found.ensemble()) {
    if (before.handle && before.stamp == version.stamp) return before;
    auto config = found.config;
    WEIR_LET(ServableHandle model, loader_->load_model(source, config, stop));
    if (stop.stop_requested()) return fail(Code::cancelled, "loading was cancelled");
    return Served{std::move(model), version.stamp, std::move(config)};
  }
  std::vector<ServableHandle> steps;
  for (const EnsembleStep& step : found.config->steps) {
    const auto served = registry_->find(step.model, step.version);
    if (!served && reached_from(step.model).contains(source.id.name)) {
      return invalid("{}: step {} leads back to this ensemble", step.where, quote(step.model));
    }
    if (!served) {
      const bool alone = registry_->index().size() == 1;
      return invalid("{}: step {} is not being served: {}{}", step.where, quote(step.model),
                     served.error().message,
                     alone ? "; give the repository's folder, not the ensemble's own" : "");
    }
    steps.push_back(served->handle);
  }
  WEIR_LET(ServableHandle ensemble,
           loader_->load_ensemble(source, *found.config, steps, before.handle.get()));
  return Served{std::move(ensemble), version.stamp, found.config};
}

std::set<std::string> Swapper::reached_from(const std::string& name) const {
  std::set<std::string> reached;
  for (std::vector<std::string> left = {name}; !left.empty();) {
    const std::vector<EnsembleStep> steps = steps_of(left.back());
    left.pop_back();
    for (const EnsembleStep& step : steps) {
      if (reached.insert(step.model).second) left.push_back(step.model);
    }
  }
  return reached;
}

// A new version is probed as the one that it follows was.
void Swapper::publish(const std::string& name, std::vector<Served> versions) {
  const std::scoped_lock lock(probe_mutex_);
  for (const Served& served : versions) {
    const auto before = registry_->find(name, served.handle->view().version).or_else([&](auto&&) {
      return registry_->find(name);
    });
    Prober* const prober = served.handle->prober().value_or(nullptr);
    const Prober* const old = before ? before->handle->prober().value_or(nullptr) : nullptr;
    if (prober == nullptr || prober == old) continue;
    std::optional<ProbeSettings> settings = old != nullptr ? old->report().settings : probe_;
    if (evicted_probes_.contains(name)) settings = evicted_probes_.at(name);
    if (settings) prober->configure(*settings);
  }
  evicted_probes_.erase(name);
  registry_->put(name, std::move(versions));
}

// This ends, since no ensemble that leads back to itself ever loads.
void Swapper::relink_users_of(const std::string& name) {
  for (const auto& [user, found] : ensembles_) {
    if (!std::ranges::contains(found.config->steps, name, &EnsembleStep::model)) continue;
    const bool served = registry_->find(user).has_value();
    const Status outcome = replace(found, {});
    if (served && !outcome) log::error("{}; it keeps the steps it had", outcome.error().message);
    if (!served && outcome) log::info("model {} has all its steps, and serves", quote(user));
  }
}

void Swapper::take_down(const std::string& name, std::string_view why) {
  ensembles_.erase(name);
  const auto remove = [&](const std::string& model, const Error& error) {
    log::info("{}", error.message);
    registry_->take_down(model, error);
  };
  remove(name, {Code::unavailable, std::format("model {} {}", quote(name), why)});
  for (const Served& served : registry_->all()) {
    if (!served.handle->uses(name)) continue;
    const std::string& user = served.view->name;
    remove(user, {Code::unavailable,
                  std::format("model {} needs model {}, which {}", quote(user), quote(name), why)});
  }
}

void Swapper::evict(const std::string& name) {
  ensembles_.erase(name);
  const std::scoped_lock lock(probe_mutex_);
  const auto served = registry_->find(name);
  if (served) evicted_[name] = served->stamp;
  if (served && served->handle->prober()) {
    evicted_probes_[name] = (*served->handle->prober())->report().settings;
  }
  registry_->evict(name);
}

std::vector<EnsembleStep> Swapper::steps_of(const std::string& name) const {
  const auto found = ensembles_.find(name);
  return found == ensembles_.end() ? std::vector<EnsembleStep>() : found->second.config->steps;
}

void Swapper::configure_probes(const ProbeSettings& settings) {
  const std::scoped_lock lock(probe_mutex_);
  probe_ = settings;
  evicted_probes_.clear();
  for (const Served& served : registry_->all()) {
    if (const auto prober = served.handle->prober()) (*prober)->configure(settings);
  }
}

std::unexpected<Error> Swapper::complain(const std::string& name, const std::filesystem::path& from,
                                         const Error& error) {
  // A message that starts with the file's path and line need not be told it again.
  const bool placed = error.message.starts_with(from.string());
  auto failure = fail(Code::unavailable, "model {} failed to load{}: {}", quote(name),
                      placed ? "" : " from " + from.string(), error.message);
  registry_->complain(name, failure.error());
  return failure;
}

}  // namespace weir
