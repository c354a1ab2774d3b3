#include "weir/repository/repository.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_log.h"

namespace weir {
namespace {

// What a poll sights of a model that is not there.
constexpr Stamp kGone = 0;

}  // namespace

Repository::Repository(Settings defaults, const std::filesystem::path& home, const Hosting& hosting)
    : on_demand_(hosting.on_demand),
      demand_(defaults.max_queue),
      loader_(std::move(defaults), home, hosting,
              {std::bind_front(&Repository::free_memory_for, this),
               [this] { return evict_one(spared_, Clock::now(), {}); }},
              [this](ModelCall call, Completion done) {
                calls_.call(std::move(call), std::move(done));
              }) {
  if (on_demand_) demand_thread_ = std::jthread(std::bind_front(&Repository::meet_demand, this));
}

void Repository::close(Time deadline) {
  demand_thread_ = {};
  demand_.close();
  loader_.close(deadline);
}

std::unexpected<Error> Repository::not_in_catalog(std::string_view name) {
  return fail(Code::not_found, "there is no model {} in the repository", quote(name));
}

Result<std::vector<Source>> Repository::announce(std::span<const std::string> models,
                                                 const LocateOptions& options,
                                                 const Aliases& aliases) {
  const std::scoped_lock lock(changing_);
  std::vector<Source> sources;
  std::set<std::string> names;
  LocateOptions judged = options;
  judged.judge_checkpoint = std::bind_front(&Loader::judge_checkpoint, &loader_);
  for (const std::string& model : models) {
    WEIR_LET(const auto found, catalog_.add(model, judged));
    for (const Source& source : found) {
      const std::string& name = source.id.name;
      const bool now = options.only ? std::ranges::contains(*options.only, name) : !on_demand_;
      if ((now || on_demand_) && !names.insert(name).second) {
        return invalid("two models are named {}; rename {}, or give its folder instead",
                       quote(name), source.file.string());
      }
      if (on_demand_) offer(source);
      if (!now) {
        registry_.set_aside(name);
        continue;
      }
      registry_.expect(name);
      sources.push_back(source);
    }
  }
  only_when_asked_ = options.only || on_demand_;
  for (const std::string& name : options.only.value_or({})) {
    const auto name_of = [](const Source& source) { return source.id.name; };
    if (!std::ranges::contains(sources, name, name_of)) return not_in_catalog(name);
  }
  WEIR_TRY(add_aliases(aliases, options.allow_empty));
  std::ranges::stable_partition(sources, [](auto& each) { return each.file != each.config_file; });
  return sources;
}

Status Repository::add_aliases(const Aliases& aliases, bool models_may_come) {
  for (const auto& [name, model] : aliases) {
    if (models_may_come || registry_.knows(model) || registry_.knows(split_version(model).name)) {
      continue;
    }
    return invalid("the alias {} is for {}, but the models are: {}", quote(name), quote(model),
                   comma_list(registry_.names(), quote));
  }
  for (const auto& [name, model] : aliases) WEIR_TRY(registry_.add_alias(name, model));
  return {};
}

Status Repository::load(const Source& source, const std::stop_token& stop) {
  const std::scoped_lock lock(changing_);
  spared_.clear();
  auto settled = records_ | std::views::keys | std::ranges::to<std::set>();
  return load_with_steps(source, settled, stop);
}

Status Repository::reload(const std::string& name, const std::stop_token& stop) {
  const std::scoped_lock lock(changing_);
  const Catalog::Sources sources = catalog_.scan();
  if (!sources.contains(name)) return not_in_catalog(name);
  if (on_demand_) offer(sources.at(name));
  spared_.clear();
  std::set<std::string> settled;
  Status outcome = load_with_steps(sources.at(name), settled, stop);
  log_change(name, outcome);
  return outcome;
}

Status Repository::load_with_steps(const Source& source, std::set<std::string>& settled,
                                   const std::stop_token& stop) {
  settled.insert(source.id.name);
  const Result<Survey> found = survey(source);
  if (found && found->ensemble()) {
    const Catalog::Sources sources = catalog_.scan();
    for (const EnsembleStep& step : found->config->steps) {
      spared_.insert(step.model);
      spared_.merge(swapper_.reached_from(step.model));
      const auto model = sources.find(step.model);
      if (model == sources.end() || settled.contains(step.model)) continue;
      // A step whose reload fails may serve still. If not, the ensemble's own error will say so.
      std::ignore = load_with_steps(model->second, settled, stop);
    }
  }
  return refresh(source, found, stop);
}

Status Repository::refresh(const Source& source, const Result<Survey>& found,
                           const std::stop_token& stop) {
  Record& record = records_[source.id.name];
  record = {.source = source, .tried = stamp_of(found), .configured = record.configured};
  const bool reload = registry_.find(source.id.name).has_value();
  const Status served =
      on_demand_ ? serve_making_room(source, found, stop) : swapper_.serve(source, found, stop);
  tell_demand();
  if (!served && reload) registry_.count(source.id.name, &LoadCounts::failed_reloads);
  WEIR_TRY(served);
  record.configured = found->configured();
  return {};
}

void Repository::log_change(const std::string& name, const Status& outcome) const {
  const auto served = registry_.find(name);
  if (!served) return log::error("{}", served.error().message);
  const std::string versions = comma_list(
      served->view->versions, [](std::int64_t version) { return std::to_string(version); });
  if (!outcome) return log::error("{}; version {} goes on", outcome.error().message, versions);
  const ModelReport report = served->handle->report();
  log::info("model {} now serves version {}; {}", quote(name), versions, report.summary());
  log_text(name, report.text);
  log_images(name, report.images);
}

void Repository::unload(const std::string& name, bool with_steps) {
  const std::scoped_lock lock(changing_);
  if (on_demand_ && registry_.awaits_load(name)) records_[name];
  std::vector<std::string> names = {name};
  while (!names.empty()) {
    const auto found = records_.find(names.back());
    names.pop_back();
    if (found == records_.end() || std::exchange(found->second.unloaded, true)) continue;
    for (const EnsembleStep& step : swapper_.steps_of(found->first)) {
      if (with_steps) names.push_back(step.model);
    }
    swapper_.take_down(found->first, "has been unloaded");
  }
  tell_demand();
}

void Repository::poll(const std::stop_token& stop) {
  const std::scoped_lock lock(changing_);
  const Catalog::Sources sources = catalog_.scan();
  spared_.clear();
  for (const auto& [name, source] : sources) {
    if (on_demand_ && !registry_.knows(name)) offer(source);
    if (only_when_asked_ && !records_.contains(name)) continue;
    Record& record = records_[name];
    if (record.unloaded || stop.stop_requested()) continue;
    Result<Survey> found = survey(source);
    // So a stalled copy leaves it, and serving that would drop labels and show hidden outputs.
    if (found && !found->configured() && record.configured && registry_.find(name)) {
      found = invalid("its config.pbtxt is empty or gone; if that is meant, load it by the API");
    }
    const Stamp stamp = stamp_of(found);
    const bool settled = std::exchange(record.sighted, stamp) == stamp;
    if (settled && record.tried != stamp) log_change(name, refresh(source, found, stop));
  }
  for (auto& [name, record] : records_) {
    if (sources.contains(name) || !record.tried || !catalog_.deleted(record.source)) continue;
    // Once is no deletion: a folder that is replaced by renaming is gone for a moment.
    if (std::exchange(record.sighted, kGone) != kGone) continue;
    record.tried.reset();
    swapper_.take_down(name, "has been deleted");
    tell_demand();
  }
}

std::vector<IndexEntry> Repository::index() const {
  std::vector<IndexEntry> entries = registry_.index();
  for (const auto& [name, source] : catalog_.scan()) {
    if (std::ranges::contains(entries, name, &IndexEntry::name)) continue;
    const bool offered = on_demand_ && registry_.knows(name);
    entries.push_back(
        {.name = name, .reason = offered ? "it loads on demand" : "it has not been loaded"});
  }
  std::ranges::stable_sort(entries, {}, &IndexEntry::name);
  return entries;
}

}  // namespace weir
