#pragma once

#include <filesystem>
#include <ios>
#include <map>
#include <string>
#include <utility>

#include "weir/bench/results/run.h"
#include "weir/bench/training/log_figures.h"

namespace weir::training {

// Follows the *.log files in a run's folder, and in folders directly in it, as they grow. The lines
// that Open MPI tags with a rank in mpirun.log are copied to that rank's own log.
class Logs {
 public:
  explicit Logs(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Reads some of what is new, and doesn't take long.
  void follow();

  // Reads all the rest, once nothing writes. A figure comes from the lowest rank that gives it.
  void finish(results::Run& run);

  [[nodiscard]] std::string latest() const;

 private:
  struct Log {
    std::streamoff offset = 0;
    std::string unfinished_line;
    LogFigures figures;
  };

  bool read_round();
  bool read_more(const std::filesystem::path& file, Log& log);
  void take_line(const std::filesystem::path& file, Log& log);

  std::filesystem::path folder_;
  // By length first, so that rank2 comes before rank10.
  std::map<std::pair<std::size_t, std::filesystem::path>, Log> logs_;
  std::map<unsigned, std::string> lines_by_rank_;
};

// The last few lines of a log that say anything.
std::vector<std::string> last_lines(const std::filesystem::path& log);

}  // namespace weir::training
