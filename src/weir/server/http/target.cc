#include "weir/server/http/target.h"

#include <charconv>
#include <ranges>

namespace weir::http {
namespace {

std::string percent_decode(std::string_view text) {
  if (!text.contains('%')) return std::string(text);
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const bool escaped =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    i += escaped ? 2 : 0;
  }
  return decoded;
}

}  // namespace

std::vector<std::string> segments_of(std::string_view target) {
  std::vector<std::string> segments;
  segments.reserve(6);
  for (const auto segment : std::views::split(target.substr(0, target.find('?')), '/')) {
    if (!segment.empty()) segments.push_back(percent_decode(std::string_view(segment)));
  }
  return segments;
}

std::optional<std::string> query_value(std::string_view target, std::string_view key) {
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return std::nullopt;
  for (const auto part : std::views::split(target.substr(mark + 1), '&')) {
    const std::string_view pair(part);
    if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) {
      return percent_decode(pair.substr(key.size() + 1));
    }
  }
  return std::nullopt;
}

}  // namespace weir::http
