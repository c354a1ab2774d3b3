#include "weir/probe/dump/writer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "weir/base/json.h"
#include "weir/probe/dump/names.h"
#include "weir/tensor/files/bin.h"
#include "weir/tensor/files/contents.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHeader =
    "Device and PID,Execution Count,Op Name,Op Type,Op Id,Input/Output,Index,Dtype,Format,Shape,"
    "Max,Min,Mean,Norm,Tensor Path\n";
constexpr std::size_t kMaxBufferedBytes = 1 << 20;

std::string shape_field(const Shape& shape) {
  std::string field;
  for (const std::int64_t size : shape) field += "x" + std::to_string(size);
  return field.empty() ? "1" : field.substr(1);
}

std::string figure_fields(const Summary& summary) {
  if (!summary.finite) return "N/A,N/A,N/A,N/A";
  const auto& [min, max, mean, norm] = *summary.finite;
  return std::format("{},{},{},{}", max, min, mean, norm);
}

// Readers of this file split at every comma, quoted or not.
std::string path_field(const fs::path& folder, const fs::path& file) {
  const bool plain = folder.native().find_first_of(",\"\r\n") == std::string::npos;
  return plain ? folder / file : file;
}

Json to_json(const Operand& operand, const Summary& summary, const Json& file) {
  const auto figure = [&](double Summary::Finite::* field) {
    return summary.finite ? Json((*summary.finite).*field) : Json();
  };
  Json json;
  json["name"] = operand.name;
  json["dtype"] = numpy_name(operand.array.dtype());
  json["shape"] = operand.array.shape();
  json["constant"] = operand.constant;
  json["nan"] = summary.nan;
  json["pos_inf"] = summary.pos_inf;
  json["neg_inf"] = summary.neg_inf;
  json["zeros"] = summary.zeros;
  json["min"] = figure(&Summary::Finite::min);
  json["max"] = figure(&Summary::Finite::max);
  json["mean"] = figure(&Summary::Finite::mean);
  json["norm"] = figure(&Summary::Finite::norm);
  json["file"] = file;
  return json;
}

}  // namespace

ExecutionWriter::ExecutionWriter(DumpFolder& folder, std::int64_t execution, bool weights)
    : folder_(&folder),
      execution_(execution),
      weights_(weights),
      final_(folder.data() / std::to_string(execution)),
      staging_(folder.data() / std::format(".{}.unfinished", execution)),
      rows_(kHeader) {}

Status ExecutionWriter::add(const Operator& ran, std::span<const Summary> summaries,
                            Storage storage, const AxesOf& axes_of) {
  const std::string id = id_of(ran.path);
  const fs::path place = folder_of(ran.path);
  const std::string lead = std::format("{},{},{},{},{}", folder_->name(), execution_,
                                       name_of(ran.path), safe_name(ran.type), id);
  Json line = {{"id", id},
               {"name", ran.path.back().name},
               {"type", ran.type},
               {"folder", place},
               {"kernel", ran.kernel},
               {"inputs", Json::array()},
               {"outputs", Json::array()}};
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    const bool input = i < ran.inputs.size();
    const std::size_t index = input ? i : i - ran.inputs.size();
    const Operand& operand = (input ? ran.inputs : ran.outputs)[index];
    const std::string file =
        std::format("{}tensor{}.bin", input ? "before/in" : "after/out", index);
    const bool weight = operand.constant && raw_size(operand.array) > kSmallConstantBytes;
    const bool stored = storage != Storage::nothing && (weights_ || !weight);
    if (stored) {
      WEIR_LET(const Tensor array, operand.device ? operand.device->fetch() : operand.array);
      WEIR_TRY(store(ran, place / file, array, storage));
    }
    std::format_to(std::back_inserter(rows_), "{},{},{},{},nd,{},{},{}\n", lead,
                   input ? "input" : "output", index, atb_name(operand.array.dtype()),
                   shape_field(operand.array.shape()), figure_fields(summaries[i]),
                   stored ? path_field(final_, place / file) : "N/A");
    Json described = to_json(operand, summaries[i], stored ? Json(file) : Json());
    if (const auto axes = stored && axes_of ? axes_of(operand) : std::nullopt) {
      described["axes"] = *axes;
    }
    line[input ? "inputs" : "outputs"].push_back(std::move(described));
  }
  if (storage != Storage::nothing) {
    WEIR_TRY(folder_->append(staging_ / place / "op_param.json", {ran.parameters}));
  }
  lines_.append(dump(line)).push_back('\n');
  return lines_.size() < kMaxBufferedBytes ? Status() : flush();
}

Status ExecutionWriter::store(const Operator& ran, const fs::path& file, const Tensor& array,
                              Storage storage) {
  const std::string name = file.filename();
  if (storage == Storage::headers) {
    return folder_->append(staging_ / file, {bin_reference(array, name)});
  }
  if (storage == Storage::once && !array.bytes().empty()) {
    const Tensor raw = raw_form(array);
    const XXH128_hash_t hash = XXH3_128bits(raw.bytes().data(), raw.bytes().size());
    const auto [alias, first] = aliases_.try_emplace(
        {array.dtype(), array.shape(), hash.low64, hash.high64}, id_of(ran.path) + "_" + name);
    if (!first) return folder_->append(staging_ / file, {bin_reference(array, alias->second)});
  }
  return add_tensor(file, array);
}

Status ExecutionWriter::add_tensor(const fs::path& name, const Tensor& array) {
  return folder_->append(staging_ / name, {bin_header(array), as_text(raw_form(array).bytes())});
}

Status ExecutionWriter::flush() {
  WEIR_TRY(folder_->append(staging_ / "statistic.csv", {std::exchange(rows_, {})}));
  return folder_->append(staging_ / "operators.jsonl", {std::exchange(lines_, {})});
}

Result<fs::path> ExecutionWriter::finish(std::string_view capture_json) {
  WEIR_TRY(flush());
  WEIR_TRY(folder_->append(staging_ / "capture.json", {capture_json, "\n"}));
  std::error_code error;
  fs::rename(staging_, final_, error);
  if (error) return fail(Code::unavailable, "can't write {}: {}", final_.string(), error.message());
  return final_;
}

}  // namespace weir
