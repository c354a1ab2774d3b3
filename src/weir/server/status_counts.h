#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

// How many of this process's requests have ended with each status. Thread-safe.
namespace weir {

// `route` is a pattern or a method's name, and never a client's own text.
void count_status(std::string_view transport, std::string_view route, int status);

std::map<std::tuple<std::string, std::string, int>, std::uint64_t> status_counts();

}  // namespace weir
