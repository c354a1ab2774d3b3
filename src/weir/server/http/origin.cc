#include "weir/server/http/origin.h"

#include <algorithm>

#include "weir/base/text.h"

namespace weir::http {

Status require_own_origin(const HttpRequest& request) {
  const std::string_view origin = request.origin;
  const std::size_t scheme = origin.find("://");
  if (origin.empty() || (scheme != std::string_view::npos &&
                         equal_ignoring_case(origin.substr(scheme + 3), request.host))) {
    return {};
  }
  return fail(Code::forbidden, "a page from {} may not do this", quote(origin));
}

Status require_local_host(const HttpRequest& request) {
  if (request.forwarded) {
    return fail(Code::forbidden, "without --admin-key this may not be asked through a proxy");
  }
  const std::string name = lower(request.host.substr(0, request.host.find(':')));
  const bool numeric = name.starts_with('[') || std::ranges::all_of(name, [](char c) {
                         return c == '.' || (c >= '0' && c <= '9');
                       });
  if (numeric || name == "localhost") return {};
  return fail(Code::forbidden,
              "without --admin-key this must be asked of localhost or an IP address, not of {}",
              quote(request.host));
}

}  // namespace weir::http
