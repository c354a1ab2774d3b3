#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/background_lane.h"
#include "weir/model/model.h"
#include "weir/repository/discover.h"

namespace weir {

// The models of a server, by name. Thread-safe.
class Repository {
 public:
  // Pins one version of a model. After an unload it stays valid, and refuses requests.
  using Handle = std::shared_ptr<Model>;

  // `defaults` apply to every model, under its own weir.yaml. `home` is as for plugin_folders().
  Repository(Settings defaults, const std::filesystem::path& home);
  ~Repository() { unload_all(Clock::now()); }

  // Claims the name, so that requests for it are told that it is loading.
  Status announce(const Source& source);

  // Blocks. The outcome is also what find() gives from then on.
  Result<Handle> load(const Source& source, const std::stop_token& stop);

  [[nodiscard]] Result<Handle> find(std::string_view name,
                                    std::optional<std::int64_t> version) const;
  [[nodiscard]] std::vector<Handle> loaded() const;

  // Gives requests in flight until `deadline`. Blocks.
  void unload_all(Time deadline);

 private:
  [[nodiscard]] Result<Handle> open(const Source& source, const std::stop_token& stop);

  const Settings defaults_;
  const std::vector<std::filesystem::path> plugin_folders_;
  BackgroundLane audits_;  // One for all models, so that their share of the CPU does not add up.
  mutable std::shared_mutex mutex_;
  std::map<std::string, Result<Handle>, std::less<>> models_;
};

}  // namespace weir
