#include "weir/server/request_record.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <random>

#include "weir/base/log.h"

namespace weir {
namespace {

constexpr std::size_t kMaxRequestIdBytes = 128;

// Counts on from a random start, so that replicas' ids differ.
std::string next_request_id() {
  static std::atomic<std::uint64_t> next =
      (std::uint64_t{std::random_device()()} << 26) | std::uint64_t{1} << 58;
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), next++, 16).ptr};
}

bool fit_for_log(std::string_view id) {
  return !id.empty() && id.size() <= kMaxRequestIdBytes &&
         std::ranges::all_of(id, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

RequestRecord::RequestRecord(std::string_view transport_name, std::string_view route_name,
                             std::string_view offered)
    : transport(transport_name),
      route(route_name),
      named(fit_for_log(offered)),
      id(named ? std::string(offered) : next_request_id()) {}

void RequestRecord::share_id(std::string& body_id) {
  if (body_id.empty() && named) body_id = id;
  if (fit_for_log(body_id)) id = body_id;
}

void RequestRecord::finish(int status, std::string_view error, bool fault) const {
  if (!fault && !log::shows(log::Level::request)) return;
  const std::chrono::duration<double, std::milli> elapsed = Clock::now() - arrival;
  log::event(fault ? log::Level::error : log::Level::request, "request",
             {{"request_id", id},
              {"transport", transport},
              {"route", route},
              {"model", model},
              {"status", static_cast<double>(status)},
              {"ms", std::round(elapsed.count() * 1000) / 1000},
              {"error", error}});
}

}  // namespace weir
