#include "weir/probe/replay.h"

#include <algorithm>

#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/formats/tensor_file.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxCaptureBytes = 64 << 20;

Result<fs::path> request_folder(const fs::path& capture, const std::optional<std::string>& id) try {
  WEIR_LET(const std::string text, read_text(capture / "capture.json", kMaxCaptureBytes));
  WEIR_LET(const Json root, parse_json(text, 8));
  const Json& requests = root.at("requests");
  const auto id_of = [](const Json& request) { return request.at("id").get<std::string>(); };
  const auto found = id ? std::ranges::find(requests, *id, id_of) : requests.begin();
  if (found == requests.end() || (!id && requests.size() > 1)) {
    return invalid("--request must be one of: {}",
                   comma_list(requests, [&](const Json& each) { return quote(id_of(each)); }));
  }
  if (found->at("folder").is_null()) return invalid("it holds statistics, and no inputs");
  return capture / "requests" / std::to_string(found - requests.begin());
} catch (const Json::exception&) {
  return invalid("its capture.json does not list requests");
}

}  // namespace

Result<Tensor> read_input(const fs::path& file) {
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

Result<std::vector<NamedValue>> read_request(const fs::path& capture,
                                             const std::optional<std::string>& id,
                                             const Contract& contract) {
  const auto folder = request_folder(capture, id);
  if (!folder) return std::unexpected(folder.error().within(capture.string()));
  std::vector<NamedValue> inputs;
  for (const InputLayout& input : contract.inputs) {
    WEIR_LET(Tensor tensor, read_input(*folder / std::format("input{}.bin", inputs.size())));
    inputs.push_back({input.spec.name, {std::move(tensor)}});
  }
  return inputs;
}

}  // namespace weir
