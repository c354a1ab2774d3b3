#include "weir/server/grpc/methods.h"

#include <chrono>
#include <new>
#include <utility>

#include "weir/proto/tables.pb.h"

namespace weir::rpc {
namespace {

using tables::Lane;

// A request on one of the tables' threads, where it may block.
template <typename Asked>
struct TableCall {
  tables::Tables* tables;
  std::shared_ptr<Call> call;
  Asked request;

  [[nodiscard]] auto find() const { return tables->find(request.table()); }

  [[nodiscard]] Status send(const Message& reply) const {
    call->respond(reply);
    return {};
  }

  [[nodiscard]] Lane lane(Lane usual) const {
    if constexpr (requires { request.create(); }) {
      if (request.create()) return Lane::write;
    }
    return usual;
  }
};

// `action` responds, now or later, or else fails.
template <typename Asked>
Method table_method(tables::Tables& tables, std::string_view name, Lane usual,
                    Status (*action)(const TableCall<Asked>&)) {
  const auto start = [&tables, usual, action](const std::shared_ptr<Call>& call) -> Status {
    TableCall<Asked> asked{&tables, call};
    WEIR_TRY(call->read(asked.request));
    const Lane lane = asked.lane(usual);
    std::string table;
    if constexpr (requires { asked.request.table(); }) table = asked.request.table();
    return tables.submit(lane, table, [action, asked = std::move(asked)] {
      try {
        if (const Status done = action(asked); !done) asked.call->refuse(done.error());
      } catch (const std::bad_alloc&) {
        asked.call->refuse({Code::unavailable, "out of memory for the request"});
      }
    });
  };
  return {name, Role::admin, start};
}

Result<v1::TableInfo> table_info(tables::Table& table) {
  WEIR_LET(const std::uint64_t rows, table.count());
  v1::TableInfo info;
  info.set_table(table.name());
  info.set_spec(to_json(table.spec()));
  info.set_dim(table.layout().pulled);
  info.set_push_dim(table.layout().pushed);
  info.set_rows(rows);
  return info;
}

v1::PushReply table_outcome(tables::Outcome outcome) {
  v1::PushReply reply;
  reply.set_duplicate(outcome == tables::Outcome::duplicate);
  return reply;
}

v1::Dropped table_dropped(std::uint64_t rows) {
  v1::Dropped reply;
  reply.set_dropped(rows);
  return reply;
}

v1::Snapshot table_snapshot(const tables::SnapshotSummary& summary) {
  v1::Snapshot reply;
  reply.set_mode(to_string(summary.mode));
  reply.set_rows(summary.rows);
  reply.set_deletions(summary.deletions);
  reply.set_bytes(summary.bytes);
  reply.set_since(summary.since);
  return reply;
}

Status table_list(const TableCall<v1::ListRequest>& call) {
  WEIR_LET(const auto tables, call.tables->list());
  v1::ListReply reply;
  for (const auto& table : tables) {
    auto info = table_info(*table);
    if (!info && info.error().code == Code::not_found) continue;  // Dropped meanwhile.
    WEIR_LET(*reply.add_tables(), std::move(info));
  }
  WEIR_LET(const auto damaged, call.tables->damaged());
  reply.mutable_damaged()->Assign(damaged.begin(), damaged.end());
  return call.send(reply);
}

Status table_create(const TableCall<v1::CreateRequest>& call) {
  WEIR_LET(const tables::Spec spec, tables::parse_spec(call.request.spec()));
  WEIR_LET(const auto table, call.tables->create(call.request.table(), spec));
  WEIR_LET(const auto info, table_info(*table));
  return call.send(info);
}

Status table_describe(const TableCall<v1::TableName>& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const auto info, table_info(*table));
  return call.send(info);
}

Status table_drop(const TableCall<v1::TableName>& call) {
  WEIR_TRY(call.tables->drop(call.request.table()));
  return call.send(v1::Done());
}

Status table_pull(const TableCall<v1::PullRequest>& call) {
  WEIR_LET(const auto table, call.find());
  const auto missing = call.request.create() ? tables::Missing::create : tables::Missing::zeros;
  WEIR_LET(const tables::Pulled pulled, table->pull(call.request.keys(), missing));
  WEIR_TRY(call.call->hold_reply(pulled.values.size() * sizeof(float)));
  v1::PullReply reply;
  reply.mutable_values()->Assign(pulled.values.begin(), pulled.values.end());
  if (table->spec().kind == tables::Kind::sparse) {
    reply.mutable_found()->Assign(pulled.found.begin(), pulled.found.end());
  }
  return call.send(reply);
}

Status table_push(const TableCall<v1::PushRequest>& call) {
  const v1::PushRequest& request = call.request;
  WEIR_LET(const auto table, call.find());
  std::optional<tables::PushId> id;
  if (request.has_id()) id = {request.id().client(), request.id().sequence()};
  if (!request.has_step()) {
    WEIR_LET(const auto outcome, table->push(request.keys(), request.values(), id));
    return call.send(table_outcome(outcome));
  }
  tables::SyncPush step{.keys = {std::from_range, request.keys()},
                        .values = {std::from_range, request.values()},
                        .id = std::move(id),
                        .rank = request.step().rank(),
                        .trainers = request.step().trainers()};
  if (request.step().has_timeout_ms()) {
    step.timeout = std::chrono::milliseconds(request.step().timeout_ms());
  }
  call.tables->push_in_step(
      table, std::move(step), [waiting = call.call](Result<tables::Outcome> outcome) {
        outcome ? waiting->respond(table_outcome(*outcome)) : waiting->refuse(outcome.error());
      });
  return {};
}

Status table_assign(const TableCall<v1::AssignRequest>& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_TRY(table->assign(call.request.keys(), call.request.values()));
  return call.send(v1::Done());
}

Status table_erase(const TableCall<v1::EraseRequest>& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const std::uint64_t rows, table->erase(call.request.keys()));
  return call.send(table_dropped(rows));
}

