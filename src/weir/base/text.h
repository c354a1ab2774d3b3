#pragma once

#include <charconv>
#include <format>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

// `text` in single quotes, shortened so that a huge value can't make a huge message.
std::string quote(std::string_view text);

// `text` with each control character replaced by a space.
std::string printable(std::string_view text);

// These fold ASCII letters only.
std::string lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
bool mentions(std::string_view name, std::initializer_list<std::string_view> lowercase_words);

std::string_view trim(std::string_view text);

// Whether a byte of UTF-8 is other than the first of its character.
inline bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

// `text` as part of a URL. Letters, digits, "-_.~" and `also_plain` stay as they are.
std::string percent_encode(std::string_view text, std::string_view also_plain = "");

// "host:port", with an IPv6 address in brackets.
std::string host_and_port(std::string_view host, int port);

// `json` with quotes around each bare NaN, Infinity and -Infinity, which Python writes.
std::string quote_non_finite(std::string_view json);

// The number that is the whole of `text`, if there is one and T holds it.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] =
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (error != std::errc() || end != std::to_address(text.end())) return std::nullopt;
  return value;
}

// The items as std::format writes them, with `separator` between each two.
template <typename Range>
std::string joined(const Range& items, char separator) {
  std::string all;
  for (const auto& item : items) all += std::format("{}{}", item, separator);
  if (!all.empty()) all.pop_back();
  return all;
}

// "a, b, c", from the text that `describe` gives for each item.
template <typename Range, typename Describe>
std::string comma_list(const Range& items, Describe describe) {
  std::string list;
  for (const auto& item : items) {
    if (!list.empty()) list += ", ";
    list += describe(item);
  }
  return list;
}

}  // namespace weir
