#include <array>
#include <map>
#include <ranges>

#include "targets.h"
#include "weir/server/http/compression.h"
#include "weir/server/http/infer_request.h"
#include "weir/server/http/origin.h"
#include "weir/server/http/paddle_json.h"
#include "weir/server/http/preview.h"
#include "weir/server/http/request_parser.h"
#include "weir/server/http/table_request.h"
#include "weir/server/http/target.h"
#include "weir/server/http/task_call.h"

namespace weir::fuzz {
namespace {

constexpr std::size_t kMaxBodyBytes = 1 << 20;

class Unheard final : public http::Exchange {
  void respond(http::Response&&) override {}
  void on_hangup(std::move_only_function<void()>) override {}
  void offload(std::move_only_function<void()> work) override { work(); }
  Status hold(std::size_t) override { return {}; }
  void release() override {}
  Status hold_reply(std::size_t) override { return {}; }
};

void decode_inference(const http::HttpRequest& message) {
  const auto size = http::json_size(message);
  if (!size) return;
  const std::array ports = {Port{.name = "x", .shape = {kVariable, 2}}};
  const auto decoded = *size > 0 ? http::decode_infer(message.body, *size)
                                 : http::decode_bare(message.body, ports, 0);
  if (!decoded) return;
  std::string raw;
  for (const NamedValue& input : decoded->request.inputs) append_raw(input.value.tensor, raw);
}

void decode_task(const std::string& route, const http::HttpRequest& message) {
  static const std::multimap<std::string, http::TaskDecoder> kDecoders = {
      {"", http::decode_pipeline},
      {"decode", http::decode_token_ids},
      {"embed", http::decode_embed},
      {"embed", http::decode_embed_v1},
      {"embeddings", http::decode_embeddings},
      {"predict", http::decode_predict},
      {"rerank", http::decode_rerank},
      {"rerank", http::decode_rerank_v2},
      {"similarity", http::decode_similarity},
      {"tokenize", http::decode_tokenize}};
  const auto [begin, end] = kDecoders.equal_range(route);
  for (const auto& [name, decode] : std::ranges::subrange(begin, end)) {
    for (const Task task : {Task::embed, Task::predict, Task::tag}) {
      std::ignore = decode({message, "", [] { return true; }, [task](bool) { return task; }});
    }
  }
}

void decode_body(http::HttpRequest message) {
  Unheard exchange;
  if (!http::decompress(message, exchange, kMaxBodyBytes)) return;
  const std::vector<std::string> path = http::segments_of(message.target);
  const std::string route = path.empty() ? "" : path.back();
  std::ignore = http::query_value(message.target, "keys");
  std::ignore = http::wanted_coding(message.accept_encoding);
  std::ignore = http::require_own_origin(message);
  std::ignore = http::require_local_host(message);
  std::ignore = http::preview_of(message.body);
  std::ignore = http::model_named_in(message.body);
  if (route == "infer") decode_inference(message);
  decode_task(route, message);
  if (route == "inference") std::ignore = http::decode_paddle(message.body);
  if (route == "push") {
    constexpr auto kFields =
        std::to_array<std::string_view>({"keys", "values", "client", "sequence"});
    const auto table = http::decode_table_request(std::move(message), kFields);
    if (table) std::ignore = table->whole("sequence");
  }
}

}  // namespace

void request(std::string_view input) {
  http::RequestParser parser(kMaxBodyBytes);
  std::string_view rest = input;
  while (!parser.done()) {
    const auto used = parser.feed(rest);
    if (!used || (*used == 0 && !parser.done())) return;
    rest.remove_prefix(*used);
  }
  // A mutation seldom keeps Content-Length true, so whatever follows a request is body too.
  http::HttpRequest message = parser.take();
  message.body.append(rest).reserve(message.body.size() + http::kBodySlack);
  decode_body(std::move(message));
}

}  // namespace weir::fuzz
