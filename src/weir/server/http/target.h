#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The parts of a request's target, percent-decoded.
namespace weir::http {

std::vector<std::string> segments_of(std::string_view target);
std::optional<std::string> query_value(std::string_view target, std::string_view key);

}  // namespace weir::http
