#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "weir/repository/loader.h"
#include "weir/repository/registry.h"

namespace weir {

// Changes what is in a registry without failing a request. A model's versions are swapped all at
// once, and only when all have loaded. An ensemble holds the versions of its steps, and is made
// anew when they change. Changes block, and the caller must make them one at a time.
class Swapper {
 public:
  Swapper(Loader& loader, Registry& registry) : loader_(&loader), registry_(&registry) {}

  // Serves what a survey of `source` has found, and keeps the versions that have not changed. A
  // failure leaves what served before.
  Status serve(const Source& source, const Result<Survey>& found, const std::stop_token& stop);

  // The ensembles that use the model go too, and come back with it. `why` follows its name.
  void take_down(const std::string& name, std::string_view why);

  // Takes the model alone down, and keeps its probe's settings for when it is back.
  void evict(const std::string& name);

  // None unless it is an ensemble.
  [[nodiscard]] std::vector<EnsembleStep> steps_of(const std::string& name) const;

  // The steps of those too, by the ensembles' configs, whether or not they serve.
  [[nodiscard]] std::set<std::string> reached_from(const std::string& name) const;

  // For all models, those yet to be loaded included. May be called at any time.
  void configure_probes(const ProbeSettings& settings);

 private:
  Status replace(const Survey& found, const std::stop_token& stop);
  Result<Served> open(const Survey& found, const Survey::Version& version,
                      const std::stop_token& stop);
  void publish(const std::string& name, std::vector<Served> versions);
  void relink_users_of(const std::string& name);
  std::unexpected<Error> complain(const std::string& name, const std::filesystem::path& from,
                                  const Error& error);

  Loader* loader_;
  Registry* registry_;
  std::map<std::string, Survey, std::less<>> ensembles_;  // Served, or waiting for a step.
  std::map<std::string, Stamp> evicted_;  // Of its newest version, as that was served.

  std::mutex probe_mutex_;
  std::optional<ProbeSettings> probe_;
  std::map<std::string, ProbeSettings> evicted_probes_;
};

}  // namespace weir
