#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/server/access.h"
#include "weir/server/http/message.h"
#include "weir/server/request_record.h"
#include "weir/server/service.h"

namespace weir::http {

// A request that has found its route. Its body is no longer compressed.
struct Visit {
  HttpRequest request;
  std::shared_ptr<Exchange> exchange;
  ModelName model;                        // What {model} matched.
  std::string name;                       // What {name} matched.
  std::optional<std::string> base_model;  // The NAME of a path that starts with /models/NAME.
  const Access* access;
  RequestRecord* record;  // May be changed until the request is handed to another thread.

  // For a request that asks for more than its route does.
  [[nodiscard]] Status allow(Role needed) const;

  [[nodiscard]] std::optional<std::string> query(std::string_view key) const;

  // Responds with a JSON document, or passes its error on.
  Status send(Result<std::string> json) const;
};

struct Route {
  std::string_view method;  // GET also takes HEAD.
  // Such as "/v2/models/{model}/infer". {name} is any one segment, and {model} is NAME or
  // NAME/versions/V.
  std::string_view pattern;
  Role role;
  // Responds through the exchange, now or later, or else fails. It must not block: with a small
  // body it runs on an I/O thread.
  std::function<Status(Visit&)> action;
  Response (*refuse)(const Error&) = error_response;
  bool per_model = false;  // It is also found under /models/NAME and /models/OWNER/NAME.
};

using Routes = std::vector<Route>;

inline auto on(Service& service, Status (*action)(Service&, Visit&)) {
  return std::bind_front(action, std::ref(service));
}

// Gives each request to the first route that matches, once its key and origin have been checked.
Handler make_router(Routes routes, Access access, std::size_t max_body_bytes);

}  // namespace weir::http
