#include "weir/server/grpc/status.h"

#include <algorithm>
#include <utility>

#include "weir/base/text.h"

namespace weir::rpc {
namespace {

// A message travels as a header, at up to three bytes for one, and clients take 8 KB of those.
constexpr std::size_t kLongestStatusMessage = 2000;

grpc::StatusCode status_code(Code code) {
  // clang-format off
  switch (code) {
    case Code::invalid:         return grpc::INVALID_ARGUMENT;
    case Code::not_found:       return grpc::NOT_FOUND;
    case Code::unsupported:     return grpc::UNIMPLEMENTED;
    case Code::unavailable:     return grpc::UNAVAILABLE;
    case Code::timed_out:       return grpc::DEADLINE_EXCEEDED;
    case Code::cancelled:       return grpc::CANCELLED;
    case Code::internal:        return grpc::INTERNAL;
    case Code::unauthenticated: return grpc::UNAUTHENTICATED;
    case Code::forbidden:       return grpc::PERMISSION_DENIED;
    case Code::too_large:
    case Code::exhausted:       return grpc::RESOURCE_EXHAUSTED;
  }
  // clang-format on
  std::unreachable();
}

}  // namespace

grpc::Status status_of(const Error& error) {
  std::size_t size = std::min(error.message.size(), kLongestStatusMessage);
  while (size > 0 && continues_character(error.message[size])) --size;
  return {status_code(error.code), error.message.substr(0, size)};
}

}  // namespace weir::rpc
