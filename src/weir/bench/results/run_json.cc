#include <cmath>
#include <initializer_list>
#include <stdexcept>

#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/bench/results/run_file.h"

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
  return {{"name", figure.name},
          {"unit", figure.unit},
          {"better", name_of(figure.better)},
          {"value", figure.value},
          {"noise", or_null(noise_of(figure))},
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

// Throws at a field that is missing or of another type, as do the readers built on it.
template <typename T = std::string>
T field(const Json& object, const char* key) try {
  return object.at(key).get<T>();
} catch (const Json::exception& failure) {
  const std::string_view why = failure.what();
  throw std::invalid_argument(std::format("'{}':{}", key, why.substr(why.find(']') + 1)));
}

template <typename Enum>
Result<Enum> word_at(const Json& object, const char* key, std::initializer_list<Enum> choices) {
  const auto word = field(object, key);
  for (const Enum choice : choices) {
    if (name_of(choice) == word) return choice;
  }
  const std::string words = comma_list(choices, [](Enum choice) { return name_of(choice); });
  return invalid("'{}' must be one of {}; got {}", key, words, quote(word));
}

Facts facts_at(const Json& object, const char* key) {
  const Json& values = object.at(key);
  Facts facts;
  for (const auto& [name, value] : values.get_ref<const Json::object_t&>()) {
    facts.push_back({name, field(values, name.c_str())});
  }
  return facts;
}

Result<Figure> figure_from(const Json& object) {
  WEIR_LET(const Better better,
           word_at(object, "better", {Better::higher, Better::lower, Better::neither}));
  return Figure{field(object, "name"), field(object, "unit"), better,
                field<double>(object, "value"), field<std::vector<double>>(object, "repeats")};
}

Series series_from(const Json& object) {
  const auto axis = [&](const char* key) {
    return Axis{field(object.at(key), "name"), field(object.at(key), "unit")};
  };
  Series series{field(object, "name"), axis("x"), axis("y")};
  for (const Json& point : field<Json::array_t>(object, "points")) {
    series.points.push_back(
        {field<double>(point, "x"), field<double>(point, "y"), field(point, "label")});
  }
  return series;
}

Result<Run> run_from(const Json& object) {
  Run run{.name = field(object, "name"),
          .started = field(object, "started"),
          .seconds = field<double>(object, "seconds"),
          .notes = field<std::vector<std::string>>(object, "notes"),
          .settings = facts_at(object, "settings"),
          .machine = facts_at(object, "machine"),
          .versions = facts_at(object, "versions")};
  WEIR_LET(run.kind, word_at(object, "kind", {Kind::training, Kind::serving}));
  using enum Outcome;
  WEIR_LET(run.outcome, word_at(object, "outcome", {passed, failed, timed_out, interrupted}));
  for (const Json& figure : field<Json::array_t>(object, "figures")) {
    WEIR_LET(run.figures.emplace_back(), figure_from(figure));
  }
  for (const Json& series : field<Json::array_t>(object, "series")) {
    run.series.push_back(series_from(series));
  }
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
} catch (const std::exception& failure) {
  return invalid("not a valid result: {}", failure.what());
}

}  // namespace weir::results
