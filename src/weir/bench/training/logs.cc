#include "weir/bench/training/logs.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <fstream>
#include <optional>
#include <ranges>

#include "weir/base/text.h"

namespace weir::training {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxLineBytes = 64 << 10;
constexpr std::size_t kBytesAtOnce = 256 << 10;

std::string read_part(const fs::path& file, std::streamoff offset, std::size_t most) {
  std::string part(most, '\0');
  std::ifstream in(file, std::ios::binary);
  in.seekg(offset).read(part.data(), static_cast<std::streamsize>(most));
  part.resize(static_cast<std::size_t>(in.gcount()));
  return part;
}

// "[JOB,RANK]<stdout>: ", which leads each piece of a rank's output, even in the middle of a line.
struct RankTag {
  unsigned rank;
  std::size_t begin;
  std::size_t end;
};

std::optional<RankTag> first_tag(std::string_view text) {
  constexpr std::size_t kTailBytes = std::string_view("]<stdout>:").size();
  const std::size_t tail = std::min(text.find("]<stdout>:"), text.find("]<stderr>:"));
  const std::size_t comma = text.rfind(',', tail);
  const std::size_t begin = text.rfind('[', comma);
  if (std::max({tail, comma, begin}) == std::string_view::npos) return std::nullopt;
  const auto rank = parse_number<std::uint16_t>(text.substr(comma + 1, tail - comma - 1));
  if (!rank) return std::nullopt;
  const std::size_t end = tail + kTailBytes;
  return RankTag{*rank, begin, text.substr(end).starts_with(' ') ? end + 1 : end};
}

}  // namespace

void Logs::follow() {
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder_, error), end; !error && at != end;
       at.increment(error)) {
    if (at.depth() > 0) at.disable_recursion_pending();
    std::error_code ignored;
    if (at->path().extension() == ".log" && at->is_regular_file(ignored)) {
      logs_.try_emplace({at->path().native().size(), at->path()});
    }
  }
  read_round();
}

void Logs::finish(results::Run& run) {
  // What the first pass copies out of mpirun.log, the second reads.
  for (int pass = 0; pass < 2; ++pass) {
    follow();
    for (bool more = true; more;) more = read_round();
    for (auto& [key, log] : logs_) take_line(key.second, log);
    read_round();
  }
  for (const auto& [key, log] : logs_) log.figures.add_to(run);
}

std::string Logs::latest() const {
  for (const auto& [key, log] : logs_) {
    if (std::string text = log.figures.latest(); !text.empty()) return text;
  }
  return {};
}

bool Logs::read_round() {
  bool any = false;
  for (auto& [key, log] : logs_) any = read_more(key.second, log) || any;
  for (const auto& [rank, lines] : std::exchange(lines_by_rank_, {})) {
    std::ofstream(folder_ / std::format("rank{}.log", rank), std::ios::app) << lines;
  }
  return any;
}

bool Logs::read_more(const fs::path& file, Log& log) {
  const std::string part = read_part(file, log.offset, kBytesAtOnce);
  log.offset += std::ssize(part);
  for (const char c : part) {
    if (c == '\n') {
      take_line(file, log);
    } else if (log.unfinished_line.size() < kMaxLineBytes) {
      log.unfinished_line += c;
    }
  }
  return !part.empty();
}

void Logs::take_line(const fs::path& file, Log& log) {
  const std::string whole = std::exchange(log.unfinished_line, {});
  std::string_view line = whole;
  if (!file.native().ends_with("/mpirun.log")) {
    log.figures.read(line);
    return;
  }
  for (auto tag = first_tag(line); tag;) {
    std::string& lines = lines_by_rank_[tag->rank];
    line.remove_prefix(tag->end);
    tag = first_tag(line);
    lines.append(tag ? line.substr(0, tag->begin) : line).append(tag ? "" : "\n");
  }
}

std::vector<std::string> last_lines(const fs::path& log) {
  constexpr std::uintmax_t kBytes = 2048;
  constexpr std::ptrdiff_t kLines = 8;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(log, error);
  if (error) return {};
  const auto offset = static_cast<std::streamoff>(size - std::min(size, kBytes));
  std::vector<std::string> lines;
  for (const auto part : std::views::split(read_part(log, offset, kBytes), '\n')) {
    const std::string_view line = trim(std::string_view(part));
    if (line.find_first_not_of('-') != std::string_view::npos) lines.emplace_back(line);
  }
  lines.erase(lines.begin(), lines.end() - std::min(kLines, std::ssize(lines)));
  return lines;
}

}  // namespace weir::training
