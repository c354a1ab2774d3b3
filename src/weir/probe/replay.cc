#include "weir/probe/replay.h"

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/probe/compare/capture.h"
#include "weir/tensor/files/tensor_file.h"
#include "weir/tensor/npy.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxNpyBytes = std::size_t{1} << 32;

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
  if (lower(file.extension().string()) == ".npy") {
    WEIR_LET(const std::string bytes, read_file(file, kMaxNpyBytes));
    if (const auto content = parse_npy_content(bytes); content && holds_strings(content->descr)) {
      return parse_npy(bytes).transform_error(
          [&](const Error& error) { return error.within(file.string()); });
    }
  }
  WEIR_LET(const auto arrays, read_tensor_file(file));
  if (arrays.size() != 1) return invalid("{} holds {} tensors", file.string(), arrays.size());
  const Array& array = arrays.front().array;
  for (auto code = 0; code <= std::to_underlying(DType::bytes); ++code) {
    const auto dtype = static_cast<DType>(code);
    if (as_array(TensorBuilder(dtype, {0}).finish()).element != array.element) continue;
    return from_raw(dtype, array.shape,
                    {reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()});
  }
  return invalid("{} holds {}, which no request can", file.string(), to_string(array.element));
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
