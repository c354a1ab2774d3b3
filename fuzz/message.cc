#include <tuple>

#include "targets.h"
#include "weir/backend/runner/protocol.h"
#include "weir/backend/runner/wire.h"
#include "weir/tasks/script/message.h"

namespace weir::fuzz {

void message(std::string_view input) {
  const auto [kind, content] = split_at(input, "\n");
  if (kind == "script") {
    const auto [json, tensors] = split_at(content, "\n");
    std::ignore = script::read_message(json, tensors);
  }
  runner::Reader reader(std::as_bytes(std::span(content)), nullptr);
  if (kind == "loaded") std::ignore = reader.read<runner::Loaded>();
  if (kind == "graph") std::ignore = reader.read<Graph>();
  if (kind == "report") std::ignore = reader.read<runner::Report>();
  if (kind != "outputs") return;
  std::string raw;
  for (const Tensor& output : reader.read<std::vector<Tensor>>().value_or({})) {
    append_raw(output, raw);
  }
}

}  // namespace weir::fuzz
