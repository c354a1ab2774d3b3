#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

#include "weir/base/error.h"

namespace weir::hub {

// What the environment variables ask for, read as huggingface_hub reads them.
struct Environment {
  std::filesystem::path cache;  // Absolute.
  std::string endpoint;         // With no slash at the end.
  std::string token;            // Empty if there is none. Must never reach a message.
  bool token_withheld = false;  // Then `token` is empty, whatever is set or stored.
  bool offline = false;
  std::chrono::seconds patience{};  // How long a connection may stall.
  std::string ca_file;              // Either may be empty.
  std::string ca_folder;
};

// `get` is std::getenv, or a stand-in for it.
Result<Environment> read_environment(const std::function<const char*(const char*)>& get);

}  // namespace weir::hub
