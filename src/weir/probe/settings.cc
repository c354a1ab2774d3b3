#include "weir/probe/settings.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "weir/base/json.h"
#include "weir/base/text.h"

namespace weir {
namespace {

using Integers = std::vector<std::int64_t>;
using Range = ProbeSettings::Range;

constexpr Range kEverything = {0, std::numeric_limits<std::int64_t>::max()};
constexpr std::array<std::string_view, 3> kTasks = {"tensor", "statistics", "all"};
constexpr std::array<std::string_view, 3> kViews = {"graph", "kernels", "both"};

// People write true, "true" and "True" alike, and 1 or "1". So every value is read as its text.
std::string text_of(const Json& value) {
  if (value.is_array()) return comma_list(value, text_of);
  return value.is_string() ? std::string(trim(value.get_ref<const std::string&>())) : dump(value);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(trim(std::string_view(part)));
  }
  return parts;
}

// Each of these returns whether `text` is a value that it allows.

template <typename T>
bool read_number(std::string_view text, T least, T most, T& out) {
  const auto number = parse_number<double>(text);
  if (!number || !(*number >= static_cast<double>(least) && *number <= static_cast<double>(most))) {
    return false;
  }
  out = static_cast<T>(*number);
  return static_cast<double>(out) == *number;
}

template <typename T>
bool read_word(std::string_view text, std::span<const std::string_view> words, T& out) {
  const auto found = std::ranges::find(words, lower(text));
  if (found != words.end()) out = static_cast<T>(found - words.begin());
  return found != words.end();
}

bool read_truth(std::string_view text, bool& out) {
  return read_word(text, std::array<std::string_view, 2>{"false", "true"}, out);
}

bool read_integers(std::string_view text, char separator, Integers& out) {
  for (const std::string& part : split(text, separator)) {
    if (out.emplace_back(parse_number<std::int64_t>(part).value_or(-1)) < 0) return false;
  }
  return true;
}

bool read_ranges(std::string_view text, std::vector<Range>& out) {
  out.clear();
  if (equal_ignoring_case(text, "all")) out = {kEverything};
  if (!out.empty() || equal_ignoring_case(text, "none")) return true;
  Integers ends;
  if (!read_integers(text, ',', ends) || ends.empty()) return false;
  if (ends.size() == 1) ends.push_back(ends.front());
  for (std::size_t i = 0; i + 1 < ends.size(); i += 2) out.emplace_back(ends[i], ends[i + 1]);
  return ends.size() % 2 == 0 &&
         std::ranges::all_of(out, [](const Range& range) { return range.first <= range.second; });
}

bool read_ids(std::string_view text, std::vector<Integers>& out) {
  return std::ranges::all_of(split(text, ','), [&](const std::string& id) {
    return id.empty() || read_integers(id, '_', out.emplace_back());
  });
}

bool read_prefixes(std::string_view text, std::vector<std::string>& out) {
  out = split(text, ',');
  std::erase(out, "");
  return !text.starts_with('{');
}

struct Key {
  std::string_view name;
  std::string_view allowed;
  bool (*read)(std::string_view, ProbeSettings&);
};

using Text = std::string_view;
constexpr std::int64_t kMostMegabytes = 1'000'000'000;

// clang-format off
constexpr std::array<Key, 14> kKeys = {{
    {"dump_enable", "true or false", [](Text text, auto& s) { return read_truth(text, s.dump_enable); }},
    {"task", "tensor, statistics or all", [](Text text, auto& s) { return read_word(text, kTasks, s.task); }},
    {"exec_range", "all, none, one number, or pairs of a first and a last execution such as 0,2,7,9",
     [](Text text, auto& s) { return read_ranges(text, s.exec_range); }},
    {"ids", "operator ids such as 0,2_1", [](Text text, auto& s) { return read_ids(text, s.ids); }},
    {"op_name", "a comma list of prefixes", [](Text text, auto& s) { return read_prefixes(text, s.op_name); }},
    {"save_child", "true or false", [](Text text, auto& s) { return read_truth(text, s.save_child); }},
    {"device", "a comma list of device numbers", [](Text text, auto& s) { return read_integers(text, ',', s.device); }},
    {"filter_level", "0, 1 or 2", [](Text text, auto& s) { return read_number(text, 0, 2, s.filter_level); }},
    {"sample_rate", "a number from 0 to 1", [](Text text, auto& s) { return read_number(text, 0.0, 1.0, s.sample_rate); }},
    {"watch", "true or false", [](Text text, auto& s) { return read_truth(text, s.watch); }},
    {"view", "graph, kernels or both", [](Text text, auto& s) { return read_word(text, kViews, s.view); }},
    {"save_weights", "true or false", [](Text text, auto& s) { return read_truth(text, s.save_weights); }},
    {"quota_mb", "a whole number from 1 to 1000000000",
     [](Text text, auto& s) { return read_number<std::int64_t>(text, 1, kMostMegabytes, s.quota_mb); }},
    {"min_free_mb", "a whole number from 0 to 1000000000",
     [](Text text, auto& s) { return read_number<std::int64_t>(text, 0, kMostMegabytes, s.min_free_mb); }},
}};
// clang-format on

std::string spell(const std::vector<Range>& ranges) {
  if (ranges.empty()) return "none";
  if (ranges.front() == kEverything) return "all";
  Integers ends;
  for (const auto& [first, last] : ranges) ends.append_range(std::array{first, last});
  return joined(ends, ',');
}

bool starts_with_any(std::string_view name, std::span<const std::string> prefixes) {
  // Exporters put a slash before every name, which nobody would think to type.
  const auto bare = [](std::string_view text) {
    return text.substr(text.starts_with('/') ? 1 : 0);
  };
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return equal_ignoring_case(bare(name).substr(0, bare(prefix).size()), bare(prefix));
  });
}

}  // namespace

