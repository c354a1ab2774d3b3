#include <algorithm>
#include <fstream>
#include <map>
#include <ranges>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/probe/compare/execution.h"
#include "weir/tensor/files/bin.h"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

// msprobe's rows land out of order, so the order comes from the ids: children, then their parent.
struct FinishesFirst {
  bool operator()(const Shape& a, const Shape& b) const {
    const auto [x, y] = std::ranges::mismatch(a, b);
    return x != a.end() && (y == b.end() || *x < *y);
  }
};
using Nodes = std::map<Shape, Node, FinishesFirst>;

std::optional<Shape> parse_numbers(std::string_view text, char separator) {
  Shape numbers;
  for (const auto part : std::views::split(text, separator)) {
    const auto number = parse_number<std::int64_t>(std::string_view(part));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

Slot& slot_of(Node& node, bool output, const std::string& index) {
  for (Slot& slot : node.slots) {
    if (slot.output == output && slot.index == index) return slot;
  }
  return node.slots.emplace_back(Slot{.output = output, .index = index});
}

void add_files(const fs::path& folder, Node& node) {
  for (const char* moment : {"before", "after"}) {
    for (const fs::path& file : entries_of(folder / moment)) {
      const std::string stem = file.stem();
      const bool output = stem.starts_with("outtensor");
      if (file.extension() != ".bin" || !(output || stem.starts_with("intensor"))) continue;
      std::string index = stem.substr(stem.find("tensor") + std::string_view("tensor").size());
      // An operator that works in place has the same tensor at both moments.
      if (!slot_of(node, output, index).file.empty()) index += " after";
      slot_of(node, output, index).file = file;
    }
  }
}

void add_folders(const fs::path& folder, const Node& parent, Nodes& nodes) {
  for (const fs::path& child : entries_of(folder)) {
    const std::string label = child.filename();
    const std::size_t split = label.find('_');
    std::error_code error;
    if (split == 0 || split == std::string::npos || fs::is_symlink(child, error)) continue;
    Node node{label.substr(0, split), label.substr(split + 1), label.substr(split + 1)};
    if (!parent.id.empty()) {
      node.id = parent.id + "_" + node.id;
      node.name = parent.name + "/" + node.name;
    }
    const auto id = parse_numbers(node.id, '_');
    if (!id) continue;
    add_files(child, node);
    add_folders(child, node, nodes);
    if (!node.slots.empty()) nodes[*id] = std::move(node);
  }
}

// msprobe writes a complex figure as (1,2), without quotes.
std::vector<std::string> split_row(std::string_view row) {
  std::vector<std::string> fields(1);
  for (const char c : row) {
    if (c == ',' && (!fields.back().starts_with('(') || fields.back().ends_with(')'))) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

Status add_row(std::string_view row, Nodes& nodes) {
  enum : std::uint8_t { kName = 2, kType, kId, kSide, kIndex, kDtype, kFormat, kShape };
  enum : std::uint8_t { kMax = 10, kMin, kMean, kNorm, kPath, kColumns };
  const auto fields = split_row(row);
  if (fields.size() != kColumns) return invalid("it has {} fields, not 15", fields.size());
  const auto id = parse_numbers(fields[kId], '_');
  const auto shape = fields[kShape] == "N/A" ? Shape() : parse_numbers(fields[kShape], 'x');
  if (!id || !shape) return invalid("its id or its shape is not made of numbers");
  WEIR_TRY(checked_element_count(*shape));

  Node& node = nodes.try_emplace(*id, fields[kId], fields[kName], fields[kType]).first->second;
  Slot& slot = slot_of(node, fields[kSide] == "output", fields[kIndex]);
  slot.dtype = dtype_named(fields[kDtype]);
  slot.shape = *shape;
  slot.figures = {.min = parse_number<double>(fields[kMin]),
                  .max = parse_number<double>(fields[kMax]),
                  .mean = parse_number<double>(fields[kMean]),
                  .norm = parse_number<double>(fields[kNorm]),
                  .resolution = 1e-6};
  // With nothing but NaNs, msprobe prints the two values that its search began with.
  if (slot.figures.min > slot.figures.max) slot.figures.min = slot.figures.max = std::nullopt;
  if (slot.file.empty() && fields[kPath] != "N/A") return invalid("{} is missing", fields[kPath]);
  return {};
}

}  // namespace

Execution read_atb_execution(const fs::path& folder) {
  Execution execution;
  Nodes nodes;
  add_folders(folder, {}, nodes);
  const std::string file = folder / kStatisticsFile;
  std::ifstream rows(file);
  std::string row;
  for (int number = 1; std::getline(rows, row); ++number) {
    if (trim(row).empty() || row.starts_with("Device and PID")) continue;
    if (const Status added = add_row(trim(row), nodes); !added) {
      execution.problems.push_back(std::format("{}:{}: {}", file, number, added.error().message));
    }
  }
  for (auto& [id, node] : nodes) execution.nodes.push_back(std::move(node));
  return execution;
}

}  // namespace weir::compare
