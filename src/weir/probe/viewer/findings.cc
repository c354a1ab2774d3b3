#include "weir/probe/viewer/findings.h"

#include <algorithm>

#include "weir/base/file.h"
#include "weir/probe/compare/capture.h"

namespace weir::viewer {
namespace {

using First = std::optional<std::int64_t> compare::Figures::*;

Json sighting_at(const compare::Node& node, const compare::Slot& slot, First first) {
  const bool inherited = std::ranges::any_of(node.slots, [&](const compare::Slot& each) {
    return !each.output && (each.figures.*first).has_value();
  });
  return {{"node", node.name},
          {"id", node.id},
          {"key", slot.key()},
          {"index", or_null(slot.figures.*first)},
          {"inherited", inherited}};
}

Json first_measured(const compare::Execution& execution, First first) {
  for (const compare::Node& node : execution.nodes) {
    for (const compare::Slot& slot : node.slots) {
      if (slot.output && slot.figures.*first) return sighting_at(node, slot, first);
    }
  }
  return nullptr;
}

// What the probe saw in a batch, as it stands in the dump. Null if it was another request's.
Json as_shown(const Dump& dump, Json seen, First first) {
  if (!seen.is_object()) return nullptr;
  const auto& nodes = dump.execution.nodes;
  const auto node =
      std::ranges::find_if(nodes, [&](const auto& each) { return seen["id"] == each.id; });
  if (node == nodes.end()) return seen;
  const auto slot = std::ranges::find_if(node->slots, [&](const compare::Slot& each) {
    return each.output && seen["tensor"] == each.name;
  });
  if (slot == node->slots.end()) return seen;
  if (slot->figures.*first) return sighting_at(*node, *slot, first);
  const compare::Figures& figures = slot->figures;
  const bool holds_one = first == &compare::Figures::first_nan
                             ? figures.nan > 0
                             : figures.pos_inf > 0 || figures.neg_inf > 0;
  if (!holds_one && !slot->uncut) return nullptr;
  seen["key"] = slot->key();
  if (slot->uncut) seen["index"] = nullptr;
  return seen;
}

}  // namespace

Json capture_brief(const std::filesystem::path& execution) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  const auto whole =
      read_file(execution / compare::kCaptureFile, kMaxBytes).and_then([](const std::string& text) {
        return parse_json(text, 8);
      });
  if (!whole || !whole->is_object()) return nullptr;
  Json brief;
  for (const char* key : {"model", "model_version", "file", "execution", "cause", "operators",
                          "first_nan", "first_inf", "reply_nan", "reply_inf", "failure"}) {
    brief[key] = whole->value(key, Json());
  }
  brief["requests"] = array_of(whole->value("requests", Json::array()), [](const Json& request) {
    return request.is_object() ? request.value("id", Json()) : Json();
  });
  return brief;
}

Json findings_of(const Dump& dump) {
  const Json briefs = array_of(dump.batches, capture_brief);
  const auto from_probe = [&](const char* key, First first) -> Json {
    for (const Json& brief : briefs) {
      Json seen = brief.is_object() ? as_shown(dump, brief[key], first) : Json();
      if (!seen.is_null()) return seen;
    }
    return nullptr;
  };
  const auto earliest = [&](const char* key, First first) {
    Json seen = from_probe(key, first);
    return seen.is_null() ? first_measured(dump.execution, first) : seen;
  };
  constexpr First kNan = &compare::Figures::first_nan;
  constexpr First kInfinity = &compare::Figures::first_inf;
  return {{"first_nan", earliest("first_nan", kNan)},
          {"first_inf", earliest("first_inf", kInfinity)},
          {"reply_nan", from_probe("reply_nan", kNan)},
          {"reply_inf", from_probe("reply_inf", kInfinity)}};
}

}  // namespace weir::viewer
