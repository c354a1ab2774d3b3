#pragma once

#include <filesystem>
#include <span>
#include <stop_token>
#include <vector>

#include "weir/base/background_lane.h"
#include "weir/model/servable.h"
#include "weir/repository/leases.h"
#include "weir/repository/survey.h"

namespace weir {

// Makes files into something that serves: loaded, checked and warmed. It must outlive what it
// makes.
class Loader {
 public:
  // `defaults` apply to every model, under its own files. `home` is as for plugin_folders().
  Loader(Settings defaults, const std::filesystem::path& home);

  // Blocks. `config` may be null.
  Result<ServableHandle> load_model(const Source& source, const triton::Config* config,
                                    const std::stop_token& stop);

  // A hub::CheckpointJudge.
  [[nodiscard]] Status judge_checkpoint(const std::filesystem::path& weights,
                                        bool needs_text) const;

  // As make_ensemble().
  Result<ServableHandle> load_ensemble(const Source& source, const triton::Config& config,
                                       std::span<const ServableHandle> steps,
                                       const Servable* before);

  // Stops all that it has made, giving requests in flight until `deadline`. Blocks.
  void close(Time deadline) { leases_.recall(deadline); }

 private:
  [[nodiscard]] Result<Settings> settings_for(const Source& source,
                                              const triton::Config* config) const;
  [[nodiscard]] Result<Plugin> open_plugin(const std::string& backend) const;

  const Settings defaults_;
  const std::filesystem::path home_;
  const std::vector<std::filesystem::path> plugin_folders_;
  BackgroundLane audits_;  // One for all models, so that their share of the CPU does not add up.
  Leases leases_;
};

}  // namespace weir
