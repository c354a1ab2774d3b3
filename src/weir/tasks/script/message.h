#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weir/backend/device.h"
#include "weir/base/log.h"
#include "weir/tasks/script/settings.h"

// What passes between the server and backends/python. A frame is two 64-bit sizes, a JSON array
// that starts with the message's kind, and the bytes of its tensors. Both ends are of one build.
namespace weir::script {

struct FrameSizes {
  std::uint64_t json;
  std::uint64_t tensors;
};

// The server's. A number of 0 marks a request that only fills a row.
std::string complete_frame(const ScriptSettings& settings);
std::string initialize_frame(const ScriptSettings& settings, std::size_t instance, Device device);
std::string execute_frame(std::span<const Request* const> requests);
std::string cancel_frame(RequestId request);
std::string answer_frame(std::uint64_t call, bool last, const Result<Reply>& reply);

// The script's.
struct Started {
  Result<std::string> config;  // As it was completed, or else empty.
};
struct LogLine {
  log::Level level;
  std::string text;
};
struct Response {
  RequestId request;
  bool last;
  Result<Reply> reply;
};
struct Responses {
  bool executed;  // `execute` has returned.
  std::vector<Response> all;
};
struct Call {
  std::uint64_t number;
  bool streams;
  ModelCall call;
};
struct CancelCall {
  std::uint64_t number;
};
using Message = std::variant<Started, LogLine, Responses, Call, CancelCall>;

// It takes any bytes, since a script can write to the socket.
Result<Message> read_message(std::string_view json, std::string_view tensors);

}  // namespace weir::script