bool ProbeSettings::chooses(std::int64_t execution) const {
  const auto holds = [&](const Range& range) {
    return range.first <= execution && execution <= range.second;
  };
  // Evenly spaced, starting with the first.
  const auto due = [&](std::int64_t count) {
    return std::ceil((static_cast<double>(count) * sample_rate) - 1e-9);
  };
  const bool here = device.empty() || std::ranges::contains(device, 0);  // The CPU is device 0.
  return dump_enable && here && std::ranges::any_of(exec_range, holds) &&
         due(execution + 1) > due(execution);
}

bool ProbeSettings::selects(const Operator& ran) const {
  // The kernels' common parent is only a heading.
  const std::size_t top = ran.kernel ? 2 : 1;
  if (ids.empty() && op_name.empty()) return save_child || ran.path.size() <= top;
  const auto matches = [&](std::size_t depth) {
    const auto path = std::span(ran.path).first(depth);
    const auto here = [&](auto& id) { return std::ranges::equal(id, path, {}, {}, &Step::id); };
    return starts_with_any(path.back().name, op_name) || std::ranges::any_of(ids, here) ||
           starts_with_any(depth == ran.path.size() ? ran.type : path.back().type, op_name);
  };
  const std::size_t outermost = save_child ? 1 : ran.path.size();
  return std::ranges::any_of(std::views::iota(outermost, ran.path.size() + 1), matches);
}

Result<ProbeSettings> parse_probe_settings(std::string_view json) {
  if (json.size() > kMaxProbeSettingsBytes) {
    return invalid("the settings have {} bytes; the limit is {}", json.size(),
                   kMaxProbeSettingsBytes);
  }
  WEIR_LET(const Json root, parse_json(json, 2));
  if (!root.is_object()) return invalid("the settings must be a JSON object");
  ProbeSettings settings;
  std::vector<std::string_view> given;
  for (const auto& [name, value] : root.items()) {
    const std::string plain = lower(trim(name));
    if (plain == "version" && text_of(value) == "1") continue;
    if (plain == "version") return invalid("\"version\" must be 1, got {}", quote(text_of(value)));
    const auto key = std::ranges::find(kKeys, plain, &Key::name);
    if (key == kKeys.end()) {
      return invalid("unknown key {}; the keys are: {}", quote(name),
                     comma_list(kKeys, [](const Key& known) { return known.name; }));
    }
    if (value.is_null()) continue;
    if (std::ranges::contains(given, key->name)) return invalid("{} is given twice", quote(plain));
    given.push_back(key->name);
    if (!key->read(text_of(value), settings)) {
      return invalid("\"{}\" must be {}, got {}", key->name, key->allowed, quote(text_of(value)));
    }
  }
  // A share of only the first execution is not what anyone means.
  if (std::ranges::contains(given, "sample_rate") && !std::ranges::contains(given, "exec_range")) {
    settings.exec_range = {kEverything};
  }
  return settings;
}

std::string to_json(const ProbeSettings& settings) {
  const auto id = [](const Integers& steps) { return joined(steps, '_'); };
  return dump({{"dump_enable", settings.dump_enable},
               {"task", kTasks[std::to_underlying(settings.task)]},
               {"exec_range", spell(settings.exec_range)},
               {"ids", joined(settings.ids | std::views::transform(id), ',')},
               {"op_name", joined(settings.op_name, ',')},
               {"save_child", settings.save_child},
               {"device", joined(settings.device, ',')},
               {"filter_level", settings.filter_level},
               {"sample_rate", settings.sample_rate},
               {"watch", settings.watch},
               {"view", kViews[std::to_underlying(settings.view)]},
               {"save_weights", settings.save_weights},
               {"quota_mb", settings.quota_mb},
               {"min_free_mb", settings.min_free_mb}});
}

}  // namespace weir
