#include "weir/bench/training/section.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <set>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/base/yaml.h"

namespace weir::training {
namespace {

using Yaml = YAML::Node;

constexpr std::size_t kMaxYamlBytes = 1 << 20;
constexpr std::size_t kMaxSettings = 1000;
constexpr std::size_t kMaxValueBytes = 64 << 10;
constexpr int kMaxMerges = 16;

int line_of(const Yaml& node) { return node.Mark().line + 1; }

Status check_key(const std::string& key) {
  // Bash would run or evaluate the values of these, or Weir gives each rank its own.
  static const std::set<std::string_view> reserved = {
      "ENV",         "IFS",     "PS4",  "SHELLOPTS",  "PROMPT_COMMAND", "RANDOM",
      "SRANDOM",     "SECONDS", "UID",  "EUID",       "PPID",           "OPTIND",
      "HISTCMD",     "LINENO",  "RANK", "LOCAL_RANK", "WORLD_SIZE",     "LOCAL_WORLD_SIZE",
      "WEIR_RUN_DIR"};
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (key.empty() || parse_number<int>(key.substr(0, 1)) || !std::ranges::all_of(key, fits)) {
    return invalid("a key must be letters, digits and '_', and not start with a digit");
  }
  if (reserved.contains(key) || key.starts_with("BASH")) {
    return invalid("that name is reserved for the shell or the launcher");
  }
  return {};
}

Result<std::string> text_of(const Yaml& node) {
  if (node.IsMap()) return invalid("must be a value or a list of values, got a mapping");
  std::string text = node.IsScalar() ? node.Scalar() : "";
  for (const Yaml& item : node) {
    if (!item.IsScalar()) return invalid("a list must hold plain values");
    text += (text.empty() ? "" : " ") + item.Scalar();
    if (text.size() > kMaxValueBytes) break;
  }
  if (text.size() > kMaxValueBytes) return invalid("the limit is {} bytes", kMaxValueBytes);
  if (text.contains('\0')) return invalid("a value can't hold a zero byte");
  return text;
}

// Keys that `settings` already has are kept, which is how YAML's "<<" merges.
Status add_settings(const Yaml& mapping, std::vector<Setting>& settings, int& merges) {
  if (!mapping.IsMap()) return invalid("must be a mapping of keys (line {})", line_of(mapping));
  std::set<std::string> seen;
  std::vector<Yaml> merged;
  for (const auto& entry : mapping) {
    const std::string key = entry.first.Scalar();
    const int line = line_of(entry.first);
    if (!seen.insert(key).second) return invalid("{} is given twice (line {})", quote(key), line);
    if (key == "<<") {
      if (!entry.second.IsSequence()) merged.push_back(entry.second);
      if (entry.second.IsSequence()) merged = entry.second.as<std::vector<Yaml>>();
      continue;
    }
    const auto value = check_key(key).and_then([&] { return text_of(entry.second); });
    if (!value) return invalid("{}: {} (line {})", quote(key), value.error().message, line);
    if (!std::ranges::contains(settings, key, &Setting::key)) {
      settings.push_back({key, *value, line});
    }
    if (settings.size() > kMaxSettings) return invalid("the limit is {} keys", kMaxSettings);
  }
  for (const Yaml& base : merged) {
    if (++merges > kMaxMerges) return invalid("the limit is {} merges with '<<'", kMaxMerges);
    WEIR_TRY(add_settings(base, settings, merges));
  }
  return {};
}

Result<Yaml> section_among(const std::vector<Yaml>& documents, std::string_view name) {
  std::vector<std::string> names;
  std::vector<Yaml> found;
  for (const Yaml& document : documents) {
    if (!document.IsMap()) continue;
    for (const auto& entry : document) {
      names.push_back(entry.first.Scalar());
      if (!equal_ignoring_case(names.back(), name)) continue;
      if (!found.empty()) return invalid("{} is given twice (line {})", name, line_of(entry.first));
      found.push_back(entry.second);
    }
  }
  if (!found.empty()) return found.front();
  return invalid("it has no section {}; it has {}", quote(name),
                 names.empty() ? "none" : quote(comma_list(names, std::identity())));
}

}  // namespace

const Setting* Section::find(std::string_view key) const {
  const auto found = std::ranges::find_if(
      settings, [&](const Setting& setting) { return equal_ignoring_case(setting.key, key); });
  return found == settings.end() || trim(found->value).empty() ? nullptr : &*found;
}

Result<Section> parse_section(std::string text, std::string_view name) try {
  // YAML allows lines that end in a bare CR, but yaml-cpp would read them as one.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  WEIR_LET(const Yaml node, section_among(load_documents(text), name));
  Section section{std::string(name)};
  if (node.IsNull()) return section;
  int merges = 0;
  WEIR_TRY(add_settings(node, section.settings, merges).transform_error([&](const Error& error) {
    return error.within(name);
  }));
  return section;
} catch (const YAML::Exception& failure) {
  std::string_view hint;
  if (text.contains("\u00A0")) hint = "; it has no-break spaces, which YAML takes for letters";
  if (text.contains("\n\t")) hint = "; it is indented with tabs, and must use spaces";
  return invalid("not valid YAML: {} (line {}){}", failure.msg, failure.mark.line + 1, hint);
}

Result<Section> read_section(const std::filesystem::path& file, std::string_view name) {
  WEIR_LET(std::string text, read_text(file, kMaxYamlBytes));
  return WEIR_WITHIN(file.string(), parse_section(std::move(text), name));
}

}  // namespace weir::training
