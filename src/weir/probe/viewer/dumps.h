#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/probe/compare/execution.h"

namespace weir::viewer {

// One execution of a dump, or a tensor file with each array as an operator.
struct Dump {
  std::filesystem::path path;
  std::filesystem::file_time_type written;
  compare::Execution execution;
  bool strays = false;  // It names files outside itself, which are left out.

  // `tensor` is such as "output0" or "input1".
  [[nodiscard]] Result<Tensor> tensor(std::string_view operator_id, std::string_view tensor) const;
};

// How a tensor is named within its operator.
std::string key_of(const compare::Slot& slot);

// The dumps under some roots, each of which is a folder or a tensor file. A dump's name is the
// position of its root and then its path from there, as in "0/data/0_123/4". No name reaches a file
// outside the roots, by a link or otherwise. Thread-safe, and every call may block.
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

 private:
  const std::vector<std::filesystem::path> roots_;

  // Each slice of a tensor opens its dump, and a difference takes turns between two.
  static constexpr std::size_t kRemembered = 2;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Dump>> recent_;
};

}  // namespace weir::viewer
