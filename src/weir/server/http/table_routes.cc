#include "weir/server/http/routes.h"

#include <chrono>
#include <format>
#include <new>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/http/table_reply.h"
#include "weir/server/http/table_request.h"

namespace weir::http {
namespace {

// A request on one of the tables' threads, where it may block.
struct TableCall {
  tables::Tables* tables;
  std::shared_ptr<Exchange> exchange;
  std::string name;
  TableRequest request;

  [[nodiscard]] auto find() const { return tables->find(name); }

  [[nodiscard]] Status send(Result<Response> response) const {
    return std::move(response).transform(
        [&](Response made) { exchange->respond(std::move(made)); });
  }
  [[nodiscard]] Status send_dropped(std::uint64_t rows) const {
    return send(Response{.body = std::format(R"({{"dropped":{}}})", rows)});
  }
};

// Responds, now or later, or else fails.
using TableAction = std::function<Status(const TableCall&)>;

Status start_on(tables::Lane lane, TableCall call, TableAction action) {
  tables::Tables& tables = *call.tables;
  const std::string name = call.name;
  return tables.submit(lane, name, [call = std::move(call), action = std::move(action)] {
    try {
      if (const Status done = action(call); !done) {
        call.exchange->respond(error_response(done.error()));
      }
    } catch (const std::bad_alloc&) {
      call.exchange->respond(error_response({Code::unavailable, "out of memory for the request"}));
    }
  });
}

Status list_tables(const TableCall& call) {
  WEIR_LET(const auto tables, call.tables->list());
  WEIR_LET(const auto damaged, call.tables->damaged());
  return call.send(encode_tables(tables, damaged));
}

Status get_table(const TableCall& call) {
  WEIR_LET(const auto table, call.find());
  return call.send(encode_table(*table));
}

Status put_table(Service& service, Visit& visit) {
  WEIR_LET(const tables::Spec spec, tables::parse_spec(visit.request.body));
  const auto create = [spec](const TableCall& call) -> Status {
    WEIR_LET(const auto table, call.tables->create(call.name, spec));
    return call.send(encode_table(*table));
  };
  return start_on(tables::Lane::write, {&service.tables(), visit.exchange, visit.name}, create);
}

Status delete_table(const TableCall& call) {
  WEIR_TRY(call.tables->drop(call.name));
  return call.send(Response{.body = "{}"});
}

Status pull_rows(const TableCall& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const auto keys, call.request.keys(*table));
  WEIR_LET(const bool create, call.request.flag("create"));
  WEIR_LET(tables::Pulled pulled,
           table->pull(keys, create ? tables::Missing::create : tables::Missing::zeros));
  if (call.request.binary) pulled.charge.set(0);  // It is the reply.
  WEIR_TRY(call.exchange->hold_reply(pulled_size(pulled, call.request.binary)));
  return call.send(encode_pulled(std::move(pulled), table->spec(), call.request.binary));
}

Result<std::optional<tables::PushId>> read_push_id(const TableRequest& request) {
  const auto client = request.text("client");
  WEIR_LET(const auto sequence, request.whole("sequence"));
  if (client && sequence) return tables::PushId{*client, *sequence};
  if (client || sequence) return invalid(R"("client" and "sequence" must be given together)");
  return std::nullopt;
}

// Nothing unless the push is in sync mode.
Result<std::optional<tables::SyncPush>> read_step(const TableRequest& request) {
  WEIR_LET(const auto rank, request.whole("rank"));
  WEIR_LET(const auto trainers, request.whole("trainers"));
  WEIR_LET(const auto timeout, request.whole("timeout_ms"));
  if (!rank && !trainers && !timeout) return std::nullopt;
  if (!rank || !trainers) return invalid(R"(a push in sync mode needs "rank" and "trainers")");
  tables::SyncPush step{.rank = *rank, .trainers = *trainers};
  if (!timeout) return step;
  constexpr auto kLimit = tables::kMaxBarrierWait / std::chrono::milliseconds(1);
  if (std::cmp_greater(*timeout, kLimit)) {
    return invalid(R"("timeout_ms" must be at most {}, got {})", kLimit, *timeout);
  }
  step.timeout = std::chrono::milliseconds(*timeout);
  return step;
}

Status push_rows(const TableCall& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const auto keys, call.request.keys(*table));
  WEIR_LET(const auto values, call.request.values(*table, table->layout().pushed));
  WEIR_LET(const auto id, read_push_id(call.request));
  WEIR_LET(auto step, read_step(call.request));
  if (!step) return call.send(table->push(keys, values, id).transform(encode_outcome));
  step->keys.assign_range(keys);
  step->values.assign_range(values);
  step->id = id;
  call.tables->push_in_step(
      table, *std::move(step), [exchange = call.exchange](Result<tables::Outcome> outcome) {
        exchange->respond(outcome ? encode_outcome(*outcome) : error_response(outcome.error()));
      });
  return {};
}

