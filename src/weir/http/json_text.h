#pragma once

#include <string>
#include <string_view>

namespace weir::http {

// Appends `text` in quotes. Returns false if it is not UTF-8, having written U+FFFD for each byte
// outside ASCII.
bool append_json_string(std::string_view text, std::string& out);

// `json` with quotes around each bare NaN, Infinity and -Infinity, which Python writes.
std::string quote_non_finite(std::string_view json);

}  // namespace weir::http
