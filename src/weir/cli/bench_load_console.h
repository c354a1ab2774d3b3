#pragma once

#include <filesystem>
#include <string_view>

#include "weir/bench/load/session.h"
#include "weir/bench/results/run.h"
#include "weir/cli/command.h"

namespace weir::cli {

// What the user sees of a load: progress on standard error, then the result. Making one prepares
// the process: SIGINT and SIGTERM then cancel the load, through the observer.
class LoadConsole {
 public:
  LoadConsole();
  ~LoadConsole() { clear(); }

  // It lasts as long as this console.
  loadgen::Observer observer();

  // Saves and prints the result. `status` is how the load ended: any error but an interruption is
  // returned as it is, and takes the folder away if that is empty.
  Result<Exit> conclude(const Status& status, results::Run& record,
                        const std::filesystem::path& folder, bool json);

 private:
  Status show(std::string_view stage, const loadgen::Progress& progress);
  void clear();

  bool terminal_;
  bool line_open_ = false;
  Time start_ = Clock::now();
  Time shown_ = start_;
};

}  // namespace weir::cli
