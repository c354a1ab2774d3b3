#pragma once

#include <cstdint>
#include <format>
#include <string_view>

// One line an event, on standard error.
namespace weir::log {

enum class Level : std::uint8_t { info, warning, error };

void write(Level level, std::string_view format, std::format_args args);

template <typename... Args>
void info(std::format_string<const Args&...> format, const Args&... args) {
  write(Level::info, format.get(), std::make_format_args(args...));
}

template <typename... Args>
void warning(std::format_string<const Args&...> format, const Args&... args) {
  write(Level::warning, format.get(), std::make_format_args(args...));
}

template <typename... Args>
void error(std::format_string<const Args&...> format, const Args&... args) {
  write(Level::error, format.get(), std::make_format_args(args...));
}

}  // namespace weir::log
