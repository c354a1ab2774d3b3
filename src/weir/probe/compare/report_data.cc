#include "weir/base/json.h"
#include "weir/probe/compare/report.h"

namespace weir::compare {
namespace {

std::string_view to_string(MatchedBy by) {
  if (by == MatchedBy::name) return "name";
  return by == MatchedBy::position ? "position" : "module";
}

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
          {"matched_by", to_string(row.matched_by)},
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
          {"reason", row.difference.reason}};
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
  return csv;
}

std::string as_json(const Comparison& comparison) {
  Json divergence;
  if (const Row* first = comparison.first_divergence()) {
    divergence = describe(*first);
    divergence["differing_inputs"] =
        array_of(comparison.causes_of(*first), [](const Row* cause) { return describe(*cause); });
  }
  const auto& [in_a, in_b] = comparison.unmatched;
  const Json document = {{"equal", comparison.equal},
                         {"first_divergence", divergence},
                         {"problems", comparison.problems},
                         {"unmatched", {{"a", describe_all(in_a)}, {"b", describe_all(in_b)}}},
                         {"tensors", array_of(comparison.rows, describe)}};
  return dump(document, 2) + '\n';
}

}  // namespace weir::compare
