#include "weir/bench/load/tuning.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "weir/base/text.h"
#include "weir/base/yaml.h"

namespace weir::loadgen {
namespace {

std::set<std::pair<int, int>> workers_and_threads(const Grid& grid, int cores) {
  std::set<std::pair<int, int>> pairs;
  const auto share = [cores](int among) { return std::max(1, cores / among); };
  for (const int workers : grid.workers) {
    if (grid.threads.empty()) pairs.emplace(workers, share(workers));
    for (const int threads : grid.threads) pairs.emplace(workers, threads);
  }
  if (!pairs.empty()) return pairs;
  for (const int threads : grid.threads) pairs.emplace(share(threads), threads);
  if (!pairs.empty()) return pairs;
  for (int workers = 1; workers < cores; workers *= 2) pairs.emplace(workers, share(workers));
  pairs.emplace(cores, 1);
  return pairs;
}

// As weir.yaml is read: in any case, and with dashes for underscores.
bool is_tuned(std::string_view key, const Tuning& tuning) {
  std::string plain = lower(key);
  std::ranges::replace(plain, '-', '_');
  return std::ranges::contains(tuning | std::views::keys, plain);
}

std::string edit_lines(std::string_view yaml, const Tuning& tuning) {
  const std::string_view ending = yaml.contains("\r\n") ? "\r\n" : "\n";
  std::string edited;
  for (const auto part : std::views::split(yaml, '\n')) {
    const std::string_view line(part);
    if (part.end() == yaml.end() && line.empty()) break;
    if (!is_tuned(line.substr(0, line.find_first_of(" :")), tuning)) edited.append(line) += '\n';
  }
  for (const auto& [key, value] : tuning) edited += std::format("{}: {}{}", key, value, ending);
  return edited;
}

YAML::Node edit_tree(const YAML::Node& original, const Tuning& tuning) {
  YAML::Node edited(YAML::NodeType::Map);
  for (const auto& entry : original) {
    if (!is_tuned(entry.first.Scalar(), tuning)) edited[entry.first] = entry.second;
  }
  for (const auto& [key, value] : tuning) edited[key] = value;
  return edited;
}

bool reads_as(const std::string& yaml, const std::string& dumped) try {
  const auto documents = load_documents(yaml);
  return documents.size() == 1 && YAML::Dump(documents.front()) == dumped;
} catch (const YAML::Exception&) {
  return false;
}

}  // namespace

std::string describe(const Tuning& tuning) {
  if (tuning.empty()) return "as it is";
  return comma_list(tuning,
                    [](const auto& set) { return std::format("{} {}", set.first, set.second); });
}

std::vector<Tuning> combinations(const Grid& grid, int cores) {
  std::vector<Tuning> tunings(1);
  for (const auto& [workers, threads] : workers_and_threads(grid, cores)) {
    for (const std::int64_t max_batch : grid.max_batch | std::ranges::to<std::set>()) {
      const Tuning tuning = {{"workers", workers}, {"threads", threads}, {"max_batch", max_batch}};
      if (grid.max_elements.empty()) tunings.push_back(tuning);
      for (const std::int64_t max_elements : grid.max_elements | std::ranges::to<std::set>()) {
        tunings.emplace_back(tuning).emplace_back("max_elements", max_elements);
      }
    }
  }
  return tunings;
}

Result<std::string> with_tuning(std::string yaml, const Tuning& tuning) try {
  if (tuning.empty()) return yaml;
  if (!yaml.contains('\n')) std::ranges::replace(yaml, '\r', '\n');
  const std::string wanted = YAML::Dump(edit_tree(YAML::Load(yaml), tuning));
  std::string edited = edit_lines(yaml, tuning);
  return reads_as(edited, wanted) ? edited : wanted + '\n';
} catch (const YAML::Exception& failure) {
  return invalid("not valid YAML: {} (line {})", failure.msg, failure.mark.line + 1);
}

}  // namespace weir::loadgen
