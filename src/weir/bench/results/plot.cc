#include "weir/bench/results/plot.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "weir/base/text.h"
#include "weir/bench/results/report.h"

namespace weir::results {
namespace {

// The plotting area, within a picture of 640 by 360.
constexpr double kLeft = 70;
constexpr double kRight = 620;
constexpr double kTop = 12;
constexpr double kBottom = 312;

// An axis with round ticks, which takes in zero and every value.
class Scale {
 public:
  Scale(const Plot& plot, double Point::* coordinate, double from, double to)
      : from_(from), to_(to) {
    double least = 0;
    double most = 0;
    bool whole = true;
    for (const Line& line : plot.lines) {
      for (const Point& point : line.points) {
        least = std::min(least, point.*coordinate);
        most = std::max(most, point.*coordinate);
        whole = whole && point.*coordinate == std::floor(point.*coordinate);
      }
    }
    const double rough = std::max(most / 6 - least / 6, whole ? 1 : 1e-300);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const int multiple : {10, 5, 2, 1}) {
      if (multiple * power >= rough) step_ = multiple * power;
    }
    first_ = static_cast<int>(std::floor(least / step_));
    last_ = std::max(first_ + 1, static_cast<int>(std::ceil(most / step_)));
  }

  [[nodiscard]] double place(double value) const {
    return from_ + (to_ - from_) * (value / step_ - first_) / (last_ - first_);
  }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = first_; i <= last_; ++i) values.push_back(i * step_);
    return values;
  }

 private:
  double from_;
  double to_;
  double step_ = 1;
  int first_ = 0;
  int last_ = 1;
};

std::string title_of(const Axis& axis) {
  return escaped(axis.unit.empty() ? axis.name : std::format("{} ({})", axis.name, axis.unit));
}

std::string grid(const Plot& plot, const Scale& x, const Scale& y) {
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += std::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                       R"(<text x="{0:.1f}" y="{3}">{4}</text>)",
                       x.place(tick), kTop, kBottom, kBottom + 18, rounded(tick));
  }
  for (const double tick : y.ticks()) {
    svg += std::format(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                       R"(<text class="end" x="{3}" y="{0:.1f}" dy="4">{4}</text>)",
                       y.place(tick), kLeft, kRight, kLeft - 6, rounded(tick));
  }
  return svg + std::format(R"(<text x="{}" y="{}">{}</text>)"
                           R"svg(<text transform="translate(14 {}) rotate(-90)">{}</text>)svg",
                           (kLeft + kRight) / 2, kBottom + 40, title_of(plot.x),
                           (kTop + kBottom) / 2, title_of(plot.y));
}

std::string curve(const Line& line, const Scale& x, const Scale& y) {
  constexpr std::size_t kMostMarkers = 60;
  std::string corners;
  std::string markers;
  for (const Point& point : line.points) {
    corners += std::format("{:.1f},{:.1f} ", x.place(point.x), y.place(point.y));
    if (line.points.size() > kMostMarkers) continue;
    markers +=
        std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}, {} {}</title></circle>)",
                    x.place(point.x), y.place(point.y), rounded(point.x), rounded(point.y),
                    escaped(point.label));
  }
  return std::format(R"(<polyline points="{}"/>{})", corners, markers);
}

Plot& plot_for(const Series& series, std::vector<Plot>& plots) {
  const auto found = std::ranges::find_if(
      plots, [&](const Plot& plot) { return plot.x == series.x && plot.y == series.y; });
  return found != plots.end() ? *found : plots.emplace_back(series.x, series.y);
}

void join(const std::string& name, const Point& point, Plot& plot) {
  auto line = std::ranges::find(plot.lines, name, &Line::name);
  if (line == plot.lines.end()) line = plot.lines.insert(line, {name, {}});
  line->points.insert(std::ranges::upper_bound(line->points, point.x, {}, &Point::x), point);
}

}  // namespace

std::vector<Plot> plots_of(std::span<const Run> runs) {
  std::vector<Plot> plots;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (Series series : runs[i].series) {
      std::erase_if(series.points, [](const Point& at) { return !std::isfinite(at.x + at.y); });
      if (series.points.empty()) continue;
      Plot& plot = plot_for(series, plots);
      if (series.points.size() == 1 && runs[i].outcome == Outcome::passed) {
        join(series.name, series.points.front(), plot);
        continue;
      }
      if (runs.size() > 1) series.name = std::format("{}. {}", i + 1, series.name);
      plot.lines.push_back({series.name, series.points});
    }
  }
  return plots;
}

std::string as_html(const Plot& plot) {
  const Scale x(plot, &Point::x, kLeft, kRight);
  const Scale y(plot, &Point::y, kBottom, kTop);
  std::string svg = grid(plot, x, y);
  std::string legend;
  for (std::size_t i = 0; i < plot.lines.size(); ++i) {
    svg += std::format(R"(<g class="c{}">{}</g>)", i % kColours, curve(plot.lines[i], x, y));
    legend += std::format(R"(<li class="c{}">{}</li>)", i % kColours, escaped(plot.lines[i].name));
  }
  return std::format(R"(<figure><figcaption>{0} against {1}</figcaption>)"
                     R"(<svg viewBox="0 0 640 360" role="img" aria-label="{0} against {1}">{2})"
                     "</svg><ul>{3}</ul></figure>\n",
                     escaped(plot.y.name), escaped(plot.x.name), svg, legend);
}

std::string escaped(std::string_view text) {
  constexpr std::string_view kMarkup = "&<>\"'";
  std::string html;
  for (const char c : printable(text)) {
    html += kMarkup.contains(c) ? std::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

}  // namespace weir::results
