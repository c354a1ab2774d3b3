#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "weir/probe/capture.h"
#include "weir/probe/dump/outline.h"
#include "weir/probe/dump/writer.h"
#include "weir/probe/origins.h"
#include "weir/probe/settings.h"

namespace weir {

// Makes a series of executions under one set of settings into a dump, an operator at a time. It
// keeps no tensor. Which executions to record is the caller's choice. Every method may block.
class Recorder {
 public:
  struct Subject {
    std::string model;
    std::string source;  // Such as "onnx" or "pytorch".
    // No two top-level tensors have one name, and none changes. Each is then summarised once.
    bool single_assignment = false;
    int threads = 1;
    std::optional<std::int64_t> version;
    std::optional<std::string> file;
  };

  Recorder(ProbeSettings settings, std::filesystem::path root, Subject subject);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  [[nodiscard]] const ProbeSettings& settings() const { return settings_; }

  // Abandons any execution that is open, and opens another. Give each a number of its own.
  Status begin(std::int64_t execution, AxesOf axes_of = {});

  // These need an open execution. After a write has failed they do nothing, and finish() says why.
  void record(const Operator& ran);
  void add_tensor(const std::filesystem::path& name, const Tensor& array);
  [[nodiscard]] Capture& capture() { return capture_; }

  // If it fails, nothing of the execution is left.
  Result<Capture> finish();
  void abandon() { writer_.reset(); }

 private:
  using Summaries = std::map<std::pair<bool, std::string>, Summary>;  // By `kernel` and name.

  Summary summary_of(const Operator& ran, const Operand& operand);
  Summary measure(const Operand& operand);  // A failure counts as a failed write.
  [[nodiscard]] Storage storage_for(const Operator& ran) const;

  const ProbeSettings settings_;
  const std::filesystem::path root_;
  const Subject subject_;
  std::optional<DumpFolder> folder_;
  std::unique_ptr<Outline> outline_;  // Until the graph has been written.
  Summaries constants_;

  // Of the open execution.
  std::unique_ptr<ExecutionWriter> writer_;
  Status written_;
  Capture capture_;
  Summaries values_;
  AxesOf axes_of_;
  Origins nans_{Origins::Of::nan};
  Origins infinities_{Origins::Of::infinity};
  int origins_kept_ = 0;
};

}  // namespace weir
