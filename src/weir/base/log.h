#pragma once

#include <cstdint>
#include <format>
#include <initializer_list>
#include <string_view>
#include <variant>

// One line an event, on standard error.
namespace weir::log {

enum class Level : std::uint8_t { request, info, warning, error };
enum class Format : std::uint8_t { text, json };

// For the whole process. Until this is called, lines are text, from Level::info up.
void configure(Format format, Level least);
Format format();
Level least();
bool shows(Level level);

struct Field {
  std::string_view name;
  std::variant<std::string_view, double> value;  // Left out if it is empty text.
};

void event(Level level, std::string_view message, std::initializer_list<Field> fields);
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
