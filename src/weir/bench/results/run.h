#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a benchmark found, whether it trained a model or loaded a server.
namespace weir::results {

// Only a figure with a direction can regress.
enum class Better : std::uint8_t { higher, lower, neither };

struct Figure {
  std::string name;  // Unique within a run; runs are compared by it.
  std::string unit;
  Better better = Better::neither;
  double value = 0;
  std::vector<double> repeats;  // The same quantity in each window or round, if there were several.
};

// A figure whose value is the median of `repeats`, of which there must be at least one.
Figure median_figure(std::string name, std::string unit, Better better,
                     std::vector<double> repeats);

// The standard deviation of the repeats, estimated so that one outlier doesn't set it. Unknown with
// fewer than two.
std::optional<double> noise_of(const Figure& figure);

struct Axis {
  std::string name;
  std::string unit;
  bool operator==(const Axis&) const = default;
};

struct Point {
  double x = 0;
  double y = 0;
  std::string label;  // Optional, such as "concurrency 8".
};

// A line of a plot. Series with the same axes share a plot, across runs too, and those of one point
// and one name are joined into a line: that is how runs at 1p, 2p and 4p make a scaling plot.
struct Series {
  std::string name;
  Axis x;
  Axis y;
  std::vector<Point> points;
};

struct Fact {
  std::string name;
  std::string value;
  bool operator==(const Fact&) const = default;
};
using Facts = std::vector<Fact>;

enum class Kind : std::uint8_t { training, serving };
enum class Outcome : std::uint8_t { passed, failed, timed_out, interrupted };

struct Run {
  Kind kind = Kind::training;
  std::string name;     // What was measured, such as "ResNet pytorch 2p".
  std::string started;  // In UTC, as 2026-01-31T12:00:00Z.
  double seconds = 0;
  Outcome outcome = Outcome::passed;
  std::vector<std::string> notes;  // Why it did not pass, and warnings.
  Facts settings;
  Facts machine;
  Facts versions;
  std::vector<Figure> figures;
  std::vector<Series> series;
};

// A run that starts now, with this machine and Weir's version filled in.
Run begin_run(Kind kind, std::string name);

std::string_view name_of(Better better);
std::string_view name_of(Kind kind);
std::string_view name_of(Outcome outcome);

}  // namespace weir::results
