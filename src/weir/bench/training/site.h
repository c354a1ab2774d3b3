#pragma once

#include <filesystem>
#include <string>

#include "weir/base/error.h"
#include "weir/bench/training/job.h"
#include "weir/bench/training/plan.h"

namespace weir::training {

// Looks at this machine, and starts no program. The site's folder is `results` until the run has
// its own. Without an `engine`, it takes the first of docker and podman that is installed.
Result<Site> survey(const TrainingJob& job, const std::filesystem::path& results,
                    const std::string& engine);

// Tries the container engine and each host of a cluster, for at most 30 seconds each. Unless
// `engine` names one, podman takes the place of a docker that doesn't answer.
Status try_out(const TrainingJob& job, Site& site, const std::string& engine);

}  // namespace weir::training
