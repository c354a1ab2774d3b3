#include "weir/probe/compare/execution.h"

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tensor/files/bin.h"
#include "weir/tensor/files/tensor_file.h"
#include "weir/tensor/statistics/summary.h"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

void drop_stray_files(Execution& execution, const fs::path& folder) {
  std::error_code absent;
  const fs::path root = fs::canonical(folder, absent);
  for (Node& node : execution.nodes) {
    for (Slot& slot : node.slots) {
      const fs::path real = fs::canonical(slot.file, absent);
      if (real.empty() || lies_under(real, root)) continue;
      execution.problems.push_back(
          std::format("{} of {} lies outside the dump", slot.key(), quote(node.name)));
      execution.strays = true;
      slot.file.clear();
    }
  }
}

// Aliases are looked up in an index, as a search of the folders for each would take quadratic time.
void link_files(Execution& execution) {
  const auto files = std::make_shared<std::unordered_map<std::string, fs::path>>();
  const FindAlias find = [files](const std::string& alias) -> Result<fs::path> {
    if (const auto found = files->find(alias); found != files->end()) return found->second;
    return fail(Code::not_found, "the execution has no such tensor");
  };
  for (Node& node : execution.nodes) {
    for (Slot& slot : node.slots) {
      if (slot.file.empty()) continue;
      files->try_emplace(node.id + "_" + slot.file.filename().string(), slot.file);
      slot.load = [find, file = slot.file] -> Values {
        WEIR_LET(BinFile bin, resolve_bin(file, find));
        if (bin.payload == BinFile::Payload::dropped) return std::nullopt;
        return std::move(bin.array);
      };
    }
  }
}

Figures figures_of(const Tensor& array) {
  const Summary summary = summarize(array);
  const auto finite = [&](double Summary::Finite::* figure) {
    return summary.finite.transform([&](const Summary::Finite& all) { return all.*figure; });
  };
  return {.nan = summary.nan,
          .pos_inf = summary.pos_inf,
          .neg_inf = summary.neg_inf,
          .min = finite(&Summary::Finite::min),
          .max = finite(&Summary::Finite::max),
          .mean = finite(&Summary::Finite::mean),
          .norm = finite(&Summary::Finite::norm),
          .first_nan = summary.first_nan,
          .first_inf = summary.first_inf};
}

}  // namespace

Execution read_execution(const fs::path& folder, Reach reach) {
  std::error_code error;
  const bool ours = fs::exists(folder / kOperatorsFile, error);
  Execution execution = ours ? read_weir_execution(folder) : read_atb_execution(folder);
  if (reach == Reach::inside) drop_stray_files(execution, folder);
  link_files(execution);
  return execution;
}

Result<Execution> read_arrays(const fs::path& file) {
  WEIR_LET(const auto arrays, read_tensor_file(file));
  Execution execution;
  for (const auto& [name, array] : arrays) {
    const Slot slot{.output = true,
                    .index = "0",
                    .dtype = array.dtype(),
                    .shape = array.shape(),
                    .load = [array] -> Values { return array; }};
    execution.nodes.push_back({.id = std::to_string(execution.nodes.size()),
                               .name = name.empty() ? file.filename().string() : name,
                               .type = std::string(kArrayType),
                               .slots = {slot}});
  }
  return execution;
}

void measure(Execution& execution) {
  for (Node& node : execution.nodes) {
    for (Slot& slot : node.slots) {
      const Values values = slot.values();
      if (!values) execution.problems.push_back(values.error().message);
      const std::optional<Tensor> array = values.value_or(std::nullopt);
      if (!array) continue;
      slot.dtype = array->dtype();
      slot.shape = array->shape();
      slot.figures = figures_of(*array);
    }
  }
}

std::string parameters_of(const Node& node) {
  constexpr std::size_t kMaxBytes = 1 << 20;
  if (node.folder.empty()) return "";
  return read_file(node.folder / "op_param.json", kMaxBytes).value_or("");
}

}  // namespace weir::compare
