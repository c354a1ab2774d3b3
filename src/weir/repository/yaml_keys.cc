#include "weir/repository/yaml_keys.h"

#include <set>

namespace weir::yaml {
namespace {

constexpr double kMaxSeconds = 86'400;

}  // namespace

std::unexpected<Error> expected_but(std::string_view wanted, const Yaml& node) {
  std::string got = "nothing";
  if (node.IsScalar()) got = quote(node.Scalar());
  if (node.IsSequence()) got = "a list";
  if (node.IsMap()) got = "a mapping";
  return invalid("must be {}, got {} (line {})", wanted, got, node.Mark().line + 1);
}

Reader<Duration> duration(double units_per_second, double least) {
  return [=](const Yaml& node) {
    return number(least, kMaxSeconds * units_per_second)(node).transform(
        [&](double units) { return from_seconds(units / units_per_second); });
  };
}

Result<bool> boolean(const Yaml& node) {
  if (bool value = false;
      node.IsScalar() && YAML::convert<bool>::decode(Yaml(lower(node.Scalar())), value)) {
    return value;
  }
  return expected_but("true or false", node);
}

Result<std::string> text(const Yaml& node) {
  if (!node.IsScalar()) return expected_but("a name", node);
  return node.Scalar();
}

Status each_entry(const Yaml& node,
                  const std::function<Status(const std::string&, const Yaml&)>& visit) {
  if (node.IsNull()) return {};
  if (!node.IsMap()) return expected_but("a mapping of keys to values", node);
  std::set<std::string> seen;
  for (const auto& entry : node) {
    WEIR_LET(const std::string name, text(entry.first));
    const int line = entry.first.Mark().line + 1;
    if (!seen.insert(name).second) {
      return invalid("key {} is given twice (line {})", quote(name), line);
    }
    if (const Status status = visit(name, entry.second); !status) {
      if (status.error().code != Code::not_found) {
        return std::unexpected(status.error().within(printable(name)));
      }
      return invalid("unknown key {} (line {}); {}", quote(name), line, status.error().message);
    }
  }
  return {};
}

Status read_keys(const Yaml& node, const std::vector<Key>& keys) {
  std::set<std::string> seen;
  return each_entry(node, [&](const std::string& name, const Yaml& value) -> Status {
    // Flags are spelt with dashes, and people copy them.
    std::string plain = lower(name);
    std::ranges::replace(plain, '-', '_');
    const auto found = std::ranges::find(keys, plain, &Key::name);
    if (found == keys.end()) {
      return fail(Code::not_found, "the keys here are: {}",
                  comma_list(keys, [](const Key& known) { return known.name; }));
    }
    if (!seen.insert(plain).second) return invalid("it is given twice, in different spellings");
    return found->read(value);
  });
}

}  // namespace weir::yaml
