#include "weir/http/routes.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "weir/base/text.h"
#include "weir/http/infer_reply.h"
#include "weir/http/infer_request.h"
#include "weir/http/text_reply.h"
#include "weir/http/text_routes.h"
#include "weir/service/report_json.h"

namespace weir::http {
namespace {

using Path = std::span<const std::string>;
using ExchangePtr = std::shared_ptr<Exchange>;

std::string percent_decode(std::string_view text) {
  if (!text.contains('%')) return std::string(text);
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const bool escaped =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    i += escaped ? 2 : 0;
  }
  return decoded;
}

std::vector<std::string> segments_of(std::string_view target) {
  std::vector<std::string> segments;
  segments.reserve(6);
  for (const auto segment : std::views::split(target.substr(0, target.find('?')), '/')) {
    if (!segment.empty()) segments.push_back(percent_decode(std::string_view(segment)));
  }
  return segments;
}

std::optional<std::string> query_value(std::string_view target, std::string_view key) {
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return std::nullopt;
  for (const auto part : std::views::split(target.substr(mark + 1), '&')) {
    const std::string_view pair(part);
    if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) {
      return percent_decode(pair.substr(key.size() + 1));
    }
  }
  return std::nullopt;
}

bool is(Path path, std::initializer_list<std::string_view> segments) {
  return std::ranges::equal(path, segments);
}

Response json_response(Result<std::string> json) {
  return json ? Response{.json = *std::move(json)} : error_response(json.error());
}

Result<InferRequest> decode(const Service& service, const ModelName& model,
                            const Request& request) {
  WEIR_TRY(require_uncompressed(request));
  WEIR_LET(const std::size_t size, json_size(request));
  if (size > 0) return decode_infer(request.body, size);
  WEIR_LET(const ModelReport report, service.report(model));
  return decode_bare(request.body, report.facts.contract);
}

Completion reply_to(ExchangePtr exchange, std::string model, ReplyFormat format) {
  return [exchange = std::move(exchange), model = std::move(model),
          format = std::move(format)](Result<Reply> reply) mutable {
    if (!reply) {
      exchange->respond(error_response(reply.error()));
    } else if (elements_to_encode(*reply, format) <= kInlineElements) {
      exchange->respond(encode_infer(model, *reply, format));
    } else {
      exchange->offload(
          [exchange, model = std::move(model), format = std::move(format),
           reply = *std::move(reply)] { exchange->respond(encode_infer(model, reply, format)); });
    }
  };
}

Status start_inference(Service& service, const ModelName& model, const Request& request,
                       const ExchangePtr& exchange) {
  auto decoded = decode(service, model, request);
  if (!decoded) {
    WEIR_TRY(service.report(model));  // A wrong name is the more basic mistake.
    return std::unexpected(decoded.error().within("model " + quote(model.name)));
  }
  WEIR_LET(Ticket ticket,
           service.infer(model, std::move(decoded->request),
                         reply_to(exchange, model.name, std::move(decoded->format))));
  exchange->on_hangup([ticket = std::move(ticket)] { ticket.cancel(); });
  return {};
}

void infer(Service& service, ModelName model, Request request, const ExchangePtr& exchange) {
  const bool small = request.body.size() <= kInlineBodyBytes;
  auto work = [&service, model = std::move(model), request = std::move(request), exchange] {
    const Status started = start_inference(service, model, request, exchange);
    if (!started) exchange->respond(error_response(started.error()));
  };
  exchange->run(small, std::move(work));
}

// A path of the form ROOT/models/NAME[/versions/V]/REST.
struct ModelPath {
  std::string_view root;
  ModelName model;
  Path rest;
};

std::optional<ModelPath> parse_model_path(Path path) {
  if (path.size() < 3 || path[1] != "models") return std::nullopt;
  ModelPath parsed{path[0], {path[2]}, path.subspan(3)};
  if (parsed.rest.size() >= 2 && parsed.rest[0] == "versions") {
    parsed.model.version = parse_number<std::int64_t>(parsed.rest[1]);
    if (!parsed.model.version) return std::nullopt;
    parsed.rest = parsed.rest.subspan(2);
  }
  return parsed;
}

// The answer to a GET, or nothing if the path is not one of these.
std::optional<Response> get(const Service& service, Path path, std::string_view target) {
  if (is(path, {"v2"})) return Response{.json = server_metadata_json()};
  if (is(path, {"v2", "health", "live"})) return Response{.json = R"({"live":true})"};
  if (is(path, {"v2", "health", "ready"}) || is(path, {"health"})) {
    return service.ready() ? Response{.json = R"({"ready":true})"}
                           : error_response(503, "the server is starting or stopping");
  }
  if (is(path, {"v2", "models", "stats"})) {
    return Response{.json = statistics_json(service.reports())};
  }

  if (is(path, {"v1", "models"})) return Response{.json = text_models_json(service.reports())};
  if (is(path, {"info"})) {
    const auto model = service.text_report(query_value(target, "model"));
    return model ? Response{.json = text_info_json(*model, kMaxTexts)} : tei_error(model.error());
  }

  const auto at = parse_model_path(path);
  if (!at) return std::nullopt;
  const auto from_report = [&](auto render) {
    return json_response(service.report(at->model).transform(render));
  };
  if (at->root == "weir" && at->rest.empty()) return from_report(status_json);
  if (at->root == "weir" && is(at->rest, {"captures"})) {
    const auto render = [](const ProbeReport& report) { return to_json(report); };
    return json_response(service.probe_report(at->model).transform(render));
  }
  if (at->root != "v2") return std::nullopt;
  if (at->rest.empty()) return from_report(model_metadata_json);
  if (is(at->rest, {"ready"})) {
    return from_report([](const ModelReport&) { return std::string(R"({"ready":true})"); });
  }
  if (is(at->rest, {"stats"})) {
    return from_report([](const ModelReport& model) { return statistics_json({&model, 1}); });
  }
  return std::nullopt;
}

Result<std::string> probe_settings(Service& service, const ModelName& model,
                                   const Request& request) {
  WEIR_LET(ProbeReport report, service.probe_report(model));
  if (request.method == "PUT") {
    WEIR_TRY(require_uncompressed(request));
    WEIR_LET(report.settings, parse_probe_settings(request.body));
    WEIR_TRY(service.configure_probe(model, report.settings));
  }
  return to_json(report.settings);
}

void route(Service& service, Request request, const ExchangePtr& exchange) {
  const std::vector<std::string> path = segments_of(request.target);
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (auto at = parse_model_path(path); at && at->root == "v2" && is(at->rest, {"infer"})) {
    if (request.method == "POST") {
      infer(service, std::move(at->model), std::move(request), exchange);
    } else {
      exchange->respond(wrong_method(request, "POST"));
    }
  } else if (at && at->root == "weir" && is(at->rest, {"probe"})) {
    exchange->respond(reads || request.method == "PUT"
                          ? json_response(probe_settings(service, at->model, request))
                          : wrong_method(request, "GET, HEAD, PUT"));
  } else if (auto response = get(service, path, request.target)) {
    exchange->respond(reads ? *std::move(response) : wrong_method(request, "GET, HEAD"));
  } else if (!route_text(service, path, request, exchange)) {
    exchange->respond(error_response(
        404, std::format("there is no route {}; inference is POST /v2/models/NAME/infer, and text "
                         "goes to /v1/embeddings, /embed, /rerank, /predict or /tokenize",
                         quote(request.target))));
  }
}

}  // namespace

Handler make_routes(Service& service) { return std::bind_front(route, std::ref(service)); }

}  // namespace weir::http
