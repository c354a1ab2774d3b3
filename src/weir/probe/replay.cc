#include "weir/probe/replay.h"

#include "weir/base/text.h"
#include "weir/probe/compare/locate.h"
#include "weir/probe/compare/request_view.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

Result<compare::Parts> find_parts(const fs::path& folder, const std::optional<std::string>& id) {
  const auto executions = compare::find_executions(folder, std::nullopt);
  if (!executions && executions.error().code != Code::not_found) {
    return std::unexpected(executions.error());
  }
  const std::vector<fs::path> folders = executions.value_or(std::vector{folder});
  WEIR_LET(const compare::Capture first, compare::read_capture(folders.front()));
  if (first.requests.empty()) return invalid("{} holds no requests", folder.string());
  const auto parts = id ? compare::find_request(folders, *id) : compare::find_only_request(folders);
  if (parts) return compare::with_other_parts(*parts);
  if (id) return std::unexpected(parts.error().within(folder.string()));
  return invalid("{} holds several requests; name one with --request, such as {}", folder.string(),
                 quote(first.requests.front().id));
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
  WEIR_LET(const compare::Parts found, find_parts(capture, id));
  std::vector<Inputs> parts;
  for (const compare::Part& part : found) {
    std::error_code missing;
    if (!fs::exists(part.folder / "requests", missing)) {
      return invalid("{} holds statistics, and no inputs", part.folder.string());
    }
    Inputs& inputs = parts.emplace_back();
    for (const InputLayout& input : contract.inputs) {
      const std::string file = std::format("requests/{}/input{}.bin", part.position, inputs.size());
      WEIR_LET(Tensor tensor, read_input(part.folder / file));
      inputs.push_back({input.spec.name, {std::move(tensor)}});
    }
  }
  return parts;
}

}  // namespace weir
