#include "weir/probe/viewer/dumps.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/probe/compare/locate.h"
#include "weir/tensor/files/alias.h"
#include "weir/tensor/files/bin.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir::viewer {
namespace {

namespace fs = std::filesystem;

// With its links followed. Empty if there is nothing there.
fs::path real_path(const fs::path& path) {
  std::error_code error;
  return fs::canonical(path, error);
}

bool lies_in(const fs::path& real, const fs::path& real_root) {
  return !real_root.empty() && std::ranges::mismatch(real_root, real).in1 == real_root.end();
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

// A dump names its own files, and may have come from anywhere.
void drop_stray_files(Dump& dump) {
  for (compare::Node& node : dump.execution.nodes) {
    for (compare::Slot& slot : node.slots) {
      const fs::path real = real_path(slot.file);
      if (real.empty() || lies_in(real, dump.path)) continue;
      dump.execution.problems.push_back(
          std::format("{} of {} lies outside the dump", key_of(slot), quote(node.name)));
      dump.strays = true;
      slot.file.clear();
    }
  }
}

Result<compare::Execution> read_arrays(const fs::path& file) {
  WEIR_LET(const auto arrays, read_tensor_file(file));
  compare::Execution execution;
  for (const auto& [name, array] : arrays) {
    const compare::Slot slot{.output = true,
                             .index = "0",
                             .dtype = array.dtype(),
                             .shape = array.shape(),
                             .array = array};
    execution.nodes.push_back({.id = std::to_string(execution.nodes.size()),
                               .name = name.empty() ? file.filename().string() : name,
                               .type = "Tensor",
                               .slots = {slot}});
  }
  return execution;
}

}  // namespace

std::string key_of(const compare::Slot& slot) {
  return (slot.output ? "output" : "input") + slot.index;
}

Result<Tensor> Dump::tensor(std::string_view operator_id, std::string_view tensor) const {
  const auto node = std::ranges::find(execution.nodes, operator_id, &compare::Node::id);
  if (node == execution.nodes.end()) {
    return fail(Code::not_found, "the dump has no operator with the id {}", quote(operator_id));
  }
  const auto slot = std::ranges::find(node->slots, tensor, key_of);
  if (slot == node->slots.end()) {
    return fail(Code::not_found, "operator {} has no tensor {}; it has {}", quote(node->name),
                quote(tensor), comma_list(node->slots, key_of));
  }
  if (slot->array) return *slot->array;
  if (slot->file.empty()) {
    return fail(Code::not_found, "the dump has only the statistics of {} of {}", tensor,
                quote(node->name));
  }
  WEIR_LET(const BinFile bin, read_bin(slot->file));
  if (bin.payload == BinFile::Payload::aliased) {
    WEIR_LET(const fs::path original, find_alias(slot->file, bin.alias));
    if (!lies_in(real_path(original), path)) {
      return invalid("{} of {} lies outside the dump", tensor, quote(node->name));
    }
  }
  WEIR_LET(auto arrays, read_tensor_file(slot->file));
  return std::move(arrays.front().array);
}

std::vector<Dumps::Entry> Dumps::list() const {
  std::vector<Entry> entries;
  std::error_code error;
  for (std::size_t i = 0; i < roots_.size(); ++i) {
    const fs::path root = real_path(roots_[i]);
    std::vector<fs::path> found;
    if (fs::is_regular_file(root, error)) found.push_back(root);
    if (fs::is_directory(root, error)) gather(root, found);
    for (const fs::path& path : found) {
      if (!lies_in(real_path(path), root)) continue;
      const std::string rest = path == root ? "" : "/" + path.lexically_relative(root).string();
      entries.emplace_back(std::to_string(i) + rest, path, fs::last_write_time(path, error));
    }
  }
  std::ranges::reverse(entries);  // Of those written at one time, the last execution comes first.
  std::ranges::stable_sort(entries, std::greater(), &Entry::written);
  return entries;
}

Result<std::shared_ptr<const Dump>> Dumps::open(std::string_view name) const {
  const auto missing = fail(Code::not_found, "there is no dump {}; see /weir/dumps", quote(name));
  const std::string_view position = name.substr(0, name.find('/'));
  const std::size_t index = parse_number<std::size_t>(position).value_or(roots_.size());
  if (index >= roots_.size() || name.contains('\0')) return missing;
  const fs::path root = real_path(roots_[index]);
  if (root.empty()) return missing;
  Dump dump{.path = real_path(root.string().append(name.substr(position.size())))};
  if (!lies_in(dump.path, root)) return missing;
  std::error_code error;
  dump.written = fs::last_write_time(dump.path, error);

  const std::scoped_lock lock(mutex_);
  for (const auto& known : recent_) {
    if (known->path == dump.path && known->written == dump.written) return known;
  }
  if (fs::is_regular_file(root, error)) {
    WEIR_LET(dump.execution, read_arrays(root));
  } else {
    const auto found = compare::find_executions(dump.path, std::nullopt);
    if (!found || found->front() != dump.path) return missing;
    const bool ours = fs::exists(dump.path / compare::kOperatorsFile, error);
    dump.execution = (ours ? compare::read_weir_execution : compare::read_atb_execution)(dump.path);
    drop_stray_files(dump);
  }
  if (recent_.size() == kRemembered) recent_.erase(recent_.begin());
  return recent_.emplace_back(std::make_shared<const Dump>(std::move(dump)));
}

}  // namespace weir::viewer
