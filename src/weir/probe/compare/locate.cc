#include "weir/probe/compare/locate.h"

#include <algorithm>
#include <set>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/probe/compare/execution.h"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

constexpr int kLevels = 4;  // atb_dump_data/data/PROCESS/EXECUTION

std::optional<std::int64_t> number_of(const fs::path& execution) {
  return parse_number<std::int64_t>(execution.filename().string());
}

void search(const fs::path& folder, int levels, std::vector<fs::path>& found) {
  std::error_code error;
  const bool placed_as_one =
      number_of(folder) && folder.parent_path().parent_path().string().ends_with("_dump_data/data");
  if (placed_as_one || fs::exists(folder / kOperatorsFile, error) ||
      fs::exists(folder / kStatisticsFile, error)) {
    found.push_back(folder);
  } else if (levels > 0) {
    for (const fs::path& entry : entries_of(folder)) search(entry, levels - 1, found);
  }
}

}  // namespace

Result<std::vector<fs::path>> find_executions(const fs::path& dump,
                                              std::optional<std::int64_t> chosen) {
  std::vector<fs::path> found;
  search((dump / "").parent_path(), kLevels, found);
  if (found.empty()) {
    return fail(Code::not_found, "{} holds no finished execution of a dump", dump.string());
  }
  std::set<std::string> processes;
  for (const fs::path& execution : found) processes.insert(execution.parent_path());
  if (processes.size() > 1) {
    return invalid("{} holds {} runs; name one of {}", dump.string(), processes.size(),
                   comma_list(processes, std::identity()));
  }
  std::ranges::stable_sort(found, {}, number_of);
  if (!chosen) return found;
  const auto execution = std::ranges::find(found, chosen, number_of);
  if (execution != found.end()) return std::vector{*execution};
  return fail(Code::not_found, "{} has no execution {}; it has {}", dump.string(), *chosen,
              quote(comma_list(found, [](const fs::path& each) { return each.filename(); })));
}

}  // namespace weir::compare
