#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "weir/repository/call_router.h"
#include "weir/repository/catalog.h"
#include "weir/repository/demand.h"
#include "weir/repository/swapper.h"

namespace weir {

// Decides when models are loaded and unloaded: at the start, when asked, on demand, or as their
// files change. Thread-safe: changes block, and are made one at a time, but reading the registry
// never waits for one.
class Repository {
 public:
  // What its folder tells of a model that may not be loaded.
  struct Offered {
    bool task = false;  // It may take text or images.
    bool paddle = false;
  };

  // As for Loader.
  Repository(Settings defaults, const std::filesystem::path& home, const Hosting& hosting = {});
  ~Repository() {
    close(Clock::now());
    loader_.finish_unloading();  // A script that has been let go may still make calls.
  }

  // Finds `models` and claims their names, so that requests are told that they are loading. Gives
  // those to load, with the ensembles last.
  Result<std::vector<Source>> announce(std::span<const std::string> models,
                                       const LocateOptions& options, const Aliases& aliases = {});

  // The first load of a model, and of an ensemble's steps. The outcome is the caller's to log.
  Status load(const Source& source, const std::stop_token& stop);

  // Loads whatever has changed of a model and its steps. A failure leaves what served before.
  Status reload(const std::string& name, const std::stop_token& stop);

  // The model stays unloaded, whatever happens to its files, until it is loaded by name.
  void unload(const std::string& name, bool with_steps);

  // Follows the changes on disk that the last poll saw too, and which are thus likely complete.
  void poll(const std::stop_token& stop);

  void configure_probes(const ProbeSettings& settings) { swapper_.configure_probes(settings); }

  [[nodiscard]] const Registry& registry() const { return registry_; }
  [[nodiscard]] std::vector<IndexEntry> index() const;

  // Null unless models load on demand. Then each request must hold a pin from it.
  [[nodiscard]] Demand* demand() { return on_demand_ ? &demand_ : nullptr; }
  [[nodiscard]] std::map<std::string, Offered> offered() const;

  // Gives requests in flight until `deadline`. Blocks.
  void close(Time deadline);

 private:
  struct Record {
    Source source;
    std::optional<Stamp> tried;    // The files as they were at the last load.
    std::optional<Stamp> sighted;  // And at the last poll.
    bool unloaded = false;
    bool configured = false;  // What loaded last had a config that said something.
  };

  // `settled` are the models that need no loading, and gains those that are loaded.
  Status load_with_steps(const Source& source, std::set<std::string>& settled,
                         const std::stop_token& stop);
  Status refresh(const Source& source, const Result<Survey>& found, const std::stop_token& stop);
  Status add_aliases(const Aliases& aliases, bool models_may_come);
  void log_change(const std::string& name, const Status& outcome) const;

  static std::unexpected<Error> not_in_catalog(std::string_view name);

  // In on_demand.cc.
  void offer(const Source& source);
  void meet_demand(const std::stop_token& stop);
  Status load_wanted(const std::string& name, const std::stop_token& stop);
  Status serve_making_room(const Source& source, const Result<Survey>& found,
                           const std::stop_token& stop);
  bool evict_one(const Demand::Names& spared, Time deadline, const std::stop_token& stop);
  bool free_memory_for(const std::string& name);
  void tell_demand();

  const bool on_demand_;
  Demand demand_;
  std::timed_mutex changing_;
  Loader loader_;
  Catalog catalog_;
  Registry registry_;
  CallRouter calls_{registry_, demand()};
  Swapper swapper_{loader_, registry_};

  std::map<std::string, Record, std::less<>> records_;
  bool only_when_asked_ = false;
  Demand::Names spared_;  // What the load in progress needs.

  mutable std::mutex offered_mutex_;
  std::map<std::string, Offered> offered_;
  std::jthread demand_thread_;
};

}  // namespace weir
