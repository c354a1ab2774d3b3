#include "weir/server/http/table_reply.h"

#include <cmath>
#include <format>
#include <utility>

#include "weir/base/json.h"
#include "weir/server/http/json_tensor.h"

namespace weir::http {
namespace {

constexpr std::size_t kCharactersPerFloat = 13;

// The one float whose shortest form is rounded to its neighbour by readers that go through double.
constexpr float kDoublyRounded = 7.038531e-26F;

void close_list(std::string& out) {
  if (out.back() == ',') out.pop_back();
  out += ']';
}

void append_table_row(std::span<const float> row, std::string& out) {
  out += '[';
  for (const float value : row) {
    if (std::abs(value) == kDoublyRounded) {
      out += std::format("{:.9g}", value);
    } else {
      append_float(value, out);
    }
    out += ',';
  }
  close_list(out);
}

std::string pulled_json(const tables::Pulled& pulled, const tables::Spec& spec) {
  std::string out = R"({"values":)";
  out.reserve(pulled_size(pulled, false));
  if (spec.kind == tables::Kind::dense) {
    append_table_row(pulled.values, out);
  } else {
    out += '[';
    for (std::size_t i = 0; i < pulled.found.size(); ++i) {
      append_table_row(std::span(pulled.values).subspan(i * spec.dim, spec.dim), out);
      out += ',';
    }
    close_list(out);
    out += R"(,"found":[)";
    for (const std::uint8_t found : pulled.found) out += found != 0 ? "true," : "false,";
    close_list(out);
  }
  out += '}';
  return out;
}

Result<Json> table_json(tables::Table& table) {
  WEIR_LET(const std::uint64_t rows, table.count());
  const tables::Counters counters = table.counters();
  Json json = {{"name", table.name()}};
  json.update(Json::parse(to_json(table.spec())));
  json.update({{"push_dim", table.layout().pushed},
               {"rows", rows},
               {"resident_bytes", counters.resident.bytes},
               {"pulls", counters.pulls},
               {"pulled_keys", counters.pulled_keys},
               {"misses", counters.misses},
               {"pushes", counters.pushes},
               {"pushed_keys", counters.pushed_keys}});
  return json;
}

}  // namespace

std::size_t pulled_size(const tables::Pulled& pulled, bool binary) {
  return (pulled.values.size() + pulled.found.size()) *
         (binary ? sizeof(float) : kCharactersPerFloat);
}

Response encode_pulled(tables::Pulled pulled, const tables::Spec& spec, bool binary) {
  if (!binary) return {.body = pulled_json(pulled, spec)};
  const auto kept = std::make_shared<const tables::Pulled>(std::move(pulled));
  std::vector<Tensor> parts;
  parts.emplace_back(DType::fp32, Shape{std::ssize(kept->values)}, kept->values.data(), kept);
  if (spec.kind == tables::Kind::sparse) {
    parts.emplace_back(DType::uint8, Shape{std::ssize(kept->found)}, kept->found.data(), kept);
  }
  return {.binary = std::move(parts)};
}

Response encode_outcome(tables::Outcome outcome) {
  return {.body = std::format(R"({{"duplicate":{}}})", outcome == tables::Outcome::duplicate)};
}

Response encode_snapshot(const tables::SnapshotSummary& summary) {
  return {.body = to_json(summary)};
}

Result<Response> encode_table(tables::Table& table) {
  WEIR_LET(const Json json, table_json(table));
  return Response{.body = dump(json)};
}

Result<Response> encode_tables(std::span<const std::shared_ptr<tables::Table>> tables,
                               const std::vector<std::string>& damaged) {
  Json list = Json::array();
  for (const auto& table : tables) {
    auto json = table_json(*table);
    if (!json && json.error().code == Code::not_found) continue;  // Dropped meanwhile.
    WEIR_LET(list.emplace_back(), std::move(json));
  }
  Json reply{{"tables", std::move(list)}};
  if (!damaged.empty()) reply["damaged"] = damaged;
  return Response{.body = dump(reply)};
}

}  // namespace weir::http
