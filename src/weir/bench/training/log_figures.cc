#include "weir/bench/training/log_figures.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "weir/base/text.h"
#include "weir/bench/results/report.h"

namespace weir::training {
namespace {

using results::Better;

constexpr std::size_t kMaxNames = 256;
constexpr std::size_t kMaxValuesKept = 1024;

// "NAME: VALUE ...", or nothing if the line has no tag.
std::string_view after_tag(std::string_view line) {
  const auto after = [](std::string_view text, std::string_view mark) {
    const std::size_t at = text.find(mark);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
  };
  return line.contains(":::WEIR ") ? after(line, ":::WEIR ") : after(after(line, ":::ABK "), ") ");
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return quoted ? trim(text.substr(1, text.size() - 2)) : text;
}

}  // namespace

void LogFigures::read(std::string_view line) {
  const std::string_view entry = after_tag(line);
  const std::size_t colon = entry.find(':');
  if (colon == std::string_view::npos) return;
  const std::string name = lower(trim(entry.substr(0, colon)));
  const std::string_view text = unquoted(trim(entry.substr(colon + 1)));
  if (name.ends_with("version") || name.ends_with("_info")) {
    if (versions_.size() < kMaxNames) versions_.push_back({name, std::string(text)});
    return;
  }
  const std::string_view number = text.substr(0, text.find(' '));
  const auto value = parse_number<double>(number);
  if (!value || name.empty()) {
    if (line.contains(":::WEIR ") && !misread_) misread_ = quote(trim(entry));
    return;
  }
  if (name == "step" || name == "global_step" || name == "current_step") step_ = value;
  if (Track* track = track_for(name, trim(text.substr(number.size())))) record(*track, *value);
}

LogFigures::Track* LogFigures::track_for(std::string_view name,
                                         std::string_view unit_and_direction) {
  const auto known = std::ranges::find(tracks_, name, &Track::name);
  if (known != tracks_.end()) return &*known;
  if (tracks_.size() == kMaxNames) return nullptr;

  Track& track = tracks_.emplace_back(std::string(name), std::string(unit_and_direction));
  const bool rate = name == "fps" || name == "throughput";
  if (rate || name.contains("accuracy")) track.better = Better::higher;
  track.repeated = rate;
  for (const Better better : {Better::higher, Better::lower}) {
    if (!unit_and_direction.ends_with(name_of(better))) continue;
    track.unit = trim(unit_and_direction.substr(0, track.unit.size() - name_of(better).size()));
    track.better = better;
    track.repeated = true;
  }
  if (rate && track.unit.empty()) track.unit = "samples/s";
  return &track;
}

void LogFigures::record(Track& track, double value) {
  track.last = value;
  if (!std::isfinite(value) || track.count++ % track.stride != 0) return;
  if (track.kept.size() == kMaxValuesKept) {
    track.kept = track.kept | std::views::stride(2) | std::ranges::to<std::vector>();
    track.stride *= 2;
  }
  track.kept.push_back({step_.value_or(static_cast<double>(track.count)), value});
}

void LogFigures::add_to(results::Run& run) const {
  if (misread_) {
    run.notes.push_back(*misread_ +
                        " was passed over: a figure is NAME: NUMBER, with a space before any unit");
  }
  for (const results::Fact& fact : versions_) {
    if (!std::ranges::contains(run.versions, fact.name, &results::Fact::name)) {
      run.versions.push_back(fact);
    }
  }
  for (const Track& track : tracks_) {
    if (!std::isfinite(track.last)) {
      run.notes.push_back(std::format("{} ended as {}", track.name, track.last));
      if (run.outcome == results::Outcome::passed) run.outcome = results::Outcome::failed;
    }
    if (std::ranges::contains(run.figures, track.name, &results::Figure::name)) continue;
    results::Figure figure{track.name, track.unit, track.better, track.last};
    if (track.repeated && std::isfinite(track.last)) {
      const auto values = track.kept | std::views::transform(&results::Point::y);
      figure = median_figure(track.name, track.unit, track.better, {values.begin(), values.end()});
    }
    run.figures.push_back(figure);
    if (track.name == "loss" && track.kept.size() > 1) {
      run.series.push_back({run.name, {"step"}, {"loss"}, track.kept});
    }
  }
}

std::string LogFigures::latest() const {
  return comma_list(tracks_ | std::views::take(4), [](const Track& track) {
    return std::format("{} {}", track.name, results::rounded(track.last));
  });
}

}  // namespace weir::training
