#include "weir/bench/results/run_file.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <ranges>
#include <system_error>

#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/bench/results/report.h"

namespace weir::results {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kResultFile = "result.json";
constexpr std::size_t kMaxResultBytes = 16 << 20;
constexpr int kMaxListDepth = 4;

// Letters and digits, with one dash for each stretch of anything else.
std::string slug(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string name;
  for (const char c : lower(text.substr(0, kLongest))) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += c;
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

void collect_runs(const fs::path& folder, int depth, std::vector<fs::path>& found) {
  std::error_code error;
  if (fs::is_regular_file(folder / kResultFile, error)) {
    found.push_back(folder);
    return;
  }
  if (depth == kMaxListDepth) return;
  for (const fs::directory_entry& entry : entries_of(folder)) {
    if (fs::is_directory(entry.symlink_status(error))) collect_runs(entry, depth + 1, found);
  }
}

}  // namespace

Result<fs::path> make_folder(const fs::path& parent, const Run& run) {
  std::string start = run.started;
  std::erase_if(start, [](char c) { return c == '-' || c == ':' || c == 'Z'; });
  std::ranges::replace(start, 'T', ' ');
  const std::string name = slug(start + ' ' + run.name);
  std::error_code error;
  fs::create_directories(parent, error);
  for (int attempt = 1; !error; ++attempt) {
    fs::path folder = parent / (attempt == 1 ? name : std::format("{}-{}", name, attempt));
    if (fs::create_directory(folder, error)) return folder;
  }
  return invalid("can't make a folder for results in {}: {}", parent.string(), error.message());
}

Status write_whole(const fs::path& file, std::string_view content) {
  const fs::path draft = std::format("{}.{}.partial", file.string(), getpid());
  std::ofstream out(draft, std::ios::binary);
  out << content;
  out.close();
  std::error_code error(out ? 0 : errno, std::generic_category());
  if (out) fs::rename(draft, file, error);
  if (out && !error) return {};
  std::error_code ignored;
  fs::remove(draft, ignored);
  return invalid("can't write {}: {}", file.string(), error.message());
}

Status save(const Run& run, const fs::path& folder) {
  WEIR_TRY(write_whole(folder / kResultFile, to_json(run)));
  return save_page({run}, folder / "report.html");
}

Status save_page(const std::vector<Run>& runs, const fs::path& file) {
  return write_whole(file, as_page(runs));
}

Result<Run> load(const fs::path& path) {
  std::error_code error;
  fs::path file = path;
  if (fs::is_directory(path, error)) {
    const std::vector<fs::path> runs = list(path);
    if (runs.size() > 1) return invalid("{} holds {} runs; name one", path.string(), runs.size());
    file = (runs.empty() ? path : runs.front()) / kResultFile;
  }
  WEIR_LET(const std::string text, read_text(file, kMaxResultBytes));
  return from_json(text).transform_error(
      [&](const Error& failure) { return failure.within(file.string()); });
}

std::vector<fs::path> list(const fs::path& folder) {
  std::vector<fs::path> found;
  collect_runs(folder, 0, found);
  std::ranges::sort(found);
  return found;
}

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
