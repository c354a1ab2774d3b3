#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

#include "weir/base/text.h"
#include "weir/probe/compare/report.h"

namespace weir::compare {
namespace {

constexpr std::size_t kRowsShown = 20;
constexpr std::size_t kNamesShown = 5;

using Cells = std::vector<std::string>;

// Led by the execution, if the comparison has more than one.
std::string name_of(const Row& row, const Comparison& comparison) {
  const bool several = comparison.rows.front().execution != comparison.rows.back().execution;
  return printable(several ? std::format("{} in execution {}", row.node, row.execution) : row.node);
}

Cells cells_of(const Row& row, const Comparison& comparison) {
  const std::string tensor = row.tensor + (row.tensor_name.empty() ? "" : " " + row.tensor_name);
  const std::string& partner = row.other_tensor_name.empty() ? row.other : row.other_tensor_name;
  Cells cells = {name_of(row, comparison), printable(tensor), printable(partner),
                 weir::to_string(row.shape), row.differs() ? "differs" : "equal"};
  if (row.by_statistics && !row.differs()) cells.back() = "same statistics";
  const auto& metrics = row.difference.metrics;
  if (!metrics) {
    cells.resize(11, "-");
    return cells;
  }
  cells.push_back(metrics->cosine ? std::format("{:.6f}", *metrics->cosine) : "-");
  for (const double error : {metrics->distance, metrics->max_absolute, metrics->max_relative}) {
    cells.push_back(std::format("{:.3g}", error));
  }
  for (const double share : {metrics->within_thousandth, metrics->within_five_thousandths}) {
    cells.push_back(std::format("{:.2f}%", 100 * share));
  }
  return cells;
}

std::string lay_out(const std::vector<Cells>& lines) {
  std::vector<std::size_t> widths(lines[0].size());
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const Cells& line : lines) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i) {
      text += std::format("{:{}}", line[i], widths[i] + 2);
    }
    text += line.back();
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

// A long comparison shows where it starts to differ, without the inputs that only repeat outputs.
std::string table(const Comparison& comparison, bool whole) {
  std::vector<Cells> lines = {{"operator", "tensor", "against", "shape", "result", "cosine",
                               "distance", "max abs", "max rel", "in 0.1%", "in 0.5%"}};
  whole = whole || comparison.rows.size() <= kRowsShown;
  for (const Row& row : comparison.rows) {
    const bool repeats = lines.size() > 1 && row.tensor.starts_with("input");
    if (whole || (row.differs() && !repeats && lines.size() <= kRowsShown)) {
      lines.push_back(cells_of(row, comparison));
    }
  }
  if (lines.size() == 1) return "";
  return lay_out(lines) + (whole ? "\n" : "(--all shows every tensor)\n\n");
}

std::string unmatched(char side, const std::vector<Unmatched>& all, bool whole) {
  if (all.empty()) return "";
  const auto shown = std::span(all).first(whole ? all.size() : std::min(all.size(), kNamesShown));
  const std::string names = comma_list(shown, [](const Unmatched& each) {
    return each.tensor.empty() ? each.node : std::format("{} ({})", each.node, each.tensor);
  });
  return std::format("{} unmatched in {}: {}{}\n", all.size(), side, printable(names),
                     shown.size() < all.size() ? ", ..." : "");
}

std::string divergence(const Comparison& comparison) {
  const Row* first = comparison.first_divergence();
  if (first == nullptr) return "";
  std::string text = "First divergence: " + name_of(*first, comparison);
  if (first->type != kArrayType) text += printable(std::format(" ({})", first->type));
  if (first->other != first->node) text += ", against " + printable(first->other);
  auto rows = comparison.causes_of(*first);
  rows.insert(rows.begin(), first);
  for (const Row* row : rows) {
    const std::string name = row->tensor_name.empty() ? "" : " " + quote(row->tensor_name);
    text += "\n  " + printable(std::format("{}{}: {}", row->tensor, name, row->difference.reason));
  }
  return text + '\n';
}

std::string verdict(const Comparison& comparison) {
  const auto& rows = comparison.rows;
  std::string failed;
  for (char side = 'A'; const std::optional<Failure>& failure : comparison.failures) {
    if (failure) {
      const std::string node = failure->node ? " at " + *failure->node : "";
      failed +=
          printable(std::format("Not equal: {} failed{}: {}", side, node, failure->message)) + '\n';
    }
    ++side;
  }
  if (!failed.empty()) return failed;
  if (rows.empty()) return "Not equal: they have no tensor in common.\n";
  if (const auto differing = std::ranges::count_if(rows, &Row::differs)) {
    return std::format("Not equal: {} of {} tensors differ.\n", differing, rows.size());
  }
  const std::string agreed = std::format("{0} of {0} tensors agree", rows.size());
  if (comparison.equal) return std::format("Equal: {}.\n", agreed);
  return std::format(
      "Not equal: {}, but others {}.\n", agreed,
      comparison.problems.empty() ? "are unmatched (--partial allows that)" : "could not be read");
}

std::string percentage(double error) {
  if (std::isinf(error)) return "infinite";
  return error < 10 ? std::format("{:.3g}%", 100 * error) : std::format("{:.3g}x", error);
}

// The worst of each output of the model.
std::string results(const Comparison& comparison) {
  std::map<std::string, double> errors;
  for (const Row& row : comparison.rows) {
    if (!row.result || !row.difference.metrics) continue;
    errors[row.tensor_name] = std::max(errors[row.tensor_name], row.difference.metrics->error);
  }
  std::string text;
  for (const auto& [name, error] : errors | std::views::take(kNamesShown)) {
    text +=
        std::format("The error in output {} is {}.\n", printable(quote(name)), percentage(error));
  }
  return text;
}

std::string losses(const Comparison& comparison, bool whole) {
  if (comparison.losses.empty() || comparison.rows.front().type == kArrayType) return "";
  std::vector<Cells> lines = {{"adds", "going in", "coming out", "layer", "cause"}};
  for (const Loss& loss : comparison.losses) {
    if (!whole && lines.size() > kNamesShown) break;
    lines.push_back({percentage(loss.added), percentage(loss.going_in), percentage(loss.coming_out),
                     name_of(comparison.rows[loss.row], comparison),
                     loss.cause ? printable(loss.cause->text) : ""});
  }
  return "\nThe layers that add the most error:\n" + lay_out(lines);
}

std::string advice(const Comparison& comparison) {
  if (comparison.lowering == Lowering::engine && !comparison.losses.empty()) {
    return "\nThe encoder engine chooses for itself which layers to keep wide. If the output's "
           "error "
           "is too much, use the next --precision up.\n";
  }
  const std::vector<std::string> names = comparison.leave_out();
  if (names.empty()) return "";
  const std::vector<Loss>& losses = comparison.losses;
  const bool quantized = comparison.lowering == Lowering::quantized;
  constexpr std::size_t kMany = 10;
  const std::optional<Cause>& cause = losses.front().cause;
  std::string text = "\n";
  if (cause && cause->kind == Cause::Kind::clipped) {
    text += "Calibrate on data like this input, which goes beyond the calibrated range.\n";
  } else if (quantized && !(cause && cause->kind == Cause::Kind::mask) && losses.size() > kMany &&
             2 * losses[kMany].added > losses.front().added) {
    text +=
        "The loss is spread over many layers, so try per_channel=True and reduce_range=True "
        "first.\n";
  }
  text += quantized ? "Leave these out of quantizing (nodes_to_exclude):\n"
                    : "Keep these in FP32 (node_block_list):\n";
  for (const std::string& name : names) text += "  " + printable(name) + '\n';
  return text;
}

}  // namespace

std::string as_table(const Comparison& comparison, bool whole) {
  // In a lower precision every tensor differs, so the first to do so says nothing.
  const bool by_loss = comparison.lowering != Lowering::none && !comparison.losses.empty();
  std::string text = by_loss && !whole ? "" : table(comparison, whole);
  for (const std::string& problem : comparison.problems) {
    text += "Unreadable: " + printable(problem) + '\n';
  }
  text += unmatched('A', comparison.unmatched[0], whole);
  text += unmatched('B', comparison.unmatched[1], whole);
  if (const auto count = std::ranges::count_if(comparison.rows, &Row::by_statistics)) {
    text += std::format(
        "{} tensors were compared by their statistics alone (large weights are, unless dumped with "
        "--save-weights).\n",
        count);
  }
  if (comparison.uncut > 0) {
    text += std::format("{} tensors were left out, as no part of them is one request's alone.\n",
                        comparison.uncut);
  }
  text += verdict(comparison) + (by_loss ? "" : divergence(comparison));
  if (comparison.lowering != Lowering::none || !comparison.equal) text += results(comparison);
  return text + losses(comparison, whole) + advice(comparison);
}

}  // namespace weir::compare
