#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "weir/probe/settings.h"

namespace weir {

// Follows a file of probe settings. What is wrong with it is logged, once, and changes nothing.
class SettingsWatch {
 public:
  // Reads the file before it returns, and then once a second on a thread of its own.
  SettingsWatch(std::filesystem::path file, std::function<void(const ProbeSettings&)> apply);

 private:
  void look();

  const std::filesystem::path file_;
  const std::function<void(const ProbeSettings&)> apply_;
  std::optional<std::string> seen_;  // Its content, or why it could not be read.
  std::jthread thread_;
};

}  // namespace weir
