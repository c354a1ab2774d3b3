#include <cmath>
#include <initializer_list>

#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/results/run_file.h"

namespace weir::results {
namespace {

constexpr std::string_view kFormat = "weir-result";
constexpr int kVersion = 1;
constexpr int kMaxJsonDepth = 16;

Json json_of(const Facts& facts) {
  Json object = Json::object();
  for (const auto& [name, value] : facts) object[name] = value;
  return object;
}

Json json_of(Figure figure) {
  std::erase_if(figure.repeats, [](double value) { return !std::isfinite(value); });
  const auto noise = noise_of(figure);
  return {{"name", figure.name},
          {"unit", figure.unit},
          {"better", name_of(figure.better)},
          {"value", figure.value},
          {"noise", noise ? Json(*noise) : Json()},
          {"repeats", figure.repeats}};
}

Json json_of(const Series& series) {
  Json points = Json::array();
  for (const auto& [x, y, label] : series.points) {
    if (std::isfinite(x + y)) points.push_back({{"x", x}, {"y", y}, {"label", label}});
  }
  return {{"name", series.name},
          {"x", {{"name", series.x.name}, {"unit", series.x.unit}}},
          {"y", {{"name", series.y.name}, {"unit", series.y.unit}}},
          {"points", points}};
}

// These readers throw Json::exception at a missing field or a wrong type.

template <typename Enum>
Result<Enum> word_at(const Json& object, const char* key, std::initializer_list<Enum> choices) {
  const auto word = object.at(key).get<std::string>();
  for (const Enum choice : choices) {
    if (name_of(choice) == word) return choice;
  }
  const std::string words = comma_list(choices, [](Enum choice) { return name_of(choice); });
  return invalid("'{}' must be one of {}; got {}", key, words, quote(word));
}

const Json::array_t& list_at(const Json& object, const char* key) {
  return object.at(key).get_ref<const Json::array_t&>();
}

Facts facts_from(const Json& object) {
  Facts facts;
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    facts.push_back({name, value.get<std::string>()});
  }
  return facts;
}

Result<Figure> figure_from(const Json& object) {
  WEIR_LET(const Better better,
           word_at(object, "better", {Better::higher, Better::lower, Better::neither}));
  return Figure{object.at("name"), object.at("unit"), better, object.at("value"),
                object.at("repeats").get<std::vector<double>>()};
}

Series series_from(const Json& object) {
  const auto axis = [&](const char* key) {
    return Axis{object.at(key).at("name"), object.at(key).at("unit")};
  };
  Series series{object.at("name"), axis("x"), axis("y")};
  for (const Json& point : list_at(object, "points")) {
    series.points.push_back({point.at("x"), point.at("y"), point.at("label")});
  }
  return series;
}

Result<Run> run_from(const Json& object) {
  Run run{.name = object.at("name"),
          .started = object.at("started"),
          .seconds = object.at("seconds"),
          .notes = object.at("notes").get<std::vector<std::string>>(),
          .settings = facts_from(object.at("settings")),
          .machine = facts_from(object.at("machine")),
          .versions = facts_from(object.at("versions"))};
  WEIR_LET(run.kind, word_at(object, "kind", {Kind::training, Kind::serving}));
  using enum Outcome;
  WEIR_LET(run.outcome, word_at(object, "outcome", {passed, failed, timed_out, interrupted}));
  for (const Json& figure : list_at(object, "figures")) {
    WEIR_LET(run.figures.emplace_back(), figure_from(figure));
  }
  for (const Json& series : list_at(object, "series")) run.series.push_back(series_from(series));
  return run;
}

}  // namespace

std::string to_json(const Run& run) {
  Json figures = Json::array();
  for (const Figure& figure : run.figures) {
    if (std::isfinite(figure.value)) figures.push_back(json_of(figure));
  }
  const Json document = {
      {"format", kFormat},
      {"version", kVersion},
      {"kind", name_of(run.kind)},
      {"name", run.name},
      {"started", run.started},
      {"seconds", run.seconds},
      {"outcome", name_of(run.outcome)},
      {"notes", run.notes},
      {"settings", json_of(run.settings)},
      {"machine", json_of(run.machine)},
      {"versions", json_of(run.versions)},
      {"figures", figures},
      {"series", array_of(run.series, [](const Series& series) { return json_of(series); })}};
  return dump(document, 2) + '\n';
}

Result<Run> from_json(std::string_view text) try {
  WEIR_LET(const Json document, parse_json(text, kMaxJsonDepth));
  if (!document.is_object() || document.value("format", "") != kFormat) {
    return invalid("not a result of weir bench: its 'format' must be '{}'", kFormat);
  }
  if (document.at("version") != kVersion) {
    return fail(Code::unsupported, "the result has version {}, and this Weir reads version {}",
                quote(dump(document.at("version"))), kVersion);
  }
  return run_from(document);
} catch (const Json::exception& failure) {
  const std::string_view why = failure.what();
  return invalid("not a valid result:{}", why.substr(why.find(']') + 1));
}

}  // namespace weir::results