Status table_shrink(const TableCall<v1::TableName>& call) {
  WEIR_LET(const auto table, call.find());
  WEIR_LET(const std::uint64_t rows, table->shrink());
  return call.send(table_dropped(rows));
}

Status table_save(const TableCall<v1::SaveRequest>& call) {
  const v1::SaveRequest& request = call.request;
  tables::SaveOptions options;
  WEIR_LET(options.mode, tables::parse_save_mode(request.has_mode() ? request.mode() : "all"));
  if (request.has_since()) options.since = request.since();
  WEIR_LET(const auto summary, call.tables->save(request.table(), request.snapshot(), options));
  return call.send(table_snapshot(summary));
}

Status table_load(const TableCall<v1::LoadRequest>& call) {
  WEIR_LET(const auto summary, call.tables->load(call.request.table(), call.request.snapshot()));
  return call.send(table_snapshot(summary));
}

}  // namespace

void add_table_methods(Methods& methods, Service& service) {
  const auto add = [&](std::string_view name, Lane lane, auto action) {
    methods.push_back(table_method(service.tables(), name, lane, action));
  };
  add("/weir.v1.Tables/List", Lane::read, table_list);
  add("/weir.v1.Tables/Create", Lane::write, table_create);
  add("/weir.v1.Tables/Describe", Lane::read, table_describe);
  add("/weir.v1.Tables/Drop", Lane::write, table_drop);
  add("/weir.v1.Tables/Pull", Lane::read, table_pull);
  add("/weir.v1.Tables/Push", Lane::write, table_push);
  add("/weir.v1.Tables/Assign", Lane::write, table_assign);
  add("/weir.v1.Tables/Erase", Lane::write, table_erase);
  add("/weir.v1.Tables/Shrink", Lane::write, table_shrink);
  add("/weir.v1.Tables/Save", Lane::write, table_save);
  add("/weir.v1.Tables/Load", Lane::write, table_load);
}

}  // namespace weir::rpc
