#include "weir/tensor/files/safetensors.h"

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "weir/base/text.h"

namespace weir {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kMaxIndexBytes = 100'000'000;  // The format's own limit.

constexpr auto kSafetensorsTypes = std::to_array<std::pair<std::string_view, DType>>({
    {"BOOL", DType::boolean},
    {"I8", DType::int8},
    {"I16", DType::int16},
    {"I32", DType::int32},
    {"I64", DType::int64},
    {"U8", DType::uint8},
    {"U16", DType::uint16},
    {"U32", DType::uint32},
    {"U64", DType::uint64},
    {"F4", DType::float4_e2m1},
    {"F6_E2M3", DType::float6_e2m3},
    {"F6_E3M2", DType::float6_e3m2},
    {"F8_E4M3", DType::float8_e4m3fn},
    {"F8_E4M3FNUZ", DType::float8_e4m3fnuz},
    {"F8_E5M2", DType::float8_e5m2},
    {"F8_E5M2FNUZ", DType::float8_e5m2fnuz},
    {"F8_E8M0", DType::float8_e8m0},
    {"F16", DType::fp16},
    {"BF16", DType::bf16},
    {"F32", DType::fp32},
    {"F64", DType::fp64},
    {"C64", DType::complex64},
});

Result<DType> dtype_of(const Json& entry) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string()) return invalid("it has no dtype");
  const auto& given = entry["dtype"].get_ref<const std::string&>();
  for (const auto& [name, dtype] : kSafetensorsTypes) {
    if (name == given) return dtype;
  }
  return fail(Code::unsupported, "dtype {} is not a known type", quote(given));
}

Result<std::vector<std::int64_t>> integers(const Json& entry, const char* key) {
  if (entry.contains(key) && entry[key].is_array() &&
      std::ranges::all_of(entry[key], &Json::is_number_integer)) {
    return entry[key].get<std::vector<std::int64_t>>();
  }
  return invalid("its {} must be a list of integers", key);
}

Result<Tensor> read_entry(const Json& entry, const Contents& data) {
  WEIR_LET(const DType dtype, dtype_of(entry));
  WEIR_LET(Shape shape, integers(entry, "shape"));
  WEIR_LET(const auto offsets, integers(entry, "data_offsets"));
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1]) {
    return invalid("its data_offsets must be a beginning and an end");
  }
  if (offsets[1] > std::ssize(data.bytes)) {
    return invalid("the file is cut short: {} of {} bytes follow its header", data.bytes.size(),
                   offsets[1]);
  }
  return checked_tensor(dtype, std::move(shape),
                        {data.bytes.substr(offsets[0], offsets[1] - offsets[0]), data.owner});
}

}  // namespace

Result<std::vector<NamedArray>> from_safetensors(const Contents& file) {
  std::uint64_t length = 0;
  if (file.bytes.size() < sizeof length) return invalid("the safetensors header is cut short");
  std::memcpy(&length, file.bytes.data(), sizeof length);
  if (length > kMaxIndexBytes) {
    return invalid("not a safetensors file: its header claims {} bytes; the limit is {}", length,
                   kMaxIndexBytes);
  }
  const std::string_view rest = file.bytes.substr(sizeof length);
  if (length > rest.size()) return invalid("the safetensors header is cut short");
  const Json header = Json::parse(rest.substr(0, length), nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) return invalid("the safetensors header is not a JSON object");

  std::vector<NamedArray> arrays;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    WEIR_LET_IN(quote(name), auto array, read_entry(entry, {rest.substr(length), file.owner}));
    arrays.emplace_back(name, std::move(array));
  }
  return arrays;
}

}  // namespace weir
