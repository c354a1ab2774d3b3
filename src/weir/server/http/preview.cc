#include "weir/server/http/preview.h"

#include <simdjson.h>

#include <cstring>

#include "weir/server/http/message.h"

namespace weir::http {
namespace {

// At any depth, or even as a value.
bool holds_key(std::string_view json, std::string_view key) {
  const std::string quoted = std::format("\"{}\"", key);
  return memmem(json.data(), json.size(), quoted.data(), quoted.size()) != nullptr;
}

// Looking for the key first spares most bodies even simdjson's one pass.
template <typename T, typename Kept = T>
std::optional<Kept> peek(std::string_view json, std::string_view pointer) {
  if (!holds_key(json, pointer.substr(pointer.rfind('/') + 1))) return std::nullopt;
  simdjson::ondemand::parser parser;
  auto document = parser.iterate(json.data(), json.size(), json.size() + kBodySlack);
  T value{};
  if (document.at_pointer(pointer).get(value) != simdjson::SUCCESS) return std::nullopt;
  return Kept(value);
}

}  // namespace

Preview preview_of(std::string_view json) {
  constexpr double kLargest = 0x1p63;
  Preview preview{.names_outputs = holds_key(json, "outputs")};
  if (const auto priority = peek<double>(json, "/parameters/priority"); priority >= 1) {
    preview.priority = static_cast<Priority>(std::min(priority.value_or(0), kLargest));
  }
  return preview;
}

Status check_room(Servable& servable, std::string_view json) {
  if (!servable.crowded()) return {};
  Status room = servable.check_room(preview_of(json));
  if (!room) servable.count_failure();
  return room;
}

std::optional<std::string> model_named_in(std::string_view json) {
  return peek<std::string_view, std::string>(json, "/model");
}

}  // namespace weir::http
