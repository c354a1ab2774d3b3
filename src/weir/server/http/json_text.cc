#include "weir/server/http/json_text.h"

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

}  // namespace weir::http
