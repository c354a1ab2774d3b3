#include <algorithm>
#include <ranges>

#include "weir/base/json.h"
#include "weir/bench/results/run_file.h"

namespace weir::results {

std::string latest_json() {
  const std::filesystem::path folder = kDefaultFolder;
  constexpr std::size_t kMaxRuns = 200;
  auto paths = list(folder);
  const std::size_t total = paths.size();
  std::ranges::stable_sort(paths, std::greater(), [](const std::filesystem::path& path) {
    std::error_code unknown;
    return std::filesystem::last_write_time(path, unknown);
  });
  Json runs = Json::array();
  Json problems = Json::array();
  for (const auto& path : paths | std::views::take(kMaxRuns)) {
    const auto run = load(path);
    if (!run) {
      problems.push_back(run.error().message);
      continue;
    }
    runs.push_back(Json::parse(to_json(*run)));
    runs.back()["folder"] = path.lexically_relative(folder).string();
  }
  return dump(
      {{"folder", folder.string()}, {"total", total}, {"runs", runs}, {"problems", problems}});
}

}  // namespace weir::results
