#include "weir/base/text.h"

#include <algorithm>
#include <format>

namespace weir {
namespace {

char fold(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  if (text.size() <= kLongest) return "'" + std::string(text) + "'";
  std::size_t end = kLongest;
  while (end > 0 && continues_character(text[end])) --end;
  return "'" + std::string(text.substr(0, end)) + "...'";
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char c) { return c < 0x20 || c == 0x7F; }, ' ');
  return result;
}

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), fold);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, fold, fold);
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> lowercase_words) {
  const std::string folded = lower(name);
  return std::ranges::any_of(lowercase_words, [&](auto word) { return folded.contains(word); });
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::string percent_encode(std::string_view text, std::string_view also_plain) {
  constexpr std::string_view kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.~";
  std::string escaped;
  for (const char c : text) {
    const bool plain = kPlain.contains(c) || also_plain.contains(c);
    escaped += plain ? std::string(1, c) : std::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return escaped;
}

std::string host_and_port(std::string_view host, int port) {
  return host.contains(':') ? std::format("[{}]:{}", host, port) : std::format("{}:{}", host, port);
}

std::string quote_non_finite(std::string_view json) {
  std::string quoted;
  bool in_string = false;
  while (!json.empty()) {
    std::size_t taken = in_string && json.front() == '\\' ? 2 : 1;
    bool bare = false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !json.starts_with(word)) continue;
      taken = word.size();
      bare = true;
    }
    in_string = in_string != (json.front() == '"');
    const std::string_view token = json.substr(0, taken);
    quoted.append(bare ? "\"" : "").append(token).append(bare ? "\"" : "");
    json.remove_prefix(token.size());
  }
  return quoted;
}

}  // namespace weir
