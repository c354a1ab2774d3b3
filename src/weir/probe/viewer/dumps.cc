#include "weir/probe/viewer/dumps.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/probe/compare/dequantize.h"
#include "weir/probe/compare/locate.h"
#include "weir/probe/compare/request_view.h"

namespace weir::viewer {
namespace {

namespace fs = std::filesystem;

// With its links followed. Empty if there is nothing there.
fs::path real_path(const fs::path& path) {
  std::error_code error;
  return fs::canonical(path, error);
}

// find_executions() takes one run at a time.
void gather(const fs::path& folder, std::vector<fs::path>& found) {
  const auto executions = compare::find_executions(folder, std::nullopt);
  if (executions) return found.append_range(*executions);
  if (executions.error().code == Code::not_found) return;
  std::error_code error;
  for (const fs::path& entry : entries_of(folder)) {
    if (!fs::is_symlink(entry, error)) gather(entry, found);
  }
}

Status read_request(Dump& dump, const std::string& id, const fs::path& root) {
  WEIR_LET(auto parts, compare::find_request({&dump.path, 1}, id));
  if (lies_under(dump.path.parent_path(), root)) parts = compare::with_other_parts(parts);
  for (const compare::Part& part : parts) {
    if (!std::ranges::contains(dump.batches, part.folder)) dump.batches.push_back(part.folder);
  }
  dump.execution = compare::read_request(parts, compare::Reach::inside);
  return {};
}

}  // namespace

Result<const compare::Slot*> Dump::slot(std::string_view operator_id, std::string_view key) const {
  const auto node = std::ranges::find(execution.nodes, operator_id, &compare::Node::id);
  if (node == execution.nodes.end()) {
    return fail(Code::not_found, "the dump has no operator with the id {}", quote(operator_id));
  }
  const auto found = std::ranges::find(node->slots, key, &compare::Slot::key);
  if (found != node->slots.end()) return &*found;
  return fail(Code::not_found, "operator {} has no tensor {}; it has {}", quote(node->name),
              quote(key), comma_list(node->slots, std::mem_fn(&compare::Slot::key)));
}

Result<Tensor> Dump::tensor(std::string_view operator_id, std::string_view key, bool real) const {
  WEIR_LET(const compare::Slot* const found, slot(operator_id, key));
  WEIR_LET(std::optional<Tensor> array, found->values());
  if (array && real && !is_floating(array->dtype())) {
    const compare::Flow flow(execution);
    WEIR_LET(array, compare::Dequantizer(flow).values(*found));
  }
  if (array) return *array;
  return fail(Code::not_found, "the dump does not have the values of {} of operator {}", key,
              quote(operator_id));
}

std::vector<Dumps::Entry> Dumps::list(std::size_t root) const {
  std::vector<Entry> entries;
  std::error_code error;
  const fs::path top = root < roots_.size() ? real_path(roots_[root]) : fs::path();
  std::vector<fs::path> found;
  if (fs::is_regular_file(top, error)) found.push_back(top);
  if (fs::is_directory(top, error)) gather(top, found);
  for (const fs::path& path : found) {
    if (!lies_under(real_path(path), top)) continue;
    const std::string rest = path == top ? "" : "/" + path.lexically_relative(top).string();
    entries.emplace_back(std::to_string(root) + rest, path, fs::last_write_time(path, error));
  }
  return entries;
}

std::vector<Dumps::Entry> Dumps::list() const {
  std::vector<Entry> entries;
  for (std::size_t root = 0; root < roots_.size(); ++root) entries.append_range(list(root));
  std::ranges::reverse(entries);  // Of those written at one time, the last execution comes first.
  std::ranges::stable_sort(entries, std::greater(), &Entry::written);
  return entries;
}

std::vector<Dumps::Entry> Dumps::latest_run(std::size_t root) const {
  std::vector<Entry> entries = list(root);
  if (entries.empty()) return entries;
  const fs::path run = std::ranges::max(entries, {}, &Entry::written).path.parent_path();
  std::erase_if(entries, [&](const Entry& entry) { return entry.path.parent_path() != run; });
  return entries;
}

Result<std::shared_ptr<const Dump>> Dumps::open(std::string_view name) const {
  const auto missing = fail(Code::not_found, "there is no dump {}; see /weir/dumps", quote(name));
  Dump dump;
  if (const std::size_t mark = name.find("//"); mark != std::string_view::npos) {
    dump.request = name.substr(mark + 2);
    name = name.substr(0, mark);
  }
  const std::string_view position = name.substr(0, name.find('/'));
  const std::size_t index = parse_number<std::size_t>(position).value_or(roots_.size());
  if (index >= roots_.size() || name.contains('\0')) return missing;
  const fs::path root = real_path(roots_[index]);
  if (root.empty()) return missing;
  dump.path = real_path(root.string().append(name.substr(position.size())));
  if (dump.path.empty() || !lies_under(dump.path, root)) return missing;
  std::error_code error;
  // More parts of a request may still come.
  dump.written = fs::last_write_time(dump.request ? dump.path.parent_path() : dump.path, error);

  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(recent_, [&](const auto& each) {
    return each->path == dump.path && each->request == dump.request &&
           each->written == dump.written;
  });
  if (known != recent_.end()) {
    std::rotate(known, known + 1, recent_.end());
    return recent_.back();
  }
  const auto found = compare::find_executions(dump.path, std::nullopt);
  if (fs::is_regular_file(root, error) && !dump.request) {
    WEIR_LET(dump.execution, compare::read_arrays(root));
  } else if (!found || found->front() != dump.path) {
    return missing;
  } else if (dump.request) {
    WEIR_TRY(read_request(dump, *dump.request, root));
  } else {
    dump.batches = {dump.path};
    dump.execution = compare::read_execution(dump.path, compare::Reach::inside);
  }
  // msprobe's figures miss NaNs, and a tensor file has none.
  if (!fs::exists(dump.path / compare::kOperatorsFile, error)) compare::measure(dump.execution);
  if (recent_.size() == kRemembered) recent_.erase(recent_.begin());
  return recent_.emplace_back(std::make_shared<const Dump>(std::move(dump)));
}

}  // namespace weir::viewer
