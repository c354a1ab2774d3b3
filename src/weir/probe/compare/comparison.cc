#include "weir/probe/compare/comparison.h"

#include <algorithm>
#include <set>

#include "weir/probe/compare/locate.h"
#include "weir/tensor/files/bin.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

Execution read_execution(const fs::path& folder) {
  std::error_code error;
  const bool ours = fs::exists(folder / kOperatorsFile, error);
  return ours ? read_weir_execution(folder) : read_atb_execution(folder);
}

// Each array as the output of an operator of its name.
Result<Execution> read_arrays(const fs::path& file) {
  WEIR_LET(auto arrays, read_tensor_file(file));
  Execution execution;
  for (auto& [name, array] : arrays) {
    const Slot slot{.output = true, .index = "0", .shape = array.shape(), .array = array};
    // Two lone arrays are of one type, and so pair whatever their names.
    execution.nodes.push_back({.name = name.empty() ? file.filename().string() : name,
                               .type = arrays.size() == 1 ? "tensor" : "",
                               .slots = {slot}});
  }
  return execution;
}

// Nothing, if the dump did not keep them.
Result<std::optional<Tensor>> values_of(const Slot& slot) {
  if (slot.file.empty()) return slot.array;
  WEIR_LET(BinFile bin, resolve_bin(slot.file));
  if (bin.payload == BinFile::Payload::dropped) return std::nullopt;
  return std::move(bin.array);
}

std::string label_of(const Slot& slot) {
  if (slot.output) return "output " + slot.index;
  return (slot.constant ? "weight " : "input ") + slot.index;
}

class Comparer {
 public:
  explicit Comparer(const Options& options) : options_(options) {}

  void add(const std::string& execution, const Execution& a, const Execution& b) {
    execution_ = execution;
    covered_.clear();
    const bool across = a.pytorch != b.pytorch;
    const bool swapped = across && b.pytorch;
    const auto matches = across ? align_modules(swapped ? b : a, swapped ? a : b) : align(a, b);
    for (const Match& match : matches) {
      covered_.insert({match.a, match.b});
      for (const auto& [x, y] : match.slots) add_row(match, swapped ? *y : *x, swapped ? *x : *y);
    }
    for (std::size_t side = 0; const Execution* each : {&a, &b}) {
      for (const std::string& problem : each->problems) report(problem);
      auto& unmatched = result_.unmatched.at(side++);
      // A module is many nodes, so across the two kinds most operators have no partner.
      lopsided_ = (add_unmatched(*each, across, unmatched) && !across) || lopsided_;
    }
  }

  Comparison finish() && {
    result_.equal = !result_.rows.empty() && std::ranges::none_of(result_.rows, &Row::differs) &&
                    result_.problems.empty() && (options_.partial || !lopsided_);
    return std::move(result_);
  }

 private:
  void report(const std::string& problem) {
    if (reported_.insert(problem).second) result_.problems.push_back(problem);
  }

  void add_row(const Match& match, const Slot& a, const Slot& b) {
    const auto from_a = values_of(a);
    const auto from_b = values_of(b);
    if (!from_a) report(from_a.error().message);
    if (!from_b) report(from_b.error().message);
    if (!from_a || !from_b) {
      covered_.insert({&a, &b});
      return;
    }
    const std::optional<Tensor>& x = *from_a;
    const std::optional<Tensor>& y = *from_b;
    const auto difference =
        x && y ? compare_values(*x, *y, options_.limits) : compare_figures(a, b, options_.limits);
    if (!difference) return;
    if (!difference->reason.empty() && x && y && only_rearranged(match, *x, *y)) return;
    covered_.insert({&a, &b});
    result_.rows.push_back({execution_, match.a->id, match.a->name, match.b->name, match.a->type,
                            match.by, label_of(a), a.name, x ? x->shape() : a.shape, !x || !y,
                            *difference});
  }

  // Exporters cancel one module's transpose against the next one's, and where two axes are of one
  // size, the shape does not show that. If it matters, it shows in what comes after.
  [[nodiscard]] bool only_rearranged(const Match& match, const Tensor& a, const Tensor& b) const {
    const bool inner_module = match.by == MatchedBy::module && match.a->id.contains('_');
    if (!inner_module || std::set(std::from_range, a.shape()).size() == a.shape().size()) {
      return false;
    }
    const auto sorted = [](const Tensor& array) {
      std::vector<double> values(static_cast<std::size_t>(element_count(array.shape())));
      decode(array, 0, values);
      std::ranges::sort(values, [](double p, double q) { return std::strong_order(p, q) < 0; });
      return from_doubles(DType::fp32, array.shape(), values);
    };
    return compare_values(sorted(a), sorted(b), options_.limits).reason.empty();
  }

  bool add_unmatched(const Execution& execution, bool across, std::vector<Unmatched>& list) {
    const std::size_t before = list.size();
    for (const Node& node : execution.nodes) {
      if (!covered_.contains(&node)) {
        list.push_back({execution_, node.name});
        continue;
      }
      for (const Slot& slot : node.slots) {
        if ((across && !(slot.output && execution.pytorch)) || covered_.contains(&slot)) continue;
        list.push_back({execution_, node.name, label_of(slot)});
      }
    }
    return list.size() > before;
  }

  const Options& options_;
  Comparison result_;
  std::set<std::string> reported_;
  bool lopsided_ = false;
  std::string execution_;
  std::set<const void*> covered_;  // The nodes and slots of this execution that had a partner.
};

Result<bool> is_folder(const fs::path& path) {
  std::error_code error;
  const auto status = fs::status(path, error);
  if (error) return fail(Code::not_found, "can't read {}: {}", path.string(), error.message());
  return fs::is_directory(status);
}

}  // namespace

const Row* Comparison::first_divergence() const {
  const auto first = std::ranges::find_if(
      rows, [](const Row& row) { return row.differs() && row.tensor.starts_with("output"); });
  return first == rows.end() ? nullptr : &*first;
}

std::vector<const Row*> Comparison::causes_of(const Row& output) const {
  std::vector<const Row*> causes;
  for (const Row& row : rows) {
    const bool same_operator = row.execution == output.execution && row.id == output.id;
    if (same_operator && row.differs() && !row.tensor.starts_with("output")) causes.push_back(&row);
  }
  return causes;
}

Result<Comparison> compare_paths(const fs::path& a, const fs::path& b, const Options& options) {
  WEIR_LET(const bool a_is_dump, is_folder(a));
  WEIR_LET(const bool b_is_dump, is_folder(b));
  if (a_is_dump != b_is_dump) {
    return invalid("{} is a folder and {} a file; give two dumps, or two tensor files",
                   (a_is_dump ? a : b).string(), (a_is_dump ? b : a).string());
  }
  Comparer comparer(options);
  if (!a_is_dump) {
    WEIR_LET(const Execution from_a, read_arrays(a));
    WEIR_LET(const Execution from_b, read_arrays(b));
    comparer.add("", from_a, from_b);
    return std::move(comparer).finish();
  }
  WEIR_LET(const auto in_a, find_executions(a, options.executions[0]));
  WEIR_LET(const auto in_b, find_executions(b, options.executions[1]));
  if (in_a.size() != in_b.size()) {
    return invalid("can't pair the executions: {} has {} and {} has {}; choose with --execution",
                   a.string(), in_a.size(), b.string(), in_b.size());
  }
  for (std::size_t i = 0; i < in_a.size(); ++i) {
    comparer.add(in_a[i].filename(), read_execution(in_a[i]), read_execution(in_b[i]));
  }
  return std::move(comparer).finish();
}

}  // namespace weir::compare
