#pragma once

#include <string>
#include <string_view>

namespace weir::http {

// Appends `text` in quotes. Returns false if it is not UTF-8, having written U+FFFD for each byte
// outside ASCII.
bool append_json_string(std::string_view text, std::string& out);

}  // namespace weir::http
