#include "weir/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <atomic>
#include <memory>
#include <nlohmann/json.hpp>

#include "weir/base/text.h"

namespace weir::log {
namespace {

constexpr const char* kTextPattern = "%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v";
// The message is the rest of the object.
constexpr const char* kJsonPattern = R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l",%v)";

std::atomic<Format> g_format = Format::text;
std::atomic<Level> g_least = Level::info;

spdlog::logger& logger() {
  // Never destroyed: a thread stuck in a runtime may still log while the process exits.
  static auto* const instance = [] {
    auto* made =
        new spdlog::logger("weir", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made->set_pattern(kTextPattern);
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  if (level <= Level::info) return spdlog::level::info;
  return level == Level::warning ? spdlog::level::warn : spdlog::level::err;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void configure(Format format, Level least) {
  g_format = format;
  g_least = least;
  logger().set_pattern(format == Format::json ? kJsonPattern : kTextPattern);
}

Format format() { return g_format; }
Level least() { return g_least; }
bool shows(Level level) { return level >= g_least.load(std::memory_order_relaxed); }

void event(Level level, std::string_view message, std::initializer_list<Field> fields) {
  if (!shows(level)) return;
  const bool json = g_format == Format::json;
  // Names come from clients and model files, and must not forge lines or drive the terminal.
  std::string line = json ? R"("message":)" + json_string(message) : printable(message);
  for (const auto& [name, value] : fields) {
    const auto* text = std::get_if<std::string_view>(&value);
    if (text != nullptr && text->empty()) continue;
    const std::string shown =
        text != nullptr ? json_string(*text) : std::format("{}", std::get<double>(value));
    line += json ? std::format(R"(,"{}":{})", name, shown) : std::format(" {}={}", name, shown);
  }
  if (json) line += '}';
  logger().log(to_spdlog(level), line);
}

void write(Level level, std::string_view format, std::format_args args) {
  event(level, std::vformat(format, args), {});
}

}  // namespace weir::log
