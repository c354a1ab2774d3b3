#include "weir/http/text_routes.h"

#include <algorithm>
#include <utility>

#include "weir/http/text_reply.h"

namespace weir::http {
namespace {

using ExchangePtr = std::shared_ptr<Exchange>;
using Refusal = Response (*)(const Error&);

template <Result<TextCall> (*decode)(const std::string&)>
Result<Ticket> start_text(Service& service, const std::string& body, const ExchangePtr& exchange,
                          Refusal refuse) {
  WEIR_LET(TextCall call, decode(body));
  auto done = [=, format = std::move(call.format)](Result<TextReply> reply) mutable {
    const bool small = !reply || (reply->values.size() <= kInlineElements && format.texts.empty());
    exchange->run(small, [=, format = std::move(format), reply = std::move(reply)] {
      exchange->respond(reply ? encode_text(*reply, format) : refuse(reply.error()));
    });
  };
  return service.run_text(call.model, std::move(call.request), std::move(done));
}

Result<Ticket> start_tokenize(Service& service, const std::string& body,
                              const ExchangePtr& exchange, Refusal refuse) {
  WEIR_LET(TokenizeCall call, decode_tokenize(body));
  return service.tokenize(call.model, std::move(call.request), [=](Result<TokenizeReply> reply) {
    exchange->respond(reply ? encode_tokens(*reply) : refuse(reply.error()));
  });
}

struct Route {
  std::string_view path;
  Result<Ticket> (*start)(Service&, const std::string& body, const ExchangePtr&, Refusal);
  Refusal refuse;
};

constexpr std::array<Route, 6> kRoutes = {{
    {"/v1/embeddings", start_text<decode_openai>, openai_error},
    {"/embeddings", start_text<decode_openai>, openai_error},  // For a base URL without /v1.
    {"/embed", start_text<decode_embed>, tei_error},
    {"/rerank", start_text<decode_rerank>, tei_error},
    {"/predict", start_text<decode_predict>, tei_error},
    {"/tokenize", start_tokenize, tei_error},
}};

void start(Service& service, const Route& route, const Request& request,
           const ExchangePtr& exchange) {
  auto ticket = require_uncompressed(request).and_then(
      [&] { return route.start(service, request.body, exchange, route.refuse); });
  if (ticket) {
    exchange->on_hangup(std::bind_front(&Ticket::cancel, *std::move(ticket)));
  } else {
    exchange->respond(route.refuse(ticket.error()));
  }
}

}  // namespace

bool route_text(Service& service, std::span<const std::string> path, Request& request,
                const ExchangePtr& exchange) {
  std::string joined;
  for (const std::string& segment : path) joined.append("/").append(segment);
  const auto route = std::ranges::find(kRoutes, joined, &Route::path);
  if (route == kRoutes.end()) return false;
  if (request.method != "POST") {
    exchange->respond(wrong_method(request, "POST"));
    return true;
  }
  const bool small = request.body.size() <= kInlineBodyBytes;
  exchange->run(small, [&service, route, request = std::move(request), exchange] {
    start(service, *route, request, exchange);
  });
  return true;
}

}  // namespace weir::http
