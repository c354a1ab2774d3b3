#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "weir/base/json.h"
#include "weir/probe/compare/report.h"

namespace weir::compare {
namespace {

std::string_view spelling_of(MatchedBy by) {
  constexpr std::array<std::string_view, 4> kNames = {"name", "structure", "position", "module"};
  return kNames.at(std::to_underlying(by));
}

// As in a reply, since JSON has no number for it.
Json error_json(double error) { return std::isinf(error) ? Json("Infinity") : Json(error); }

// The CSV's columns are these keys too.
Json describe(const Row& row) {
  const auto& metrics = row.difference.metrics;
  const auto metric = [&](double Metrics::* which) {
    return metrics ? Json(*metrics.*which) : Json();
  };
  return {{"status", row.differs() ? "differs" : "equal"},
          {"execution", row.execution},
          {"id", row.id},
          {"node", row.node},
          {"other_node", row.other},
          {"op_type", row.type},
          {"matched_by", spelling_of(row.matched_by)},
          {"tensor", row.tensor},
          {"tensor_name", row.tensor_name},
          {"shape", row.shape},
          {"compared_by", row.by_statistics ? "statistics" : "values"},
          {"cosine", metrics && metrics->cosine ? Json(*metrics->cosine) : Json()},
          {"euclidean_distance", metric(&Metrics::distance)},
          {"max_absolute_error", metric(&Metrics::max_absolute)},
          {"max_relative_error", metric(&Metrics::max_relative)},
          {"within_0.1_percent", metric(&Metrics::within_thousandth)},
          {"within_0.5_percent", metric(&Metrics::within_five_thousandths)},
          {"reason", row.difference.reason},
          {"other_tensor_name", row.other_tensor_name},
          {"dequantized", row.dequantized},
          {"error", metrics ? error_json(metrics->error) : Json()}};
}

Json places_json(const Row& row) {
  const auto place = [](const Place& at) { return Json{{"id", at.id}, {"key", at.key}}; };
  return {{"a", place(row.places[0])}, {"b", place(row.places[1])}};
}

Json describe_with_places(const Row& row) {
  Json json = describe(row);
  json["places"] = places_json(row);
  return json;
}

Json cause_json(const Cause& cause, const Comparison& comparison) {
  const Row& row = comparison.rows[cause.row];
  return {{"kind", kCauseNames.at(std::to_underlying(cause.kind))},
          {"text", cause.text},
          {"tensor", row.tensor},
          {"tensor_name", row.tensor_name},
          {"places", places_json(row)},
          {"index", cause.index},
          {"axis", cause.channel ? Json(cause.channel->axis) : Json()},
          {"channel", cause.channel ? Json(cause.channel->index) : Json()}};
}

Json loss_json(const Loss& loss, const Comparison& comparison) {
  const Row& row = comparison.rows[loss.row];
  return {{"node", row.node},
          {"other_node", row.other},
          {"op_type", row.type},
          {"execution", row.execution},
          {"id", row.id},
          {"tensor_name", row.tensor_name},
          {"places", places_json(row)},
          {"error_in", error_json(loss.going_in)},
          {"error_out", error_json(loss.coming_out)},
          {"error_added", error_json(loss.added)},
          {"cause", loss.cause ? cause_json(*loss.cause, comparison) : Json()}};
}

Json failure_json(const std::optional<Failure>& failure) {
  return failure ? Json{{"message", failure->message}, {"node", or_null(failure->node)}} : Json();
}

Json describe_all(const std::vector<Unmatched>& unmatched) {
  return array_of(unmatched, [](const Unmatched& each) {
    return Json{{"execution", each.execution}, {"node", each.node}, {"tensor", each.tensor}};
  });
}

// Only text is kept from being a formula, so that negative numbers stay numbers.
std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number()) return std::format("{}", value.get<double>());
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@\t\r\n").contains(text[first])) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

std::string as_csv(const Comparison& comparison) {
  const Json columns = describe(Row());
  std::string csv;
  const auto add = [&](const Json& record) {
    for (const auto& column : columns.items()) {
      csv += csv_field(record.value(column.key(), Json())) + ',';
    }
    csv.replace(csv.size() - 1, 1, "\r\n");
  };
  Json header;
  for (const auto& column : columns.items()) header[column.key()] = column.key();
  add(header);
  for (const Row& row : comparison.rows) add(describe(row));
  for (std::size_t side = 0; const char* status : {"unmatched in A", "unmatched in B"}) {
    for (Json& record : describe_all(comparison.unmatched.at(side++))) {
      record["status"] = status;
      add(record);
    }
  }
  for (const auto& problem : comparison.problems) add({{"status", "problem"}, {"reason", problem}});
  for (std::size_t side = 0; const char* status : {"failed in A", "failed in B"}) {
    if (const auto& failure = comparison.failures.at(side++)) {
      add({{"status", status}, {"node", or_null(failure->node)}, {"reason", failure->message}});
    }
  }
  return csv;
}

std::string as_json(const Comparison& comparison) {
  Json divergence;
  if (const Row* first = comparison.first_divergence()) {
    divergence = describe_with_places(*first);
    divergence["differing_inputs"] =
        array_of(comparison.causes_of(*first), [](const Row* cause) { return describe(*cause); });
  }
  const auto& [in_a, in_b] = comparison.unmatched;
  const auto& [failed_a, failed_b] = comparison.failures;
  const Json losses = array_of(comparison.losses, std::bind_back(loss_json, std::cref(comparison)));
  const Json document = {
      {"equal", comparison.equal},
      {"largest_loss", losses.empty() ? Json() : losses.front()},
      {"leave_out", comparison.leave_out()},
      {"losses", losses},
      {"first_divergence", divergence},
      {"problems", comparison.problems},
      {"failures", {{"a", failure_json(failed_a)}, {"b", failure_json(failed_b)}}},
      {"uncut", comparison.uncut},
      {"unmatched", {{"a", describe_all(in_a)}, {"b", describe_all(in_b)}}},
      {"tensors", array_of(comparison.rows, describe_with_places)}};
  return dump(document, 2) + '\n';
}

}  // namespace weir::compare
