#pragma once

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/base/text.h"
#include "weir/tensor/shape.h"

// Reading a YAML mapping by a list of its keys. Which keys there are is up to settings_file.cc.
namespace weir::yaml {

using Yaml = YAML::Node;

// Reads one value. The message of a failure says what the value must be.
template <typename T>
using Reader = std::function<Result<T>(const Yaml&)>;

struct Key {
  std::string_view name;
  std::function<Status(const Yaml&)> read;
};

template <typename Target, typename Read>
Key key(std::string_view name, Target& target, const Read& read) {
  return {name, [&target, read = std::function(read)](const Yaml& node) -> Status {
            WEIR_LET(target, read(node));
            return {};
          }};
}

// The failure of a value that is not what was `wanted`, with its line.
std::unexpected<Error> expected_but(std::string_view wanted, const Yaml& node);

template <typename T>
Reader<T> number(T least, T most) {
  return [=](const Yaml& node) -> Result<T> {
    // Not yaml-cpp's own conversion for integers, which reads 010 as eight.
    auto value = parse_number<T>(node.IsScalar() ? trim(node.Scalar()) : "");
    if constexpr (std::is_floating_point_v<T>) {
      if (T read{}; YAML::convert<T>::decode(node, read)) value = read;
    }
    if (value && *value >= least && *value <= most) return *value;
    return expected_but(
        std::format("{} from {} to {}", std::is_integral_v<T> ? "a whole number" : "a number",
                    least, most),
        node);
  };
}

// A number of units, from `least` up to a day.
Reader<Duration> duration(double units_per_second, double least);

Result<bool> boolean(const Yaml& node);

Result<std::string> text(const Yaml& node);

template <typename T>
Reader<T> word(std::optional<T> (*parse)(std::string_view), std::string_view wanted) {
  return [=](const Yaml& node) -> Result<T> {
    if (const auto value = parse(node.IsScalar() ? node.Scalar() : "")) return *value;
    return expected_but(wanted, node);
  };
}

// `names` are in the order of the enumeration.
template <typename T>
Reader<T> one_of(std::span<const std::string_view> names) {
  return [names](const Yaml& node) -> Result<T> {
    std::string given = lower(node.IsScalar() ? node.Scalar() : "");
    std::ranges::replace(given, '_', '-');
    const auto found = std::ranges::find(names, given);
    if (found != names.end()) return static_cast<T>(found - names.begin());
    return expected_but("one of " + comma_list(names, std::identity()), node);
  };
}

template <typename T>
Reader<std::vector<T>> list_of(Reader<T> read) {
  return [read = std::move(read)](const Yaml& node) -> Result<std::vector<T>> {
    if (!node.IsSequence() || node.size() > kMaxRank) {
      return expected_but(std::format("a list of at most {} numbers", kMaxRank), node);
    }
    std::vector<T> items;
    for (const Yaml& item : node) {
      WEIR_LET(const T value, read(item));
      items.push_back(value);
    }
    return items;
  };
}

// Calls `visit` for each entry of a mapping, and puts the entry's key in front of its errors.
Status each_entry(const Yaml& node,
                  const std::function<Status(const std::string&, const Yaml&)>& visit);

// Reads a mapping, and refuses a key that is not among `keys`.
Status read_keys(const Yaml& node, const std::vector<Key>& keys);

}  // namespace weir::yaml
