#include "weir/probe/replay.h"

#include "weir/base/text.h"
#include "weir/probe/compare/capture.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

Result<std::vector<std::size_t>> find_parts(const fs::path& folder,
                                            const std::optional<std::string>& id) {
  WEIR_LET(const compare::Capture capture, compare::read_capture(folder));
  const std::string first = capture.requests.empty() ? "" : capture.requests.front().id;
  WEIR_LET(auto parts, capture.parts_of(id.value_or(first)));
  if (!id && parts.size() < capture.requests.size()) {
    return invalid("{} holds several requests; name one with --request, such as {}",
                   folder.string(), quote(first));
  }
  std::error_code missing;
  if (fs::exists(folder / "requests", missing)) return parts;
  return invalid("{} holds statistics, and no inputs", folder.string());
}

}  // namespace

Result<Tensor> read_input(const fs::path& file) {
  WEIR_LET(const auto arrays, read_tensor_file(file));
  if (arrays.size() != 1) return invalid("{} holds {} tensors", file.string(), arrays.size());
  return WEIR_WITHIN(file.string(), as_input(arrays.front().array));
}

Result<std::vector<Inputs>> read_request(const fs::path& capture,
                                         const std::optional<std::string>& id,
                                         const Contract& contract) {
  WEIR_LET(const auto positions, find_parts(capture, id));
  std::vector<Inputs> parts;
  for (const std::size_t position : positions) {
    Inputs& inputs = parts.emplace_back();
    for (const InputLayout& input : contract.inputs) {
      const std::string file = std::format("requests/{}/input{}.bin", position, inputs.size());
      WEIR_LET(Tensor tensor, read_input(capture / file));
      inputs.push_back({input.spec.name, {std::move(tensor)}});
    }
  }
  return parts;
}

}  // namespace weir
