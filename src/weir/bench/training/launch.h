#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/bench/results/run.h"
#include "weir/bench/training/job.h"

namespace weir::training {

struct Options {
  std::filesystem::path results;  // Where the run's folder is made.
  std::string engine;             // docker or podman; empty for whichever works.
  std::optional<Duration> timeout;
  // Called a few times a second with the time so far, and the latest figures in words.
  std::function<void(Duration, const std::string&)> progress;
};

struct Finished {
  results::Run run;
  std::filesystem::path folder;
  int signal = 0;  // The one that interrupted it.
};

// Runs the job, saves its result, and leaves no process behind. A job that starts and then fails is
// a value; an error means that it could not start, or that its result could not be saved.
Result<Finished> run_job(const TrainingJob& job, const Options& options);

// What run_job would start. This starts and writes nothing.
Result<std::string> rehearse(const TrainingJob& job, const Options& options);

}  // namespace weir::training
