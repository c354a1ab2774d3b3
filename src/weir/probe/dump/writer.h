#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "weir/backend/operator.h"
#include "weir/probe/dump/folder.h"
#include "weir/tensor/statistics/summary.h"

namespace weir {

// How much of an operator's tensors is stored.
enum class Storage : std::uint8_t {
  nothing,  // Their statistics only.
  headers,
  once,  // One that repeats an earlier one's content is an alias of it.
  all,
};

// What each axis of a tensor is made of, such as "batch*12", where that is known.
using AxesOf = std::function<std::optional<std::vector<std::string>>(const Operand&)>;

// Writes one execution. Until finish() it lies in a hidden folder, which goes if it is abandoned.
class ExecutionWriter {
 public:
  // Larger constants are stored only with `weights`: the model's file has them already.
  static constexpr std::size_t kSmallConstantBytes = 64 << 10;

  ExecutionWriter(DumpFolder& folder, std::int64_t execution, bool weights = false);
  ExecutionWriter(const ExecutionWriter&) = delete;
  ExecutionWriter& operator=(const ExecutionWriter&) = delete;
  ~ExecutionWriter() { folder_->remove(staging_); }

  // `summaries` are of its inputs, and then of its outputs.
  Status add(const Operator& ran, std::span<const Summary> summaries, Storage storage,
             const AxesOf& axes_of = {});

  Status add_tensor(const std::filesystem::path& name, const Tensor& array);

  // Gives the execution's folder.
  Result<std::filesystem::path> finish(std::string_view capture_json);

 private:
  using Content = std::tuple<DType, Shape, std::uint64_t, std::uint64_t>;

  Status store(const Operator& ran, const std::filesystem::path& file, const Tensor& array,
               Storage storage);
  Status flush();

  DumpFolder* folder_;
  std::int64_t execution_;
  bool weights_;
  std::filesystem::path final_;
  std::filesystem::path staging_;
  std::string rows_;   // Of statistic.csv, yet to be written.
  std::string lines_;  // Of operators.jsonl.
  std::map<Content, std::string> aliases_;
};

}  // namespace weir
