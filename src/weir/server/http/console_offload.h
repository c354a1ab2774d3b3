#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <utility>

#include "weir/server/http/router.h"

namespace weir::http {

inline constexpr std::size_t kMaxDownloadBytes = 512 << 20;

// An action that may block, as one that does not.
inline std::function<Status(Visit&)> offloaded(std::function<Status(Visit&)> action) {
  return [action = std::move(action)](Visit& visit) {
    const std::shared_ptr<Exchange> exchange = visit.exchange;
    exchange->offload([action, visit = std::move(visit)] mutable {
      Status outcome;
      try {
        outcome = action(visit);
      } catch (const std::exception& failure) {
        outcome = fail(Code::internal, "{}", failure.what());
      }
      if (!outcome) visit.exchange->respond(error_response(outcome.error()));
    });
    return Status();
  };
}

// Makes room for a reply that is built whole in memory.
inline Status hold_download(const Visit& visit, std::size_t bytes) {
  if (bytes <= kMaxDownloadBytes) return visit.exchange->hold(bytes);
  return fail(Code::too_large, "a download may have {} bytes, and this would have {}",
              kMaxDownloadBytes, bytes);
}

}  // namespace weir::http
