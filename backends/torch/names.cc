#include "names.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <regex>

#include "../support/entries.h"

namespace weir::libtorch {
namespace {

std::optional<std::size_t> claimed_place(const std::string& name, const Names& own) {
  const auto alike = [&](const std::string& other) {
    return strcasecmp(name.c_str(), other.c_str()) == 0;
  };
  auto found = std::ranges::find(own, name);
  if (found == own.end()) found = std::ranges::find_if(own, alike);
  if (found != own.end()) return found - own.begin();
  const std::size_t mark = name.rfind("__");
  if (mark == std::string::npos) return std::nullopt;
  std::size_t place = 0;
  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + mark + 2, end, place);
  return error == std::errc() && stop == end ? std::optional(place) : std::nullopt;
}

// From the context of a dictionary: a JSON list, itself within a JSON string.
Names keys_of(const std::string& context) {
  static const std::regex key(R"re(\\"([^\\]*)\\")re");
  if (!context.starts_with("\"[")) return {};
  return {std::sregex_token_iterator(context.begin(), context.end(), key, 1), {}};
}

std::string listed(const Names& names) {
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? "" : ", ") + (name.empty() ? "unnamed" : "'" + name + "'");
  }
  return text;
}

}  // namespace

Names names_of(const Specs& specs) {
  Names names(specs.size());
  std::ranges::transform(specs, names.begin(), &backend::Spec::name);
  return names;
}

void warn_of_guesses(const Names& given, const Names& own, const std::vector<std::size_t>& places) {
  Names guessed;
  Names taken;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (claimed_place(given[i], own)) continue;
    guessed.push_back(given[i]);
    taken.push_back(own[places[i]]);
  }
  if (guessed.size() < 2) return;
  const std::string warning =
      "the inputs " + listed(guessed) +
      " match no argument's name, so they are passed in the order written, as " + listed(taken);
  backend::g_host->log(WEIR_LOG_WARNING, warning.c_str());
}

void ask_for_input(const Names& own, std::size_t place) {
  backend::fail(WEIR_INVALID,
                "the file holds no signature, so a weir.yaml beside it must declare each input (",
                listed(own), ") with its own datatype and shape, as in inputs: {",
                own[place].empty() ? "x" : own[place],
                ": {datatype: FP32, shape: [-1, 8]}}; number ", place + 1, " is missing");
}

std::vector<std::size_t> places_of(const Names& given, const Names& own, const char* side) {
  std::vector<bool> taken(own.size());
  std::vector<std::size_t> places(given.size());
  for (const bool claiming : {true, false}) {
    for (std::size_t i = 0; i < given.size(); ++i) {
      const auto claimed = claimed_place(given[i], own);
      if (claimed.has_value() != claiming) continue;
      places[i] = claimed.value_or(std::find(taken.begin(), taken.end(), false) - taken.begin());
      if (places[i] >= own.size() || taken[places[i]]) {
        backend::fail(WEIR_INVALID, "there is no place for the declared ", side, " '", given[i],
                      "': the model's ", side, "s are ", listed(own));
      }
      taken[places[i]] = true;
    }
  }
  return places;
}

Names leaves_of(const std::string& tree) {
  static const std::regex opening_or_end(
      R"re("context": (null|"(?:[^"\\]|\\.)*"), "children_spec": \[|\]\})re");
  Names leaves;
  std::vector<Names> keys_left = {{}};  // For each node that is open.
  for (std::sregex_iterator at(tree.begin(), tree.end(), opening_or_end), end; at != end; ++at) {
    if (!(*at)[1].matched) {
      if (keys_left.size() > 1) keys_left.pop_back();
      continue;
    }
    Names& keys = keys_left.back();
    if ((*at)[1] == "null") leaves.push_back(keys.empty() ? "" : keys.front());
    if (!keys.empty()) keys.erase(keys.begin());
    keys_left.push_back(keys_of((*at)[1]));
  }
  return leaves;
}

}  // namespace weir::libtorch
