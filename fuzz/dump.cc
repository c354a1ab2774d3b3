#include "targets.h"
#include "weir/probe/compare/capture.h"
#include "weir/probe/compare/comparison.h"
#include "weir/probe/compare/execution.h"
#include "weir/probe/compare/request_cut.h"
#include "weir/tensor/files/npy.h"
#include "weir/tensor/files/tensor_file.h"
#include "weir/tensor/statistics/summary.h"

namespace weir::fuzz {
namespace {

void read_tensors(const std::filesystem::path& file) {
  for (const auto& [name, array] : read_tensor_file(file).value_or(std::vector<NamedArray>())) {
    std::ignore = summarize(array);
    std::ignore = to_npy(array);
  }
}

// As if its tensors were of a batch of three rows, padded to 2.
void cut_by_request(const std::filesystem::path& folder) {
  const std::vector<compare::Part> parts = {{folder, 3, {2}, {"a", 0, 1, {2}}},
                                            {folder, 3, {2}, {"a", 2, 3, {1}}}};
  for (const compare::Node& node : compare::read_execution(folder).nodes) {
    for (const compare::Slot& slot : node.slots) {
      const auto cut = compare::RequestCut::plan(parts, std::array{&slot, &slot});
      if (!cut || element_count(slot.shape) > 1000) continue;
      TensorBuilder zeros(DType::fp32, slot.shape);
      zeros.fill(0);
      const Tensor array = std::move(zeros).finish();
      std::ignore = cut->apply([&](std::size_t) -> compare::Values { return array; });
    }
  }
}

}  // namespace

// The first line names a file of an execution's folder. Any other name is a tensor file's.
void dump(std::string_view input) {
  const auto [name, content] = split_at(input, "\n");
  if (name != compare::kOperatorsFile && name != compare::kStatisticsFile &&
      name != "capture.json") {
    read_tensors(scratch_file(name.ends_with(".safetensors") ? "t.safetensors" : "t.bin", content));
    return;
  }
  const auto folder =
      scratch_file(std::filesystem::path("data/0_1/0") / name, content).parent_path();
  cut_by_request(folder);
  std::ignore = compare::read_capture(folder);
  std::ignore = compare::compare_paths(folder, folder, {});
}

}  // namespace weir::fuzz
