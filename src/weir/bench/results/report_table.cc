#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <utility>

#include "weir/base/text.h"
#include "weir/bench/results/report.h"

namespace weir::results {
namespace {

using Cells = std::vector<std::string>;

std::string lay_out(const std::vector<Cells>& lines) {
  const auto width_of = [](std::string_view cell) {
    return cell.size() - static_cast<std::size_t>(std::ranges::count_if(cell, continues_character));
  };
  std::vector<std::size_t> widths(lines[0].size());
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(line[i]));
    }
  }
  std::string text;
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i) {
      text += printable(line[i]) + std::string(widths[i] + 2 - width_of(line[i]), ' ');
    }
    text += printable(line.back()) + '\n';
  }
  return text;
}

Cells cells_of(const Change& change) {
  constexpr std::array kVerdicts = {"same", "better", "WORSE", "MISSING", "-"};
  const Figure& before = change.before;
  Cells cells = {before.name, before.unit, rounded(before.value), noise_text(before)};
  if (change.after) {
    cells.insert(cells.end(), {rounded(change.after->value), noise_text(*change.after)});
    if (const double percent = std::abs(before.value) / 100; percent > 0) {
      cells.push_back(std::format("{:+.1f}%", (change.after->value - before.value) / percent));
      if (before.better != Better::neither) {
        cells.push_back(std::format("{:.1f}%", change.margin / percent));
      }
    }
  }
  cells.resize(8, "-");
  cells.emplace_back(kVerdicts.at(std::to_underlying(change.verdict)));
  return cells;
}

}  // namespace

std::string rounded(double value) {
  const double size = std::abs(value);
  return size >= 1e3 && size < 1e12 ? std::format("{:.0f}", value) : std::format("{:.4g}", value);
}

std::string noise_text(const Figure& figure) {
  const auto noise = noise_of(figure);
  if (!noise || figure.value == 0) return "-";
  return std::format("±{:.1f}%", 100 * *noise / std::abs(figure.value));
}

std::string as_table(const Run& run) {
  std::string text = std::format("{}: {} after {:.1f} s\n", printable(run.name),
                                 name_of(run.outcome), run.seconds);
  std::vector<Cells> lines = {{"figure", "value", "unit", "noise"}};
  for (const Figure& figure : run.figures) {
    lines.push_back({figure.name, rounded(figure.value), figure.unit, noise_text(figure)});
  }
  if (!run.figures.empty()) text += lay_out(lines);
  for (const std::string& note : run.notes) text += printable(note) + '\n';
  return text;
}

std::string as_table(const Comparison& comparison) {
  std::vector<Cells> lines = {
      {"figure", "unit", "A", "noise", "B", "noise", "change", "margin", "verdict"}};
  for (const Change& change : comparison.changes) lines.push_back(cells_of(change));
  std::string text = lay_out(lines);
  for (const std::string& caveat : comparison.caveats) text += "note: " + printable(caveat) + '\n';
  return text + (comparison.regressed ? "B has regressed.\n" : "No regression.\n");
}

}  // namespace weir::results
