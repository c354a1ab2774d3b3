#include "weir/probe/compare/request_view.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "weir/base/text.h"
#include "weir/probe/compare/locate.h"
#include "weir/probe/compare/request_cut.h"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

// Every request's. An execution that does not say whose rows it holds is one part, with no id.
Parts parts_in(std::span<const fs::path> executions) {
  Parts parts;
  for (const fs::path& folder : executions) {
    const Capture capture = read_capture(folder).value_or(Capture());
    if (capture.requests.empty()) parts.push_back({folder});
    for (std::size_t position = 0; const RequestRows& rows : capture.requests) {
      parts.emplace_back(folder, capture.samples, capture.lengths, rows, position++);
    }
  }
  return parts;
}

Parts in_order(Parts parts) {
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return part.rows.first; });
  return parts;
}

bool is_whole_batch(const Parts& parts) {
  const auto& [folder, samples, lengths, rows, position] = parts.front();
  return parts.size() == 1 && rows.end - rows.begin == samples && rows.lengths == lengths;
}

std::optional<std::string> find_missing_rows(const Parts& parts) {
  std::int64_t held = 0;
  for (const Part& part : parts) held += part.rows.end - part.rows.begin;
  const RequestRows& rows = parts.front().rows;
  if (!rows.samples || held >= *rows.samples) return std::nullopt;
  return std::format("the dump has only {} of the {} rows of request {}, from row {} on", held,
                     *rows.samples, quote(rows.id), rows.first);
}

// Makes `slot` the request's part of `sources`, which have it in each part's execution.
void cut_slot(Slot& slot, const Parts& parts, const std::vector<const Slot*>& sources) {
  if (slot.constant) return;
  const bool stored =
      std::ranges::all_of(sources, [](const Slot* each) { return each != nullptr && each->load; });
  const auto cut = stored ? RequestCut::plan(parts, sources) : std::nullopt;
  slot.figures = {};
  slot.uncut = !cut;
  if (!cut) {
    slot.load = {};
    return;
  }
  std::vector<std::function<Values()>> loads;
  loads.reserve(sources.size());
  for (const Slot* each : sources) loads.push_back(each->load);
  slot.shape = cut->shape();
  slot.load = [cut = *cut, loads = std::move(loads)] {
    return cut.apply([&](std::size_t part) { return loads[part](); });
  };
}

Result<fs::path> execution_above(const fs::path& file) {
  std::error_code error;
  for (fs::path at = fs::weakly_canonical(file, error); at.has_relative_path();) {
    at = at.parent_path();
    if (fs::exists(at / kCaptureFile, error)) return at;
  }
  return fail(Code::not_found, "{} has no {} above it to say whose rows it holds", file.string(),
              kCaptureFile);
}

}  // namespace

Result<Parts> find_request(std::span<const fs::path> executions, std::string_view id) {
  Parts parts = parts_in(executions);
  std::set<std::string> others;
  std::map<std::optional<std::uint64_t>, std::string> namesakes;
  std::erase_if(parts, [&](const Part& part) {
    const bool other = part.rows.id != id;
    if (other && !part.rows.id.empty()) others.insert(part.rows.id);
    if (!other) namesakes.try_emplace(part.rows.number, part.folder.filename());
    return other;
  });
  if (parts.empty()) {
    constexpr int kListed = 10;
    return fail(Code::not_found, "there is no request {}; it has {}{}", quote(id),
                others.empty() ? "none" : comma_list(others | std::views::take(kListed), quote),
                others.size() > kListed ? ", ..." : "");
  }
  if (namesakes.size() == 1) return in_order(std::move(parts));
  return invalid("{} requests have the id {}; choose with --execution, from {}", namesakes.size(),
                 quote(id), quote(comma_list(namesakes | std::views::values, std::identity())));
}

Parts with_other_parts(Parts parts) {
  if (!find_missing_rows(parts)) return parts;
  const RequestRows& own = parts.front().rows;
  std::error_code error;
  const fs::path run = fs::canonical(parts.front().folder, error).parent_path();
  Parts all = parts_in(find_executions(run, std::nullopt).value_or(std::vector<fs::path>()));
  std::erase_if(all, [&](const Part& part) {
    const bool linked = fs::is_symlink(part.folder, error);
    return linked || part.rows.id != own.id || part.rows.number != own.number;
  });
  return all.size() > parts.size() ? in_order(std::move(all)) : parts;
}

Result<Parts> find_only_request(std::span<const fs::path> executions) {
  Parts parts = parts_in(executions);
  const auto other = [&](const Part& part) {
    const RequestRows& first = parts.front().rows;
    return first.id.empty() || part.rows.id != first.id || part.rows.number != first.number;
  };
  if (parts.empty() || (parts.size() > 1 && std::ranges::any_of(parts, other))) {
    return invalid("it holds several requests");
  }
  return in_order(std::move(parts));
}

Execution read_request(const Parts& parts, Reach reach) {
  std::map<fs::path, Execution> batches;
  for (const Part& part : parts) {
    if (!batches.contains(part.folder)) batches[part.folder] = read_execution(part.folder, reach);
  }
  // A part that failed, or whose NaN was kept beyond the probe's settings, may have other
  // operators.
  const auto size = [](const auto& batch) { return batch.second.nodes.size(); };
  Execution request = std::ranges::max_element(batches, {}, size)->second;
  request.problems.clear();
  std::map<fs::path, std::unordered_map<std::string_view, const Node*>> by_id;
  for (const auto& [folder, batch] : batches) {
    request.problems.append_range(batch.problems);
    request.strays = request.strays || batch.strays;
    if (batch.failure) request.failure = batch.failure;
    for (const Node& node : batch.nodes) by_id[folder][node.id] = &node;
  }
  if (const auto missing = find_missing_rows(parts)) request.problems.push_back(*missing);
  if (is_whole_batch(parts)) return request;

  for (Node& node : request.nodes) {
    std::vector<const Node*> runs;
    runs.reserve(parts.size());
    for (const Part& part : parts) runs.push_back(by_id[part.folder][node.id]);
    for (std::size_t i = 0; i < node.slots.size(); ++i) {
      std::vector<const Slot*> sources;
      sources.reserve(runs.size());
      for (const Node* run : runs) {
        sources.push_back(run != nullptr && i < run->slots.size() ? &run->slots[i] : nullptr);
      }
      cut_slot(node.slots[i], parts, sources);
    }
  }
  measure(request);
  return request;
}

Result<Tensor> request_view(const fs::path& bin_file, const Tensor& array,
                            std::string_view request) {
  WEIR_LET(const fs::path folder, execution_above(bin_file));
  WEIR_TRY(read_capture(folder));
  WEIR_LET_IN(folder.string(), const Parts parts, find_request({&folder, 1}, request));
  if (is_whole_batch(parts)) return array;
  std::error_code error;
  const fs::path file = fs::weakly_canonical(bin_file, error);
  for (const Node& node : read_weir_execution(folder).nodes) {
    const auto slot = std::ranges::find(node.slots, file, &Slot::file);
    if (slot == node.slots.end()) continue;
    if (slot->constant) return array;
    const auto cut = RequestCut::plan(parts, std::vector<const Slot*>(parts.size(), &*slot));
    if (!cut) break;
    WEIR_LET(const auto own, cut->apply([&](std::size_t) -> Values { return array; }));
    if (own) return *own;
  }
  return invalid(
      "the dump does not say which part of {} is one request's; see the request alone with "
      "`weir probe MODEL --replay CAPTURE --request ID`",
      bin_file.string());
}

}  // namespace weir::compare