Status assign_rows(const TableCall& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const auto keys, call.request.keys(*table));
  WEIR_LET(const auto values, call.request.values(*table, table->layout().pulled));
  WEIR_TRY(table->assign(keys, values));
  return call.send(Response{.body = "{}"});
}

Status erase_rows(const TableCall& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const auto keys, call.request.keys(*table));
  WEIR_LET(const std::uint64_t dropped, table->erase(keys));
  return call.send_dropped(dropped);
}

Status shrink_table(const TableCall& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const std::uint64_t dropped, table->shrink());
  return call.send_dropped(dropped);
}

Status save_table(const TableCall& call) {
  const auto snapshot = call.request.text("snapshot");
  if (!snapshot) return invalid(R"("snapshot" is missing)");
  WEIR_LET(const auto mode, tables::parse_save_mode(call.request.text("mode").value_or("all")));
  return call.send(call.tables->save(call.name, *snapshot, {mode, call.request.text("since")})
                       .transform(encode_snapshot));
}

Status load_table(const TableCall& call) {
  const auto snapshot = call.request.text("snapshot");
  if (!snapshot) return invalid(R"("snapshot" is missing)");
  return call.send(call.tables->load(call.name, *snapshot).transform(encode_snapshot));
}

}  // namespace

Routes table_routes(Service& service) {
  using enum tables::Lane;
  const auto route = [&](std::string_view method, std::string_view pattern, tables::Lane lane,
                         TableAction action, std::vector<std::string_view> fields = {}) {
    const auto start = [&service, lane, action = std::move(action),
                        fields = std::move(fields)](Visit& visit) -> Status {
      WEIR_LET(TableRequest request, decode_table_request(std::move(visit.request), fields));
      WEIR_LET(const bool creates, request.flag("create"));
      return start_on(creates ? write : lane,
                      {&service.tables(), visit.exchange, visit.name, std::move(request)}, action);
    };
    return Route{method, pattern, Role::admin, start};
  };
  return {
      route("GET", "/weir/tables", read, list_tables),
      route("GET", "/weir/tables/{name}", read, get_table),
      {"PUT", "/weir/tables/{name}", Role::admin, on(service, put_table)},
      route("DELETE", "/weir/tables/{name}", write, delete_table),
      route("POST", "/weir/tables/{name}/pull", read, pull_rows, {"keys", "create"}),
      route("POST", "/weir/tables/{name}/push", write, push_rows,
            {"keys", "values", "client", "sequence", "rank", "trainers", "timeout_ms"}),
      route("POST", "/weir/tables/{name}/assign", write, assign_rows, {"keys", "values"}),
      route("POST", "/weir/tables/{name}/erase", write, erase_rows, {"keys"}),
      route("POST", "/weir/tables/{name}/shrink", write, shrink_table),
      route("POST", "/weir/tables/{name}/save", write, save_table, {"snapshot", "mode", "since"}),
      route("POST", "/weir/tables/{name}/load", write, load_table, {"snapshot"}),
  };
}

}  // namespace weir::http
