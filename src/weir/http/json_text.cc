#include "weir/http/json_text.h"

#include <simdjson.h>

#include <format>

namespace weir::http {

bool append_json_string(std::string_view text, std::string& out) {
  const bool valid = simdjson::validate_utf8(text);
  out += '"';
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      out += {'\\', c};
    } else if (byte < 0x20) {
      out += std::format("\\u{:04x}", byte);
    } else if (byte >= 0x80 && !valid) {
      out += "\\ufffd";
    } else {
      out += c;
    }
  }
  out += '"';
  return valid;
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

}  // namespace weir::http
