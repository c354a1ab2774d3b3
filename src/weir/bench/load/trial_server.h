#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

#include "weir/bench/load/session.h"
#include "weir/repository/discover.h"

namespace weir::loadgen {

// A `weir serve` of one model, on a free port of this machine. It ends with this object, and with
// the thread that started it, however that ends.
class TrialServer {
 public:
  // `folder` must not exist. It is made, and removed afterwards.
  explicit TrialServer(std::filesystem::path folder) : folder_(std::move(folder)) {}
  TrialServer(const TrialServer&) = delete;
  TrialServer& operator=(const TrialServer&) = delete;
  ~TrialServer();

  // Serves links to the model's files, with `settings` as its weir.yaml: flags would not do, since
  // the model's own weir.yaml overrides them. Blocks until it is ready. Call it once.
  Result<Target> start(const std::filesystem::path& program, const Source& model,
                       std::string_view settings, const Observer& observer);

 private:
  Result<Address> await_address(const Observer& observer);

  std::filesystem::path folder_;
  pid_t pid_ = -1;
};

}  // namespace weir::loadgen
