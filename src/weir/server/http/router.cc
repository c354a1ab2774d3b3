#include "weir/server/http/router.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/http/compression.h"
#include "weir/server/http/origin.h"
#include "weir/server/http/target.h"

namespace weir::http {
namespace {

// Names, compresses and logs a response on its way out.
class RecordedExchange final : public Exchange {
 public:
  RecordedExchange(std::shared_ptr<Exchange> inner, std::string_view route,
                   const HttpRequest& request, Response (*refuse)(const Error&) = nullptr)
      : record("http", route, request.request_id),
        inner_(std::move(inner)),
        refuse_(refuse),
        coding_(wanted_coding(request.accept_encoding)) {}

  void respond(Response&& response) override {
    const Status held = refuse_ != nullptr ? hold_reply(response.size()) : Status();
    if (!held) response = refuse_(held.error());
    record.finish(response.status, response.error, response.status == 500);
    response.request_id = std::move(record.id);
    if (!coding_ || response.status != 200) return inner_->respond(std::move(response));
    inner_->offload([inner = inner_, coding = *coding_, response = std::move(response)] mutable {
      inner->respond(compress(std::move(response), coding));
    });
  }

  void on_hangup(std::move_only_function<void()> action) override {
    inner_->on_hangup(std::move(action));
  }
  void offload(std::move_only_function<void()> work) override { inner_->offload(std::move(work)); }

  Status hold(std::size_t bytes) override { return inner_->hold(bytes); }
  void release() override { inner_->release(); }
  Status hold_reply(std::size_t bytes) override { return inner_->hold_reply(bytes); }

  RequestRecord record;

 private:
  std::shared_ptr<Exchange> inner_;
  Response (*refuse_)(const Error&);  // Null for what must be answered however full memory is.
  std::optional<Coding> coding_;
};

using Segments = std::span<const std::string>;

bool match(Segments pattern, Segments path, Visit& visit) {
  for (const std::string& part : pattern) {
    if (path.empty()) return false;
    const std::string& segment = path.front();
    path = path.subspan(1);
    if (part == "{name}") {
      visit.name = segment;
    } else if (part == "{model}") {
      visit.model = {segment};
      if (path.size() < 2 || path[0] != "versions") continue;
      visit.model.version = parse_number<std::int64_t>(path[1]);
      if (!visit.model.version) return false;
      path = path.subspan(2);
    } else if (part != segment) {
      return false;
    }
  }
  return path.empty();
}

class Router {
 public:
  Router(Routes routes, Access access, std::size_t max_body_bytes)
      : access_(std::move(access)), max_body_bytes_(max_body_bytes) {
    for (Route& route : routes) entries_.emplace_back(segments_of(route.pattern), std::move(route));
  }

  void answer(HttpRequest&& request, const std::shared_ptr<Exchange>& exchange) const {
    const std::vector<std::string> path = segments_of(request.target);
    Visit visit{.request = std::move(request), .access = &access_};
    if (const Route* route = find(visit.request.method, path, visit)) {
      return follow(*route, visit, exchange);
    }
    RecordedExchange(exchange, "", visit.request).respond(no_route(path, visit));
  }

  [[nodiscard]] std::string_view route_of(const HttpRequest& request) const {
    Visit unused{};
    const Route* route = find(request.method, segments_of(request.target), unused);
    return route != nullptr ? route->pattern : std::string_view();
  }

 private:
  const Route* find(std::string_view method, Segments path, Visit& visit) const {
    if (method == "HEAD") method = "GET";
    const bool based = path.size() > 1 && path.front() == "models";
    // How many segments name the model.
    for (std::size_t named = based ? 1 : 0; named <= (based ? std::min(path.size() - 1, 2UZ) : 0);
         ++named) {
      const Segments rest = based ? path.subspan(1 + named) : path;
      for (const auto& [pattern, route] : entries_) {
        if (route.method != method || (based && !route.per_model) || !match(pattern, rest, visit)) {
          continue;
        }
        if (based) visit.base_model = joined(path.subspan(1, named), '/');
        return &route;
      }
    }
    return nullptr;
  }

  void follow(const Route& route, Visit& visit, const std::shared_ptr<Exchange>& exchange) const {
    const HttpRequest& request = visit.request;
    const bool only_looks = route.method == "GET";
    const auto recorded = std::make_shared<RecordedExchange>(exchange, route.pattern, request,
                                                             only_looks ? nullptr : route.refuse);
    // Probes and scrapes would drown the rest.
    if (!only_looks || !request.traceparent.empty()) {
      recorded->record.begin_trace(route.method, {request.traceparent, request.tracestate});
    }
    visit.exchange = recorded;
    visit.record = &recorded->record;
    if (route.pattern.contains("{model}")) visit.record->model = visit.model.name;
    Status allowed = visit.allow(route.role);
    if (allowed && visit.request.late && route.role != Role::anyone && !only_looks) {
      allowed = fail(Code::unavailable, "the server is stopping");
    }
    if (!allowed) return recorded->respond(route.refuse(allowed.error()));
    if (visit.request.body.size() <= kInlineBodyBytes && visit.request.content_encoding.empty()) {
      return act(route, visit);
    }
    recorded->offload([this, &route, visit = std::move(visit)] mutable { act(route, visit); });
  }

  void act(const Route& route, Visit& visit) const {
    const Status started =
        decompress(visit.request, *visit.exchange, max_body_bytes_).and_then([&] {
          return route.action(visit);
        });
    if (!started) visit.exchange->respond(route.refuse(started.error()));
  }

  [[nodiscard]] Response no_route(Segments path, Visit& visit) const {
    std::vector<std::string_view> methods;
    for (const std::string_view method : {"GET", "HEAD", "POST", "PUT", "DELETE"}) {
      if (find(method, path, visit) != nullptr) methods.push_back(method);
    }
    if (!methods.empty()) return wrong_method(visit.request, comma_list(methods, std::identity()));
    return error_response(
        404,
        std::format("there is no route {}; inference is POST /v2/models/NAME/infer, and text "
                    "or an image goes to /models/NAME, /v1/embeddings, /embed, /rerank or /predict",
                    quote(visit.request.target)));
  }

  std::vector<std::pair<std::vector<std::string>, Route>> entries_;
  Access access_;
  std::size_t max_body_bytes_;
};

}  // namespace

Status Visit::allow(Role needed) const {
  WEIR_TRY(access->allow(needed, presented_key(request.authorization, request.api_key)));
  if (needed != Role::admin) return {};
  WEIR_TRY(require_own_origin(request));
  return access->admin_key ? Status() : require_local_host(request);
}

std::optional<std::string> Visit::query(std::string_view key) const {
  return query_value(request.target, key);
}

Status Visit::send(Result<std::string> json) const {
  if (!json) return std::unexpected(std::move(json).error());
  exchange->respond({.body = *std::move(json)});
  return {};
}

Handler make_router(Routes routes, Access access, std::size_t max_body_bytes) {
  const auto router =
      std::make_shared<const Router>(std::move(routes), std::move(access), max_body_bytes);
  return {std::bind_front(&Router::answer, router), std::bind_front(&Router::route_of, router)};
}

}  // namespace weir::http
