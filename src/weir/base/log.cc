#include "weir/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <memory>

#include "weir/base/text.h"

namespace weir::log {
namespace {

spdlog::logger& logger() {
  // Never destroyed: a thread stuck in a runtime may still log while the process exits.
  static auto* const instance = [] {
    auto* made =
        new spdlog::logger("weir", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v");
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  if (level == Level::info) return spdlog::level::info;
  return level == Level::warning ? spdlog::level::warn : spdlog::level::err;
}

}  // namespace

void write(Level level, std::string_view format, std::format_args args) {
  // Names come from model files, and must not forge lines or drive the terminal.
  logger().log(to_spdlog(level), printable(std::vformat(format, args)));
}

}  // namespace weir::log
