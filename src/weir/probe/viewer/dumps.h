#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/probe/compare/execution.h"

namespace weir::viewer {

// One execution of a dump, one request of its executions, or a tensor file.
struct Dump {
  std::filesystem::path path;
  std::optional<std::string> request;
  std::vector<std::filesystem::path> batches;  // The executions that it is made from, in order.
  std::filesystem::file_time_type written;
  compare::Execution execution;

  // `key` is such as "output0" or "input1".
  [[nodiscard]] Result<const compare::Slot*> slot(std::string_view operator_id,
                                                  std::string_view key) const;

  // As it is stored, or with `real` dequantized.
  [[nodiscard]] Result<Tensor> tensor(std::string_view operator_id, std::string_view key,
                                      bool real = false) const;
};

// The dumps under some roots, each of which is a folder or a tensor file. A dump's name is the
// position of its root and then its path from there, as in "0/data/0_123/4". With "//ID" after it,
// it names that request, and all its parts in other executions. No name reaches a file outside the
// roots, by a link or otherwise. Thread-safe, and every call may block.
class Dumps {
 public:
  struct Entry {
    std::string name;
    std::filesystem::path path;
    std::filesystem::file_time_type written;
  };

  explicit Dumps(std::vector<std::filesystem::path> roots) : roots_(std::move(roots)) {}

  [[nodiscard]] std::vector<Entry> list() const;  // Newest first.
  [[nodiscard]] Result<std::shared_ptr<const Dump>> open(std::string_view name) const;

  // Those of one root's latest run, in order.
  [[nodiscard]] std::vector<Entry> latest_run(std::size_t root) const;

 private:
  [[nodiscard]] std::vector<Entry> list(std::size_t root) const;

  const std::vector<std::filesystem::path> roots_;

  // Each slice of a tensor opens its dump, and a difference takes turns between two.
  static constexpr std::size_t kRemembered = 2;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Dump>> recent_;
};

}  // namespace weir::viewer
