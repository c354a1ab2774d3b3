// What a repository does only with Hosting::on_demand.

#include <algorithm>
#include <ranges>

#include "weir/base/cpu.h"
#include "weir/base/file.h"
#include "weir/base/log.h"
#include "weir/base/memory/budget.h"
#include "weir/base/text.h"
#include "weir/repository/listing.h"
#include "weir/repository/model_files.h"
#include "weir/repository/repository.h"
#include "weir/repository/tasks.h"
#include "weir/tasks/sequence/sequences.h"

namespace weir {
namespace {

// How long a load waits for a busy model to finish its requests.
constexpr Duration kEvictionPatience = std::chrono::seconds(30);

// At its peak, a runtime holds the file as read, its tensors, and some of those packed.
std::size_t peak_of_loading(const Source& source) {
  const std::size_t bytes = total_size(runtime_files(source));
  if (bytes > memory::limit()) return 0;  // No eviction would help.
  return source.backend == kEncoderBackend ? bytes + (bytes / 4) : (2 * bytes) + (bytes / 2);
}

}  // namespace

void Repository::offer(const Source& source) {
  registry_.set_aside(source.id.name);
  const Offered offered{may_have_task(source),
                        find_file(source.folders, "serving_server_conf.prototxt").has_value()};
  const std::scoped_lock lock(offered_mutex_);
  offered_[source.id.name] = offered;
}

std::map<std::string, Repository::Offered> Repository::offered() const {
  const std::scoped_lock lock(offered_mutex_);
  return offered_;
}

void Repository::meet_demand(const std::stop_token& stop) {
  name_this_thread("weir-demand");
  for (std::uint64_t refusals = memory::refusals(); !stop.stop_requested();) {
    if (const auto name = demand_.next_wanted(std::chrono::milliseconds(100), stop)) {
      const std::scoped_lock lock(changing_);
      demand_.settle(*name, catch_bad_alloc([&] { return load_wanted(*name, stop); }));
    } else if (memory::refusals() != refusals) {
      // A request can't wait for this, but its retry will find the room.
      const std::scoped_lock lock(changing_);
      evict_one({}, Clock::now(), stop);
    }
    refusals = memory::refusals();
  }
}

Status Repository::load_wanted(const std::string& name, const std::stop_token& stop) {
  std::set<std::string> settled;
  for (const auto& [model, record] : records_) {
    if (record.unloaded || registry_.find(model)) settled.insert(model);
  }
  if (settled.contains(name)) return registry_.find(name).transform([](const Served&) {});
  const Catalog::Sources sources = catalog_.scan();
  if (!sources.contains(name)) return not_in_catalog(name);
  const Time start = Clock::now();
  spared_.clear();
  if (const Status loaded = load_with_steps(sources.at(name), settled, stop); !loaded) {
    log::error("{}", loaded.error().message);
    return loaded;
  }
  WEIR_LET(const Served served, registry_.find(name));
  log::info("model {} loaded on demand in {:.1f} s; {}", quote(name),
            to_seconds(Clock::now() - start), served.handle->report().summary());
  return {};
}

Status Repository::serve_making_room(const Source& source, const Result<Survey>& found,
                                     const std::stop_token& stop) {
  if (!found || found->ensemble()) return swapper_.serve(source, found, stop);
  std::size_t peak = 0;
  for (const Survey::Version& version : found->versions) {
    const auto served = registry_.find(source.id.name, version.source.id.version);
    if (!served || served->stamp != version.stamp) peak += peak_of_loading(version.source);
  }
  spared_.insert(source.id.name);
  while (memory::available(memory::Use::weights) < peak && evict_one(spared_, Clock::now(), stop)) {
  }
  // That was a guess, so a busy model goes only if the load proves to need it.
  while (true) {
    const std::uint64_t refusals = memory::refusals();
    Status served = swapper_.serve(source, found, stop);
    if (served || memory::refusals() == refusals) return served;
    if (!evict_one(spared_, Clock::now() + kEvictionPatience, stop)) return served;
  }
}

bool Repository::evict_one(const Demand::Names& spared, Time deadline,
                           const std::stop_token& stop) {
  Demand::Names kept = spared;
  for (const Served& served : registry_.all()) {
    const OpenSequences* const sequences = served.handle->sequences();
    if (sequences != nullptr && sequences->any()) kept.insert(served.view->name);
  }
  const Demand::Names chosen = demand_.choose_eviction(kept, deadline, stop);
  for (const std::string& name : chosen) {
    log::info("model {} is evicted to make room", quote(name));
    swapper_.evict(name);
    records_.erase(name);
    registry_.count(name, &LoadCounts::evictions);
  }
  loader_.finish_unloading();
  return !chosen.empty();
}

bool Repository::free_memory_for(const std::string& name) {
  std::unique_lock lock(changing_, std::try_to_lock);
  // A load that has ended meanwhile has given some back. It may be waiting for this very model.
  if (!lock) return lock.try_lock_for(std::chrono::seconds(5));
  return evict_one({name}, Clock::now(), {});
}

void Repository::tell_demand() {
  if (!on_demand_) return;
  std::map<std::string, Demand::Names> loaded;
  for (const Served& served : registry_.newest()) {
    loaded[served.view->name] = swapper_.reached_from(served.view->name);
  }
  demand_.set_loaded(loaded);
}

}  // namespace weir
