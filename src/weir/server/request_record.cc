#include "weir/server/request_record.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <random>

#include "weir/base/log.h"
#include "weir/server/status_counts.h"

namespace weir {
namespace {

constexpr std::size_t kMaxRequestIdBytes = 128;

std::atomic<const RequestRecord::Tracer*> g_tracer = nullptr;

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

void RequestRecord::trace_with(Tracer tracer) { g_tracer = new Tracer(std::move(tracer)); }

void RequestRecord::begin_trace(std::string_view method, TraceHeaders caller) {
  const Tracer* const tracer = g_tracer;
  if (tracer == nullptr) return;
  // Names and attributes follow OpenTelemetry's conventions for HTTP and for RPC.
  const bool http = transport == "http";
  const std::string name =
      http ? std::format("{} {}", method, route) : std::string(route.substr(1));
  trace = (*tracer)(name, arrival, caller);
  if (!trace) return;
  trace->set(http ? "http.request.method" : "rpc.system", http ? method : transport);
  if (http) trace->set("http.route", route);
}

void RequestRecord::attach(Request& request) {
  if (request.id.empty() && named) request.id = id;
  if (fit_for_log(request.id)) id = request.id;
  request.trace = trace;
}

void RequestRecord::finish(int status, std::string_view error, bool fault) const {
  count_status(transport, route, status);
  if (trace) {
    const bool http = transport == "http";
    trace->set(http ? "http.response.status_code" : "rpc.grpc.status_code", status);
    trace->set("weir.request.id", id);
    if (http ? status >= 500 : status != 0) trace->fail(error);
    trace->end(Clock::now());
  }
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
