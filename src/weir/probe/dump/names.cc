#include "weir/probe/dump/names.h"

#include <algorithm>

namespace weir {
namespace {

bool alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

template <typename Spell>
std::string joined(std::span<const Step> path, char separator, Spell spell) {
  std::string all;
  for (const Step& step : path) all.append(all.empty() ? 0 : 1, separator).append(spell(step));
  return all;
}

}  // namespace

std::string safe_name(std::string_view name) {
  // The end of a scoped name is what tells it from its neighbours.
  constexpr std::size_t kLongest = 100;
  name.remove_prefix(name.size() - std::min(name.size(), kLongest));
  std::string safe(std::ranges::find_if(name, alphanumeric), name.end());
  for (char& c : safe) {
    if (!alphanumeric(c) && c != '-') c = c == '/' || c == '.' ? '.' : '_';
  }
  return safe.empty() ? "unnamed" : safe;
}

std::string id_of(std::span<const Step> path) {
  return joined(path, '_', [](const Step& step) { return std::to_string(step.id); });
}

std::string name_of(std::span<const Step> path) {
  return joined(path, '/', [](const Step& step) { return safe_name(step.name); });
}

std::string folder_of(std::span<const Step> path) {
  return joined(path, '/', [](const Step& step) {
    return std::to_string(step.id) + "_" + safe_name(step.name);
  });
}

}  // namespace weir
